// Staged update runs, with their stages and the approvals that they wait for.

import { askToApprove } from "../approval.js";
import { h } from "../dom.js";
import { keyOf } from "../route.js";
import { gapIn, state } from "../state.js";
import { badge, census, chips, empty, known, paged, placementLink, prose } from "../widgets.js";
import { look } from "../words.js";

export function pendingApprovals() {
  return Object.values(state.runs ?? {}).reduce((sum, run) => sum + run.approvals.length, 0);
}

export function runs() {
  const list = () => {
    const all = Object.values(state.runs);
    return all.length ? runCards(all) : empty("No staged runs. Start one with `fleetctl run start`.");
  };
  return h("div", { key: "runs", class: "view" }, h("h1", null, "Staged runs"), known("runs", list));
}

/** Those that wait for a person come first, and those that have ended last. */
export function runCards(all) {
  const order = (a, b) => b.approvals.length - a.approvals.length || a.ended - b.ended || b.created - a.created;
  return paged("Runs", all.toSorted(order), (shown) => shown.map(runCard), 20);
}

function runCard(run) {
  const key = keyOf(run.namespace, run.name);
  const revision = run.revision && ` · revision ${run.revision}`;
  const facts = [placementLink(keyOf(run.namespace, run.placement)), revision, ` · strategy ${run.strategy}`];
  return h(
    "article",
    { key: `run ${key}`, class: "card stack", "aria-label": key },
    h("header", { class: "line" }, h("h2", null, key), badge(run.phase), h("span", { class: "faint end" }, facts)),
    run.message && h("p", null, prose(run.message)),
    h(
      "ol",
      { class: "stages" },
      run.stages.map((each, position) => stage(run, each, position)),
    ),
  );
}

function stage(run, { name, phase, clusters, waitingFor }, position) {
  const approvals = state.about.mayApprove ? run.approvals.filter((each) => each.stage === name) : [];
  const button = (approval) => {
    const onclick = () => askToApprove(keyOf(run.namespace, run.name), approval);
    return h(
      "button",
      { key: approval.uid, class: "primary", disabled: Boolean(gapIn("runs")), onclick },
      `Approve ${name}`,
    );
  };
  const sign = (each) => h("span", { role: "img", "aria-label": each.phase }, look(each.phase).glyph);
  const names = clusters.map((each) => [sign(each), ` ${each.name}`]);
  return h(
    "li",
    { class: `stage stack ${look(phase).tone}` },
    h("div", { class: "line" }, h("h3", null, `${position + 1}. ${name}`), badge(phase)),
    clusters.length > 8 && h("p", { class: "line" }, census(clusters.map((each) => each.phase))),
    chips(names, 8),
    waitingFor.map((each) => h("p", null, prose(`Waiting for ${each}`))),
    approvals.map(button),
  );
}
