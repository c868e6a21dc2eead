// The grid of placements by clusters. Only the cells in sight exist, and scrolling changes what they show.

import { h, render } from "../dom.js";
import { href } from "../route.js";
import { state } from "../state.js";
import { glyph, placementLink } from "../widgets.js";
import { look, shortened } from "../words.js";
import { readCell, rowOf } from "./cells.js";

const ROW = 30;
const NARROW = { name: "narrow", column: 42, head: 104, overhang: 60 };
const WIDE = { name: "wide", column: 140, head: 28, overhang: 0 };
let rows = [];
let columns = [];
let room = "";
// The keyboard's place. Column -1 is the placement's name.
const active = { row: 0, column: -1 };

export function grid(axes) {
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

function measure(scroller) {
  const { clientWidth: width, clientHeight: height } = scroller;
  const names = Math.min(220, Math.round(width * 0.4));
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
  // When the grid shrinks, the keyboard's place stays and the view gives way.
  const resized = room !== `${size.down} ${size.across}`;
  room = `${size.down} ${size.across}`;
  if (resized && scroller === document.activeElement && scroller.firstChild) {
    Object.assign(scroller.firstChild.style, extent);
    reveal(scroller, size);
  }
  const top = Math.min(Math.round(scroller.scrollTop / ROW), spareRows);
  const left = Math.min(Math.round(scroller.scrollLeft / size.column), spareColumns);
  const [inRows, inColumns] = [range(top, size.down + 1, rows), range(left, size.across + 3, columns)];
  active.row = clamp(active.row, top, Math.min(top + size.down, rows.length) - 1);
  if (active.column >= 0) active.column = clamp(active.column, left, Math.min(left + size.across, columns.length) - 1);

  const sizes = { "--row": ROW, "--column": size.column, "--names": size.names, "--head": size.head };
  const style = pixels({ width: size.width, height: size.height, ...sizes });
  const lines = [head(inColumns), inRows.map((row) => line(row, inColumns, size.name === WIDE.name))];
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
    const health = state.clusters[name]?.state ?? "Gone";
    const [troubled, label] = [health !== "Ready", `${name}: ${health}`];
    const text = [troubled && [glyph(health), " "], shortened(name, troubled ? 15 : 17)];
    const link = h("a", { href: href("clusters", { cluster: name }), tabindex: -1, title: label }, text);
    const classes = troubled && `troubled ${look(health).tone}`;
    return h("div", { role: "columnheader", "aria-colindex": column + 2, "aria-label": label, class: classes }, link);
  };
  const corner = h("div", { role: "columnheader", "aria-colindex": 1, "aria-label": "Placement" });
  return h("div", { role: "row", class: "head", "aria-rowindex": 1 }, corner, inColumns.map(heading));
}

function line(row, inColumns, wide) {
  const { ready, reason, available, desired } = state.placements[rows[row]];
  const standing = ready ? "Ready" : "NotReady";
  const label = `${rows[row]}: ${reason}${desired == null ? "" : `, ${available ?? 0} of ${desired} available`}`;
  const name = h(
    "div",
    { role: "rowheader", "aria-label": label, title: label, ...place(row, -1, look(standing).tone) },
    glyph(standing),
    placementLink(rows[row], { tabindex: -1 }),
    desired != null && h("span", { class: "faint" }, `${available ?? 0}/${desired}`),
  );
  return h(
    "div",
    { role: "row", "aria-rowindex": row + 2 },
    name,
    inColumns.map((column) => cell(row, column, wide)),
  );
}

function cell(row, column, wide) {
  const { cells, latest } = rowOf(rows[row]);
  const code = cells[columns[column]];
  const { classes, text, words } = code ? appearance(readCell(code, latest), latest, wide) : VACANT;
  const label = `${rows[row]} on ${columns[column]}: ${words}`;
  const attributes = { role: "gridcell", "aria-label": label, title: label, onclick: () => open(row, column) };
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

function open(row, column) {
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
