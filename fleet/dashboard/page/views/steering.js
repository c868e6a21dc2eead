// What holds a placement's changes back, what became of its releases, and the ways to step in.

import { ask } from "../asking.js";
import { h } from "../dom.js";
import { gapIn, state } from "../state.js";
import { ago, badge, card, chips, placementLink, prose, table } from "../widgets.js";

function button(detail, verb, action, { consequences, shown = "", items }) {
  const body = JSON.stringify({ verb, placement: detail.key, uid: detail.uid, shown });
  const onclick = () => ask({ question: `${action}: ${detail.key}?`, consequences, items, action, path: "change", body });
  return state.about.mayChange && h("button", { key: verb, disabled: Boolean(gapIn("grid")), onclick }, action);
}

export function controls(detail) {
  const pause = detail.paused
    ? button(detail, "resume", "Resume", { consequences: ["The clusters that are waiting get the latest release."] })
    : button(detail, "pause", "Pause", { consequences: ["No further cluster starts. Drift repair and failover go on."] });
  const release = `Revision ${detail.revision}`;
  const undo = [
    `${release} is taken back from every cluster that has it, to the last release that succeeded before.`,
    "That waits for no approval or window, and holds until the content changes.",
  ];
  const retry = [`${release} is rolled out again, although it has failed or was undone.`];
  const isBack = detail.reason === "RolledBack";
  return h(
    "p",
    { class: "line" },
    detail.paused && detail.reason !== "Paused" && badge("Paused"),
    detail.reason !== "Terminating" && pause,
    detail.steerable && !isBack && button(detail, "undo", "Undo", { consequences: undo, shown: detail.digest }),
    detail.steerable && detail.rejected && button(detail, "retry", "Retry", { consequences: retry, shown: detail.digest }),
  );
}

const HOLDS = {
  Reason: (each) => badge("Held", each.reason),
  Why: (each) => [h("p", null, prose(`${each.words}: ${each.message}`)), chips(each.objects ?? [], 20)],
  Clusters: (each) => chips(each.clusters, 12),
};

export function holds(detail) {
  if (!detail.holds.length) return null;
  const removals = detail.holds.filter((each) => each.token && each.action !== "Bind");
  const items = removals.flatMap(({ objects, clusters }) =>
    (objects ?? ["All objects"]).map((each) => `${each}, from ${clusters.join(", ")}`),
  );
  const consequences = ["These are deleted from the members. Data and what is marked to keep stay."];
  return card(
    "Held changes",
    table("Holds", HOLDS, detail.holds),
    detail.removal && h("p", null, button(detail, "confirm", "Confirm the removal", { consequences, items, shown: detail.removal })),
  );
}

export function dependencies({ dependsOn, neededBy }) {
  const line = (words, keys) => keys.length > 0 && h("div", { class: "line" }, words, chips(keys.map((key) => placementLink(key)), 20));
  return dependsOn.length + neededBy.length > 0 && card("Dependencies", line("It waits for", dependsOn), line("It is needed by", neededBy));
}

// By placement and revision. A revision never changes, so each is fetched once.
const diffs = new Map();

function diff(detail, revision) {
  const key = `${detail.uid} ${revision}`;
  const ontoggle = async ({ target }) => {
    if (!target.open || diffs.get(key)?.ok) return;
    const response = await fetch(`diff?${new URLSearchParams({ placement: detail.key, revision })}`).catch(() => null);
    const text = response?.ok ? (await response.json()).lines.join("\n") : await response?.text();
    diffs.set(key, { ok: response?.ok, text: text ?? "The dashboard does not answer." });
    dispatchEvent(new Event("redraw"));
  };
  const text = diffs.has(key) ? diffs.get(key).text || "No object differs." : "Reading…";
  return h("details", { key, ontoggle }, h("summary", null, `What revision ${revision} changed`), h("pre", { tabindex: 0 }, text));
}

export function releases(detail) {
  const isRecorded = detail.attempts.some((each) => each.revision === detail.revision);
  const latest = detail.revision == null || isRecorded ? [] : [{ revision: detail.revision, outcome: "Latest" }];
  const columns = {
    Revision: (each) => each.revision,
    Outcome: (each) => badge(each.outcome),
    When: (each) => each.time && ago(each.time),
    Changes: (each) => [h("p", null, each.cause), each.revision > 0 && diff(detail, each.revision)],
  };
  const rows = [...latest, ...detail.attempts];
  return rows.length > 0 && card("Releases", table("Releases", columns, rows));
}
