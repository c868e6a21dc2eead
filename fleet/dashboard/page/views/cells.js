// Reads the grid's cells, and chooses the rows and columns that the filters leave.

import { param } from "../route.js";
import { state } from "../state.js";
import { byName, matches } from "../words.js";

export const ATTENTION = "Needs attention";
export const BEHIND = "Older revision";
export const DRIFTED = "Drifted";
const NO_ROW = { cells: Object.create(null) };
const summaries = new WeakMap();

export function rowOf(placement) {
  return state.grid[placement] ?? NO_ROW;
}

/** The server writes a cell as `state:revision:drift`. */
export function readCell(code, latest) {
  const [name, revision, drift] = code.split(":");
  return { state: name, revision, drifted: Boolean(drift), behind: revision !== "" && Number(revision) < latest };
}

/** The clusters of a row by their cell. A row that has not changed is the same object, and is not read again. */
export function alike(row) {
  if (!summaries.has(row)) {
    const groups = new Map();
    for (const [cluster, code] of Object.entries(row.cells)) {
      if (!groups.has(code)) groups.set(code, { cell: readCell(code, row.latest), clusters: [] });
      groups.get(code).clusters.push(cluster);
    }
    summaries.set(row, [...groups.values()]);
  }
  return summaries.get(row);
}

function passes(cell, wanted) {
  if (wanted === ATTENTION) return cell.state !== "Ready" || cell.drifted;
  if (wanted === BEHIND) return cell.behind;
  return wanted === DRIFTED ? cell.drifted : cell.state === wanted;
}

/** A cluster that has left keeps its column while a binding still names it. */
export function axes() {
  const [wanted, placementQuery, clusterQuery] = ["state", "placement", "cluster"].map(param);
  const isShown = (name) => matches(clusterQuery, name, state.clusters[name]?.labels);
  const clusters = new Set(wanted ? [] : Object.keys(state.clusters));
  const rows = [];
  for (const [key, placement] of Object.entries(state.placements)) {
    if (!matches(placementQuery, key, placement.labels)) continue;
    const groups = alike(rowOf(key)).filter(({ cell }) => !wanted || passes(cell, wanted));
    for (const group of groups) for (const name of group.clusters) clusters.add(name);
    const unready = wanted === ATTENTION && !placement.ready && !clusterQuery;
    if (!wanted || unready || groups.some((group) => group.clusters.some(isShown))) rows.push(key);
  }
  return { rows: rows.sort(byName), columns: [...clusters].filter(isShown).sort(byName) };
}
