// Moves, windows, tenants, gangs, groups and reservations.

import { h } from "../dom.js";
import { keyOf } from "../route.js";
import { now, state } from "../state.js";
import { ago, badge, card, chips, known, placementLink, table } from "../widgets.js";
import { byName, duration } from "../words.js";

const members = (each) =>
  chips(
    each.members.map((key) => placementLink(key)),
    20,
  );
const lines = (texts) => texts.filter(Boolean).map((text) => h("p", null, text));

const GANGS = {
  Gang: (each) => each.name,
  Phase: (each) => badge(each.phase),
  Members: (each) => `${each.members.length} of ${each.minMembers}`,
  Placements: members,
  Message: (each) => each.message,
};
const GROUPS = {
  Group: (each) => each.name,
  Rules: (each) => lines(each.rules),
  Placements: members,
  Bindings: (each) => each.bindings,
  Violations: (each) => (each.violations.length ? [badge("Violated"), lines(each.violations)] : "none"),
};
const RESERVATIONS = {
  Reservation: (each) => each.name,
  Phase: (each) => badge(each.phase),
  Cluster: (each) => each.cluster,
  Requests: (each) => chips(Object.entries(each.requests).map((request) => request.join(" "))),
  Expires: (each) =>
    ["Pending", "Available"].includes(each.phase) && `in ${duration(Date.parse(each.expiresAt) / 1000 - now())}`,
  Message: (each) => each.message,
};
const MOVES = {
  Placement: (each) => placementLink(keyOf(each.namespace, each.placement)),
  Phase: (each) => badge(each.phase),
  From: (each) => each.from,
  To: (each) => each.to,
  Trigger: (each) => `${each.trigger}, by ${each.policy}`,
  Since: (each) => each.since && ago(each.since),
  Why: (each) => lines([each.reason, each.message]),
};

const WINDOWS = {
  Window: (each) => each.name,
  Type: (each) => each.type,
  State: (each) => [each.type === "Deny" && each.state === "Open" ? badge("Held", "In force") : badge(each.state), lines([each.message])],
  Until: (each) => each.until,
  Clusters: (each) => each.clusters || "all",
  Placements: (each) => each.placements || "all",
};
const TENANTS = {
  Tenant: (each) => each.name,
  Namespaces: (each) => chips(each.namespaces, 12),
  Placements: (each) => each.placements,
  Quota: (each) => lines(Object.entries(each.quota).map(([name, quota]) => `${name} ${each.used[name] ?? 0} of ${quota}`)),
  Clusters: (each) => each.clusters || "all",
  Problems: (each) => (each.problems.length ? lines(each.problems) : "none"),
};

function listing(title, columns, rows) {
  return rows.length ? table(title, columns, rows) : h("p", { class: "faint" }, `No ${title.toLowerCase()}.`);
}

function named(title, columns) {
  const part = title.toLowerCase();
  const rows = () => Object.values(state[part]).sort((a, b) => byName(a.name, b.name));
  return card(
    title,
    known(part, () => listing(title, columns, rows())),
  );
}

export function scheduling() {
  return h(
    "div",
    { key: "scheduling", class: "view" },
    h("h1", null, "Scheduling"),
    card(
      "Moves",
      known("moves", () => [lines(state.moves.warnings), listing("Moves", MOVES, state.moves.rows)]),
    ),
    named("Windows", WINDOWS),
    named("Tenants", TENANTS),
    named("Gangs", GANGS),
    named("Groups", GROUPS),
    named("Reservations", RESERVATIONS),
  );
}
