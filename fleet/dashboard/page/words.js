// How states, ages and amounts are written.

// Each look is a tone and a glyph, so that no state is told by colour alone.
const LOOKS = [
  ["good", "✓", "Ready Succeeded Available Admitted Completed Consumed"],
  ["bad", "✕", "Failed Unhealthy TimedOut Stalled Violated"],
  ["bad", "▲", "Unavailable Stuck"],
  ["lost", "?", "Unreachable Silent"],
  ["busy", "↻", "Updating Joining Starting Planning Moving"],
  ["warn", "◷", "Held Waiting Blocked Stopped Stopping Cordoned"],
  ["warn", "≠", "Drifted Differs"],
  ["warn", "!", "NotReady"],
  ["idle", "−", "Removing Leaving Skipped Cancelled Expired"],
];
const BY_STATE = new Map(LOOKS.flatMap(([tone, glyph, all]) => all.split(" ").map((each) => [each, { tone, glyph }])));
const NEUTRAL = { tone: "idle", glyph: "○" };

/** The states of a placement on a cluster, the most urgent first. */
export const DELIVERY_STATES = "Failed Unreachable Unavailable Updating Held Pending Removing Ready".split(" ");

export function look(state) {
  return BY_STATE.get(state) ?? NEUTRAL;
}

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

export function amount(resource, value) {
  if (value > 0 && value < 1) return `${Math.ceil(value * 1000)}m`;
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource) || !value) return number(value);
  const [power, unit] = [
    [40, "Ti"],
    [30, "Gi"],
  ].find(([each]) => value >= 2 ** each) ?? [20, "Mi"];
  return number(value / 2 ** power) + unit;
}

/** Cuts the middle, since the names in a fleet tend to differ at their ends. */
export function shortened(name, length) {
  return name.length <= length ? name : `${name.slice(0, 6)}…${name.slice(7 - length)}`;
}

export function pairs(labels) {
  return Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
}

/** Every word of the query must be part of the name or of a label, or with `=` a whole label. */
export function matches(query, name, labels) {
  const words = query
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const texts = words.length ? [name, ...pairs(labels)].map((each) => each.toLowerCase()) : [];
  return words.every((word) => texts.some((text) => (/=./.test(word) ? text === word : text.includes(word))));
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;
