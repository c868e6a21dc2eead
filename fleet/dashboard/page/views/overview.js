// The first view: the fleet in four figures, above the grid.

import { h } from "../dom.js";
import { param } from "../route.js";
import { state } from "../state.js";
import { badge, census, choice, empty, known, search } from "../widgets.js";
import { counted, DELIVERY_STATES, number } from "../words.js";
import { alike, ATTENTION, axes, BEHIND, DRIFTED, standing } from "./cells.js";
import { grid } from "./grid.js";
import { pendingApprovals } from "./runs.js";

export function overview() {
  const filters = [
    search("Placement"),
    search("Cluster"),
    choice("State", [ATTENTION, BEHIND, DRIFTED, ...DELIVERY_STATES]),
  ];
  return h(
    "div",
    { key: "overview", class: "view filling" },
    h("h1", { class: "unseen" }, "Placements"),
    h(
      "div",
      { class: "tallies" },
      !state.about.namespace && tally("Clusters", "clusters", clusters),
      tally("Placements", "placements", placements),
      tally("Bindings", "grid", bindings),
      tally("Staged runs", "runs", runs),
    ),
    h(
      "section",
      { class: "card stack chart", "aria-label": "Placements by clusters" },
      h("div", { class: "line", role: "search" }, filters),
      known("grid", chart),
    ),
  );
}

function tally(title, part, count) {
  const draw = () => {
    const [figure, words, badges] = count();
    return [
      h("p", { class: "figure" }, h("strong", null, number(figure)), ` ${words}`),
      h("p", { class: "line" }, badges),
    ];
  };
  return h("section", { class: "tally stack" }, h("h2", null, title), known(part, draw));
}

function clusters() {
  const states = Object.values(state.clusters).map((each) => each.state);
  const troubled = states.filter((each) => each !== "Ready");
  return [states.length - troubled.length, `of ${number(states.length)} ready`, census(troubled)];
}

function placements() {
  const all = Object.values(state.placements);
  const others = Object.keys(state.placements).map(standing).filter((each) => each !== "Ready");
  const held = all.filter((each) => each.reason === "RemovalHeld").length;
  return [
    all.length - others.length,
    `of ${number(all.length)} ready`,
    [census(others), held > 0 && badge("Held", `${counted(held, "removal")} to confirm`)],
  ];
}

function bindings() {
  const counts = new Map([...DELIVERY_STATES, DRIFTED].map((each) => [each, 0]));
  let total = 0;
  for (const { cell, clusters: names } of Object.values(state.grid).flatMap(alike)) {
    total += names.length;
    for (const each of cell.drifted ? [cell.state, DRIFTED] : [cell.state])
      counts.set(each, counts.get(each) + names.length);
  }
  const troubled = [...counts].filter(([each, count]) => count && each !== "Ready");
  return [
    counts.get("Ready"),
    `of ${number(total)} ready`,
    troubled.map(([each, count]) => badge(each, `${number(count)} ${each}`)),
  ];
}

function runs() {
  const waiting = pendingApprovals();
  const open = Object.values(state.runs).filter((each) => !each.ended);
  return [open.length, "open", waiting > 0 && badge("Waiting", `${counted(waiting, "approval")} pending`)];
}

function chart() {
  if (!Object.keys(state.placements).length)
    return empty("No placements yet. Apply one to the hub, and it appears here.");
  const shown = axes();
  if (!shown.rows.length) return empty("No placement matches these filters.");
  if (!shown.columns.length && param("cluster")) return empty("No cluster matches these filters.");
  const legend = h(
    "p",
    { key: "legend", class: "line legend" },
    [...DELIVERY_STATES, DRIFTED].map((each) => badge(each)),
    h("span", { class: "badge sample behind idle" }, BEHIND),
    h("span", { class: "faint" }, "Numbers are revisions"),
    h(
      "span",
      { class: "faint end" },
      `${counted(shown.rows.length, "placement")} × ${counted(shown.columns.length, "cluster")}`,
    ),
  );
  return [grid(shown), legend];
}
