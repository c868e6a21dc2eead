// Says whether the page is current, and if not, why and since when.

import { h } from "./dom.js";
import { isCutOff, now, state } from "./state.js";
import { prose } from "./widgets.js";
import { duration } from "./words.js";

const NOTICES = {
  Lost: ({ message }) => ["bad", "The hub is lost.", `${message} Still trying.`],
  Forbidden: ({ kinds, message }) => [
    "warn",
    "Rights are missing.",
    `Ask the hub's administrator for list and watch on ${kinds.join(", ")}. The hub says: ${message}`,
  ],
  Absent: ({ kinds }) => [
    "warn",
    "Kinds are missing.",
    `The hub does not serve ${kinds.join(", ")}; run \`fleetctl install\`.`,
  ],
};
const CUT_OFF = [
  "bad",
  "The dashboard does not answer.",
  "If it was stopped, run `fleetctl dashboard` and open its new address.",
];

/** Without ages, which would have a screen reader repeat the alert every second. */
export function notices() {
  const all = isCutOff() ? [CUT_OFF] : (state.notices ?? []).map((each) => NOTICES[each.cause](each));
  return all.map(([tone, title, text]) =>
    h("p", { class: `notice ${tone}` }, h("strong", null, title), " ", prose(text)),
  );
}

export function contact() {
  if (!state.gaps || state.loading) return h("span", null, isCutOff() ? "No data" : "Loading");
  const gaps = Object.values(state.gaps);
  const times = [...gaps.map((each) => each.since), isCutOff() && state.now].filter(Boolean);
  if (times.length) return h("span", null, `Data is ${duration(now() - Math.min(...times))} old`);
  return gaps.length ? h("span", null, "Incomplete") : h("span", { class: "live" }, "Live");
}
