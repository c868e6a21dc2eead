// The grid of placements by clusters. Only the cells in sight exist, and scrolling changes what they show.

import { h, render } from "../dom.js";
import { href } from "../route.js";
import { state } from "../state.js";
import { glyph } from "../widgets.js";
import { distinct, look } from "../words.js";
import { readCell, rowOf, standing } from "./cells.js";

const ROW = 30;
const NARROW = { name: "narrow", column: 42, head: 104, overhang: 60 };
const WIDE = { name: "wide", column: 140, head: 28, overhang: 0 };
let rows = [];
let columns = [];
let room = "";
// The keyboard's place. Column -1 is the placement's name.
const active = { row: 0, column: -1 };
// Where the grid was when another view took its place.
const last = { element: null, scrollTop: 0, scrollLeft: 0, hadFocus: false };
const ruler = document.createElement("canvas").getContext("2d");
const labels = new Map();

export function grid(axes) {
  const [row, column] = [axes.rows.indexOf(rows[active.row]), axes.columns.indexOf(columns[active.column])];
  const hasMoved = row >= 0 && row !== active.row;
  if (String(axes.rows) !== String(rows) || String(axes.columns) !== String(columns)) labels.clear();
  if (hasMoved) room = "";
  if (row >= 0) active.row = row;
  if (column >= 0) active.column = column;
  ({ rows, columns } = axes);
  return h("div", {
    key: "grid",
    id: "grid",
    class: "scroller",
    unmanaged: true,
    role: "grid",
    tabindex: 0,
    "aria-label": "Placements by clusters. Arrow keys move, and Enter opens the placement.",
    "aria-rowcount": rows.length + 1,
    "aria-colcount": columns.length + 1,
    onscroll: drawGrid,
    onkeydown: onKey,
  });
}

/** Call it when the first view is shown again. */
export function refocusGrid() {
  if (last.hadFocus) document.getElementById("grid")?.focus({ preventScroll: true });
}

function label(name, others, width, font) {
  const key = `${width} ${name}`;
  ruler.font = `${font} ${getComputedStyle(document.body).fontFamily}`;
  if (!labels.has(key)) labels.set(key, distinct(name, others, (text) => ruler.measureText(text).width <= width));
  return labels.get(key);
}

function measure(scroller) {
  const { clientWidth: width, clientHeight: height } = scroller;
  const names = Math.min(320, Math.round(width * (width < 600 ? 0.55 : 0.3)));
  const size = columns.length * WIDE.column <= width - names ? WIDE : NARROW;
  const across = Math.max(1, Math.floor((width - names - size.overhang) / size.column));
  return { ...size, width, height, names, across, down: Math.max(1, Math.floor((height - size.head) / ROW)) };
}

