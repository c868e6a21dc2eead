// Staged update runs, with their stages and the approvals that they wait for.

import { ask } from "../asking.js";
import { h } from "../dom.js";
import { keyOf } from "../route.js";
import { gapIn, state } from "../state.js";
import { ago, badge, census, chips, empty, known, paged, placementLink, prose } from "../widgets.js";
import { counted, look } from "../words.js";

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

function stage(run, { name, phase, clusters, waitingFor, analyses }, position) {
  const approvals = state.about.mayApprove ? run.approvals.filter((each) => each.stage === name) : [];
  const button = (approval) => {
    const onclick = () => askToApprove(run, approval, position);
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
    analyses.map(analysis),
    waitingFor.map((each) => h("p", null, prose(`Waiting for ${each}`))),
    approvals.map(button),
  );
}

function analysis({ query, good = 0, bad = 0, count, measurements }) {
  const line = (each) => h("li", null, badge(each.result), ` ${each.message} `, h("span", { class: "faint" }, ago(each.time)));
  return h(
    "details",
    { class: "cause" },
    h("summary", null, `Analysis: ${good} good${count ? ` of ${count}` : ""}, ${bad} bad`),
    h("p", null, h("code", null, query)),
    h("ul", { class: "stack" }, measurements.toReversed().map(line)),
  );
}

function askToApprove(run, approval, position) {
  const release = `revision ${run.revision} of ${keyOf(run.namespace, run.placement)}`;
  const next = run.stages.slice(position + approval.after).find((each) => each.clusters.length);
  const clusters = next && `${counted(next.clusters.length, "cluster")} below`;
  const onward = next?.name === "(removal)" ? `Next, it is removed from the ${clusters}.` : `Next, stage ${next?.name} gives it to the ${clusters}.`;
  ask({
    question: `Approve stage ${approval.stage} of ${keyOf(run.namespace, run.name)}?`,
    consequences: [
      `Stage ${approval.stage} ${approval.after ? "has been given" : "has yet to get"} ${release}.`,
      next ? onward : "No cluster is left, so the run ends.",
      run.state === "Stop" ? "The run is stopped, so that waits until it is resumed." : "Other waits, approvals and windows still apply.",
      "An approval cannot be taken back.",
    ],
    items: next?.clusters.map((each) => each.name),
    action: "Approve",
    path: "approve",
    body: approval.uid,
  });
}
