import { contact, notices } from "./contact.js";
import { h, render } from "./dom.js";
import { href, param, route } from "./route.js";
import { connect, follow, isCutOff, state } from "./state.js";
import { clusters } from "./views/clusters.js";
import { drawGrid } from "./views/grid.js";
import { overview } from "./views/overview.js";
import { placement } from "./views/placement.js";
import { pendingApprovals, runs } from "./views/runs.js";
import { scheduling } from "./views/scheduling.js";

const TABS = new Map([
  ["", "Placements"],
  ["clusters", "Clusters"],
  ["runs", "Runs"],
  ["scheduling", "Scheduling"],
]);
const VIEWS = new Map(Object.entries({ clusters, runs, scheduling, placement }));
const byId = (id) => document.getElementById(id);
let shown = route().view;
let frame = null;

function tab([view, title]) {
  const waiting = view === "runs" && pendingApprovals();
  const count = waiting > 0 && h("span", { class: "count" }, waiting, h("span", { class: "unseen" }, " to approve"));
  return h("a", { href: href(view), "aria-current": view === (TABS.has(shown) ? shown : "") && "page" }, title, count);
}

function content() {
  if (state.gaps && !state.loading) return (VIEWS.get(shown) ?? overview)();
  return h("p", { class: "view faint" }, isCutOff() ? "Nothing is known of the fleet." : "Reading the fleet…");
}

function draw() {
  frame = null;
  const moved = shown !== route().view;
  shown = route().view;
  const followed = shown === "placement" ? param("name") : "";
  follow(followed);
  document.title = `${followed || TABS.get(shown) || "Placements"} · Fleet`;
  render(byId("navigation"), [...TABS].map(tab));
  render(byId("hub"), state.about?.hub);
  render(byId("contact"), contact());
  render(byId("notices"), notices());
  render(byId("view"), content());
  drawGrid();
  if (moved) {
    byId("view").scrollTo(0, 0);
    byId("view").focus();
  }
}

function drawSoon() {
  frame ??= requestAnimationFrame(draw);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = byId("theme").value = theme;
  localStorage.setItem("fleet-theme", theme);
}

setTheme(localStorage.getItem("fleet-theme") ?? "");
byId("theme").onchange = ({ target }) => setTheme(target.value);
byId("skip").onclick = () => byId("view").focus();
addEventListener("keydown", (event) => {
  const box = document.querySelector("input[type=search]");
  if (event.key !== "/" || !box || event.target.matches("input")) return;
  event.preventDefault();
  box.focus();
});
addEventListener("hashchange", draw);
addEventListener("resize", drawSoon);
setInterval(drawSoon, 1000);
connect(drawSoon);
draw();
