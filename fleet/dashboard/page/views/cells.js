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
  return wanted === DRIFTED ? cell.drifted : cell.state === wanted || (wanted === "Failed" && isBroken(cell));
}

const isBroken = (cell) => ["Failed", "Unavailable"].includes(cell.state);
const among = (text) => new Set(text.split(" "));
const FAILED = among("InvalidResourceSelectors SnapshotFailed RolledBack RolloutFailed DivisionFailed PipelineBlocked");
const PENDING = among("NotObserved SchedulePending SnapshotPending NothingSelected NoClusters SchedulingPolicyUnfulfilled");
const MOVING = among("ChangesPending RolloutInProgress RolloutNotStartedYet Scaling WaitingForWave");

/** A placement as a whole. It can have failed, or be pending, with no cell that says so. */
export function standing(key) {
  const { ready, reason } = state.placements[key] ?? {};
  const cells = alike(rowOf(key)).map((each) => each.cell);
  if (cells.some(isBroken) || FAILED.has(reason)) return "Failed";
  if (PENDING.has(reason)) return "Pending";
  if (cells.some((each) => each.state === "Unknown")) return "Unknown";
  if (ready) return "Ready";
  return MOVING.has(reason) || cells.some((each) => each.state === "Updating") ? "Updating" : "NotReady";
}

/** A cluster that has left keeps its column while a binding still names it. */
export function axes() {
  const [wanted, placementQuery, clusterQuery] = ["state", "placement", "cluster"].map(param);
  const isShown = (name) => matches(clusterQuery, name, state.clusters[name]?.labels, state.clusters);
  const clusters = new Set(wanted ? [] : Object.keys(state.clusters));
  const rows = [];
  for (const [key, placement] of Object.entries(state.placements)) {
    if (!matches(placementQuery, key, placement.labels)) continue;
    const groups = alike(rowOf(key)).filter(({ cell }) => !wanted || passes(cell, wanted));
    for (const group of groups) for (const name of group.clusters) clusters.add(name);
    const asWhole = wanted === ATTENTION ? !placement.ready : wanted && wanted === standing(key);
    const isThere = (group) => group.clusters.some(isShown);
    if (asWhole && !groups.length) for (const name of Object.keys(rowOf(key).cells)) clusters.add(name);
    const byItself = asWhole && (!clusterQuery || (!groups.length && alike(rowOf(key)).some(isThere)));
    if (!wanted || byItself || groups.some(isThere)) rows.push(key);
  }
  return { rows: rows.sort(byName), columns: [...clusters].filter(isShown).sort(byName) };
}
