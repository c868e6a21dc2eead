// How states, ages and amounts are written.

// Each look is a tone and a glyph, so that no state is told by colour alone.
const LOOKS = [
  ["good", "✓", "Ready Succeeded Available Admitted Completed Consumed Restored Good Open"],
  ["bad", "✕", "Failed Unhealthy TimedOut Stalled Violated RolledBack Bad Invalid"],
  ["bad", "▲", "Unavailable Stuck"],
  ["lost", "?", "Unreachable Silent Unknown"],
  ["busy", "↻", "Updating Joining Starting Planning Moving InProgress"],
  ["warn", "◷", "Held Waiting Blocked Stopped Stopping Cordoned Paused NoData"],
  ["warn", "≠", "Drifted Differs"],
  ["warn", "!", "NotReady Undone"],
  ["idle", "−", "Removing Leaving Skipped Cancelled Expired"],
];
const BY_STATE = new Map(LOOKS.flatMap(([tone, glyph, all]) => all.split(" ").map((each) => [each, { tone, glyph }])));
const NEUTRAL = { tone: "idle", glyph: "○" };

/** The states of a placement on a cluster, the most urgent first. */
export const DELIVERY_STATES = "Failed Unknown Unavailable Updating Held Pending Removing Ready".split(" ");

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

function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length += 1;
  return length;
}

/** The most of `name` that `fits`. What is left out is what does not tell it from the `others`. */
export function distinct(name, others, fits) {
  if (fits(name)) return name;
  const forks = new Set(others.map((other) => Math.min(sharedLength(name, other), name.length - 1)));
  const keeping = (reach) => {
    const isKept = (at) => at < reach || [...forks].some((fork) => at >= fork - reach && at <= fork + reach);
    return Array.from(name, (letter, at) => (isKept(at) ? letter : "…")).join("").replace(/…+/g, "…");
  };
  let reach = Math.min(name.length, 24);
  while (reach > 0 && !fits(keeping(reach))) reach -= 1;
  return keeping(reach);
}

export function pairs(labels) {
  return Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
}

/** Every word of the query must be part of the name or of a label. One of the `exact` names, or a word with `=`, must be all of it. */
export function matches(query, name, labels, exact = {}) {
  const words = query
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const texts = words.length ? [name, ...pairs(labels)].map((each) => each.toLowerCase()) : [];
  return words.every((word) =>
    texts.some((text) => (/=./.test(word) || Object.hasOwn(exact, word) ? text === word : text.includes(word))),
  );
}

export const byName = new Intl.Collator("en", { numeric: true }).compare;
