// The pieces that the views share.

import { h } from "./dom.js";
import { href, param, setParams } from "./route.js";
import { gapIn, now } from "./state.js";
import { duration, look, number } from "./words.js";

const PAGE_ROWS = 50;

export function glyph(state) {
  return h("span", { class: "glyph", "aria-hidden": "true" }, look(state).glyph);
}

export function badge(state, text = state) {
  return h("span", { class: `badge ${look(state).tone}` }, glyph(state), " ", text);
}

/** One badge for each state among `states`, with how often it occurs. */
export function census(states) {
  const counts = new Map();
  for (const each of states) counts.set(each, (counts.get(each) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a).map(([state, count]) => badge(state, `${number(count)} ${state}`));
}

export function chips(items, limit = Infinity) {
  const shown = items.slice(0, limit).map((each) => h("li", { class: "chip" }, each));
  const rest = items.length > limit && h("li", { class: "faint" }, `and ${number(items.length - limit)} more`);
  return h("ul", { class: "chips" }, shown, rest);
}

/** `shares` are pairs of a class and a size. The text beside a bar says the same, so it is hidden from readers. */
export function bar(shares) {
  const total = shares.reduce((sum, [, size]) => sum + size, 0);
  const share = ([name, size]) => h("span", { class: name, style: { "flex-grow": (100 * size) / total } });
  return h("div", { class: "bar", "aria-hidden": "true" }, shares.filter(([, size]) => size > 0).map(share));
}

export function placementLink(key, attributes) {
  return h("a", { href: href("placement", { name: key }), ...attributes }, key);
}

export function ago(time) {
  return time ? `${duration(now() - Date.parse(time) / 1000)} ago` : "never";
}

/** Fleet's messages put commands between backticks. */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, position) => (position % 2 ? h("code", null, piece) : piece));
}

export function empty(text) {
  return h("p", { class: "empty" }, prose(text));
}

export function card(title, ...content) {
  return h("section", { class: "card stack", "aria-label": title }, h("h2", null, title), content);
}

/** Draws what depends on a part of the state. One never read is not drawn as empty, and an old one says its age. */
export function known(part, draw) {
  const gap = gapIn(part);
  if (gap && !gap.since) return h("p", { class: "unknown warn" }, "Not known: it could not be read from the hub.");
  const age = gap && h("p", { key: "age", class: "age warn" }, `As it was ${duration(now() - gap.since)} ago`);
  return h("div", { class: gap ? "stack stale" : "stack" }, age, draw());
}

function field(label, tag, attributes, ...children) {
  const name = label.toLowerCase();
  const oninput = ({ target }) => setParams({ [name]: target.value, page: "" });
  const control = h(tag, { id: `filter-${name}`, value: param(name), oninput, ...attributes }, children);
  return h("div", { class: "field" }, h("label", { for: `filter-${name}` }, label), control);
}

/** Sets the address's parameter that is named after the label, as does `choice`. */
export function search(label) {
  return field(label, "input", { type: "search", placeholder: "name or label=value", autocomplete: "off" });
}

export function choice(label, options) {
  const listed = options.map((each) => h("option", { value: each }, each));
  return field(label, "select", null, h("option", { value: "" }, "Any"), listed);
}

/** `columns` maps each heading to what draws its cell. The first names the row. */
export function table(name, columns, rows) {
  const [[, first], ...others] = Object.entries(columns);
  const line = (row) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, first(row)),
      others.map(([, cell]) => h("td", null, cell(row))),
    );
  const head = h(
    "thead",
    null,
    h(
      "tr",
      null,
      Object.keys(columns).map((each) => h("th", { scope: "col" }, each)),
    ),
  );
  return paged(name, rows, (shown) =>
    h("div", { class: "scrolling", tabindex: 0 }, h("table", { "aria-label": name }, head, h("tbody", null, shown.map(line)))),
  );
}

/** One list of a view can be off its first page at a time. */
export function paged(name, rows, draw, size = PAGE_ROWS) {
  const [, turned, asked] = param("page").match(/^(.*):(\d+)$/) ?? [];
  const last = Math.max(0, Math.ceil(rows.length / size) - 1);
  const page = turned === name ? Math.min(Number(asked), last) : 0;
  const shown = rows.slice(page * size, (page + 1) * size);
  const turn = (text, to) =>
    h("button", { disabled: to < 0 || to > last, onclick: () => setParams({ page: `${name}:${to}` }) }, text);
  const range = `${number(page * size + 1)} to ${number(page * size + shown.length)} of ${number(rows.length)}`;
  const pages = [turn("Previous", page - 1), turn("Next", page + 1), h("span", { class: "faint" }, range)];
  return [draw(shown), last > 0 && h("nav", { class: "line", "aria-label": `Pages of ${name}` }, pages)];
}
