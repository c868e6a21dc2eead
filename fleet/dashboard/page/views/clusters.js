// The members, with their health, labels and room.

import { h } from "../dom.js";
import { href, keyOf, param } from "../route.js";
import { gapIn, state } from "../state.js";
import { ago, badge, bar, card, census, chips, choice, empty, known, search, table } from "../widgets.js";
import { byName, matches, pairs } from "../words.js";

const STATES = ["Ready", "Unhealthy", "Silent", "Unreachable", "Joining", "Leaving"];

export function clusters() {
  const filters = h("div", { class: "line", role: "search" }, search("Cluster"), choice("State", STATES));
  const content = h("div", { class: "card stack" }, filters, known("clusters", list));
  return h("div", { key: "clusters", class: "view" }, h("h1", null, "Clusters"), content, kept());
}

function list() {
  const [query, wanted, all] = [param("cluster"), param("state"), Object.values(state.clusters)];
  if (!all.length) return empty("No clusters yet. Add one with `fleetctl join`.");
  const rows = all.filter((each) => matches(query, each.name, each.labels, state.clusters) && (!wanted || each.state === wanted));
  if (!rows.length) return empty("No cluster matches these filters.");
  rows.sort((a, b) => (a.state === "Ready") - (b.state === "Ready") || byName(a.name, b.name));
  const columns = {
    Cluster: (each) => h("a", { href: href("", { cluster: each.name }) }, each.name),
    Health: (each) => [
      h("p", { class: "line" }, badge(each.state), each.cordoned && badge("Cordoned")),
      h("p", { class: "faint" }, each.message),
    ],
    Heartbeat: (each) => ago(each.heartbeat),
    Token: (each) => each.tokenExpires && `until ${each.tokenExpires.slice(0, 10)}`,
    Nodes: (each) => each.nodes ?? "unknown",
    "Labels and taints": (each) => chips([...pairs(each.labels), ...each.taints.map((taint) => `taint ${taint}`)]),
    Capacity: (each) =>
      gapIn("capacity") && !gapIn("clusters") ? known("capacity", () => capacity(each)) : capacity(each),
  };
  return [h("p", { class: "line" }, census(rows.map((each) => each.state))), table("Clusters", columns, rows)];
}

function capacity(cluster) {
  const resources = state.capacity?.[cluster.name];
  return resources ? Object.entries(resources).map(room) : h("span", { class: "faint" }, "Not known");
}

function room([resource, { allocatable, placed, reserved, other, free }]) {
  const parts = Object.entries({ placed, reserved, other, free });
  const told = parts.filter(([name, each]) => name !== "other" || each.size > 0);
  const words = told.map(([name, each]) => `${each.text} ${name}`).join(" · ");
  const total = h("strong", null, `${resource} ${allocatable.text}`);
  return [h("p", { class: "amounts" }, total, `: ${words}`), bar(parts.map(([name, each]) => [name, each.size]))];
}

const KEPT = {
  Object: (each) => `${each.kind} ${keyOf(each.namespace, each.name)}`,
  Cluster: (each) => each.cluster,
  Placement: (each) => keyOf(each.placementNamespace, each.placement),
  Reason: (each) => each.reason,
  Since: (each) => each.since && ago(each.since),
};

function kept() {
  const isShown = ({ cluster }) => matches(param("cluster"), cluster, state.clusters[cluster]?.labels, state.clusters);
  const rows = Object.values(state.kept ?? {}).flat().filter(isShown);
  return rows.length > 0 && card("Kept objects", known("kept", () => table("Kept objects", KEPT, rows)));
}
