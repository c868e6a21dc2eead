// One placement: how far it has rolled out, what fails or has drifted, and why it is where it is.

import { h } from "../dom.js";
import { href, keyOf, lastOverview, param } from "../route.js";
import { state } from "../state.js";
import { badge, bar, card, chips, empty, known, prose, table } from "../widgets.js";
import { byName, counted, DELIVERY_STATES, look, number } from "../words.js";
import { standing } from "./cells.js";
import { runCards } from "./runs.js";
import { controls, dependencies, holds, releases } from "./steering.js";

export function placement() {
  const key = param("name");
  const back = h("p", null, h("a", { href: lastOverview() }, "← All placements"));
  return h(
    "div",
    { key: `placement ${key}`, class: "view" },
    back,
    h("h1", null, key),
    known("grid", () => body(key)),
  );
}

function body(key) {
  const detail = state.detail?.key === key ? state.detail : null;
  if (!key || detail?.missing) return empty("The hub has no such placement.");
  if (!detail) return empty("Waiting for the hub…");
  const urgency = (each) => DELIVERY_STATES.indexOf(each.state);
  const copies = Object.values(detail.clusters).sort((a, b) => urgency(a) - urgency(b) || byName(a.cluster, b.cluster));
  const own = Object.values(state.runs ?? {}).filter((run) => keyOf(run.namespace, run.placement) === key);
  const newest = Math.max(...own.map((run) => run.created));
  const runs = own.filter((run) => !run.ended || (run.phase === "Failed" && run.created === newest));
  return [
    h("p", { class: "line" }, badge(standing(key), detail.reason), h("span", null, prose(detail.message))),
    controls(detail),
    holds(detail),
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack" }, rollout(detail, copies), focused(detail, copies)),
      card("Why these clusters", why(detail)),
    ),
    card("Failing and drifted objects", problems(copies)),
    runs.length > 0 && known("runs", () => runCards(runs)),
    card("Clusters", copies.length ? table("Bindings", COPY_COLUMNS, copies) : empty("It is on no cluster.")),
    releases(detail),
    dependencies(detail),
  ];
}

function rollout(detail, copies) {
  const row = state.placements[detail.key];
  const states = DELIVERY_STATES.filter((each) => detail.states[each]).reverse();
  const staying = copies.filter((each) => each.state !== "Removing");
  const done = staying.filter((each) => each.state === "Ready" && each.revision === detail.revision).length;
  const figure = [
    h("strong", null, number(done)),
    ` of ${counted(Math.max(staying.length, row?.desired ?? 0), "cluster")} ready at revision ${detail.revision}`,
  ];
  const facts = [detail.kind, row?.policy, row?.strategy, detail.objects != null && counted(detail.objects, "object")];
  return card(
    "Rollout",
    h("p", { class: "figure" }, detail.revision == null ? "It has no revision yet." : figure),
    bar([...states.map((each) => [look(each).tone, detail.states[each]]), ["free", row?.desired - staying.length || 0]]),
    h(
      "p",
      { class: "line" },
      states.map((each) => badge(each, `${number(detail.states[each])} ${each}`)),
    ),
    h("p", { class: "faint" }, facts.filter(Boolean).join(" · ")),
  );
}

/** The cluster whose cell was chosen in the grid. */
function focused(detail, copies) {
  const name = param("focus");
  const group = Object.values(detail.explanation?.groups ?? {}).find((each) => each.clusters[name]);
  const copy = copies.find((each) => each.cluster === name);
  if (!group && !copy) return null;
  const words = group?.clusters[name].reason ?? copy.message;
  return card(`On ${name}`, h("p", { class: "line" }, badge(copy?.state ?? group.cause), h("span", null, prose(words))));
}

function why({ explanation, message }) {
  if (!explanation)
    return h("p", { class: "unknown warn" }, "Not known: what the scheduler uses cannot be read from the hub.");
  const groups = Object.entries(explanation.groups).sort(([, a], [, b]) => a.position - b.position);
  return [
    !message.includes(explanation.scheduling) && h("p", { class: "faint" }, explanation.scheduling),
    groups.map(cause),
  ];
}

const REASON_COLUMNS = {
  Cluster: ([name]) => name,
  Reason: ([, each]) => h("p", null, prose(each.reason)),
  Scores: ([, each]) =>
    Object.entries(each.scores)
      .map((score) => score.join(" "))
      .join(", "),
};

function cause([key, group]) {
  const members = Object.entries(group.clusters).sort(([a], [b]) => byName(a, b));
  const [[name, only]] = members;
  const [who, words] = members.length === 1 ? [name, only.reason] : [counted(members.length, "cluster"), group.summary];
  const summary = [
    badge(group.cause),
    " ",
    h("strong", null, who),
    group.chosen ? " chosen" : " not chosen",
    words && prose(`: ${words}`),
  ];
  return h(
    "details",
    { key, class: "cause" },
    h("summary", null, summary),
    table(`Clusters of cause ${group.position + 1}`, REASON_COLUMNS, members),
  );
}

const PROBLEM_COLUMNS = {
  Object: (each) => `${each.kind} ${keyOf(each.namespace, each.name)}`,
  Problem: (each) => badge(each.type),
  Cause: (each) => [h("p", null, each.message || each.reason), chips(each.fields.filter((path) => path !== "/"), 20)],
  Clusters: (each) => chips(each.clusters, 12),
};

/** The same fault on many clusters is one row. */
function problems(copies) {
  const folded = new Map();
  for (const copy of copies) {
    for (const problem of copy.problems) {
      const identity = JSON.stringify(problem);
      if (!folded.has(identity)) folded.set(identity, { ...problem, clusters: [] });
      folded.get(identity).clusters.push(copy.cluster);
    }
  }
  return folded.size
    ? table("Objects", PROBLEM_COLUMNS, [...folded.values()])
    : h("p", { class: "faint" }, "No cluster reports any.");
}

const share = (each) => `${each.name}: ${each.replicas}${each.maxReplicas ? ` to ${each.maxReplicas}` : ""}`;

const COPY_COLUMNS = {
  Cluster: (each) => h("a", { href: href("clusters", { cluster: each.cluster }) }, each.cluster),
  State: (each) => badge(each.state),
  Revision: (each) => each.revision ?? "none",
  Replicas: (each) => chips(each.shares.map(share), 8),
  Overrides: (each) => chips(each.overrides),
  Message: (each) => h("p", null, prose(each.message)),
};