export function drawGrid() {
  const scroller = document.getElementById("grid");
  if (!scroller) return;
  const size = measure(scroller);
  const [spareRows, spareColumns] = [rows.length - size.down, columns.length - size.across].map((n) => Math.max(0, n));
  const extent = pixels({ width: size.width + spareColumns * size.column, height: size.height + spareRows * ROW });
  if (last.element !== scroller) {
    render(scroller, h("div", { role: "none", style: extent }));
    scroller.scrollTo(last.scrollLeft, last.scrollTop);
  }
  // When the grid shrinks or its rows move, the keyboard's place stays and the view gives way.
  const resized = room !== `${size.down} ${size.across}`;
  room = `${size.down} ${size.across}`;
  if (resized && scroller === document.activeElement && scroller.firstChild) {
    Object.assign(scroller.firstChild.style, extent);
    reveal(scroller, size);
  }
  const { scrollTop, scrollLeft } = scroller;
  Object.assign(last, { element: scroller, scrollTop, scrollLeft, hadFocus: scroller.contains(document.activeElement) });
  const top = Math.min(Math.round(scroller.scrollTop / ROW), spareRows);
  const left = Math.min(Math.round(scroller.scrollLeft / size.column), spareColumns);
  const [inRows, inColumns] = [range(top, size.down + 1, rows), range(left, size.across + 3, columns)];
  active.row = clamp(active.row, top, Math.min(top + size.down, rows.length) - 1);
  if (active.column >= 0) active.column = clamp(active.column, left, Math.min(left + size.across, columns.length) - 1);

  const sizes = { "--row": ROW, "--column": size.column, "--names": size.names, "--head": size.head };
  const style = pixels({ width: size.width, height: size.height, ...sizes });
  const lines = [head(inColumns), inRows.map((row) => line(row, inColumns, size))];
  const inSight = h("div", { role: "rowgroup", class: `window ${size.name}`, style }, lines);
  render(scroller, h("div", { role: "none", style: extent }, inSight));
  scroller.setAttribute("aria-activedescendant", idOf(active.row, active.column));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const range = (from, count, all) => Array.from({ length: Math.min(count, all.length - from) }, (_, n) => from + n);
const pixels = (sizes) => Object.fromEntries(Object.entries(sizes).map(([name, each]) => [name, `${each}px`]));
const idOf = (row, column) => `cell-${row}-${column + 1}`;

function place(row, column, classes) {
  const isActive = row === active.row && column === active.column;
  return { id: idOf(row, column), "aria-colindex": column + 2, class: `${classes}${isActive ? " active" : ""}` };
}

function head(inColumns) {
  const heading = (column) => {
    const name = columns[column];
    const health = state.clusters[name]?.state ?? (state.about.namespace ? "Ready" : "Gone");
    const [troubled, title] = [health !== "Ready", state.about.namespace ? name : `${name}: ${health}`];
    const text = [troubled && [glyph(health), " "], label(name, columns, troubled ? 105 : 122, "bold 12px")];
    const link = h("a", { href: href("clusters", { cluster: name }), tabindex: -1, title }, text);
    const classes = troubled && `troubled ${look(health).tone}`;
    return h("div", { role: "columnheader", "aria-colindex": column + 2, "aria-label": title, class: classes }, link);
  };
  const corner = h("div", { role: "columnheader", "aria-colindex": 1, "aria-label": "Placement" });
  return h("div", { role: "row", class: "head", "aria-rowindex": 1 }, corner, inColumns.map(heading));
}

function line(row, inColumns, size) {
  const { reason, available, desired } = state.placements[rows[row]];
  const [whole, count] = [standing(rows[row]), desired == null ? "" : `${available ?? 0}/${desired}`];
  const link = { href: href("placement", { name: rows[row] }), tabindex: -1, onclick: () => select(row, -1) };
  const title = `${rows[row]}: ${reason}${desired == null ? "" : `, ${available ?? 0} of ${desired} available`}`;
  const name = h(
    "div",
    { role: "rowheader", "aria-label": title, title, ...place(row, -1, look(whole).tone) },
    glyph(whole),
    h("a", link, label(rows[row], rows, size.names - 44 - 8 * count.length, "bold 14px")),
    count && h("span", { class: "faint" }, count),
  );
  return h(
    "div",
    { role: "row", "aria-rowindex": row + 2 },
    name,
    inColumns.map((column) => cell(row, column, size.name === WIDE.name)),
  );
}

function cell(row, column, wide) {
  const { cells, latest } = rowOf(rows[row]);
  const code = cells[columns[column]];
  const { classes, text, words } = code ? appearance(readCell(code, latest), latest, wide) : VACANT;
  const title = `${rows[row]} on ${columns[column]}: ${words}`;
  const attributes = { role: "gridcell", "aria-label": title, title, onclick: () => open(row, column) };
  return h("div", { ...attributes, ...place(row, column, `cell ${classes}`) }, text);
}

const VACANT = { classes: "vacant", text: "·", words: "not placed" };

function appearance({ state: name, revision, behind, drifted }, latest, wide) {
  const { tone, glyph: sign } = look(name);
  const words = [name, revision && `revision ${revision}`, behind && `behind ${latest}`, drifted && "drifted"];
  const text = wide ? [sign, name, revision && `r${revision}`] : [sign, revision];
  return {
    classes: `${drifted && tone === "good" ? "warn" : tone}${behind ? " behind" : ""}`,
    text: text.filter(Boolean).join(wide ? " " : "\u2009") + (drifted ? "≠" : ""),
    words: words.filter(Boolean).join(", "),
  };
}

function select(row, column) {
  Object.assign(active, { row, column });
  last.hadFocus = true;
}

function open(row, column) {
  select(row, column);
  location.hash = href("placement", { name: rows[row], focus: columns[column] });
}

function onKey(event) {
  if (event.altKey || event.metaKey) return;
  const scroller = event.currentTarget;
  const size = measure(scroller);
  const far = event.ctrlKey ? Infinity : 0;
  const step = {
    ArrowUp: [-1, 0],
    ArrowDown: [1, 0],
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    PageUp: event.shiftKey ? [0, -size.across] : [-size.down, 0],
    PageDown: event.shiftKey ? [0, size.across] : [size.down, 0],
    Home: [-far, -Infinity],
    End: [far, Infinity],
  }[event.key];
  if (event.key === "Enter") open(active.row, active.column);
  if (!step) return;
  event.preventDefault();
  active.row = clamp(active.row + step[0], 0, rows.length - 1);
  active.column = clamp(active.column + step[1], -1, columns.length - 1);
  reveal(scroller, size);
  drawGrid();
}

function reveal(scroller, size) {
  scroller.scrollTop = clamp(scroller.scrollTop, (active.row + 1 - size.down) * ROW, active.row * ROW);
  const column = Math.max(active.column, 0);
  scroller.scrollLeft = clamp(scroller.scrollLeft, (column + 1 - size.across) * size.column, column * size.column);
}
