import { contact, notices } from "./contact.js";
import { h, render } from "./dom.js";
import { href, lastOverview, param, route } from "./route.js";
import { connect, follow, isCutOff, state } from "./state.js";
import { clusters } from "./views/clusters.js";
import { drawGrid, refocusGrid } from "./views/grid.js";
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
// By view, how far it was scrolled when it was left.
const scrolled = new Map();
const ofFleet = (view) => state.about?.namespace && ["clusters", "scheduling"].includes(view);

function tab([view, title]) {
  const waiting = view === "runs" && pendingApprovals();
  const count = waiting > 0 && h("span", { class: "count" }, waiting, h("span", { class: "unseen" }, " to approve"));
  return h("a", { href: view ? href(view) : lastOverview(), "aria-current": view === (TABS.has(shown) ? shown : "") && "page" }, title, count);
}

function content() {
  if (state.gaps && !state.loading) return ((!ofFleet(shown) && VIEWS.get(shown)) || overview)();
  return h("p", { class: "view faint" }, isCutOff() ? "Nothing is known of the fleet." : "Reading the fleet…");
}

function draw() {
  frame = null;
  const moved = shown !== route().view;
  if (moved && shown !== "placement") scrolled.set(shown, byId("view").scrollTop);
  shown = route().view;
  const followed = shown === "placement" ? param("name") : "";
  follow(followed);
  document.title = `${followed || TABS.get(shown) || "Placements"} · Fleet`;
  render(byId("navigation"), [...TABS].filter(([view]) => !ofFleet(view)).map(tab));
  render(byId("hub"), state.about?.hub, state.about?.namespace && ` · ${state.about.namespace}`);
  render(byId("contact"), contact());
  render(byId("notices"), notices());
  render(byId("view"), content());
  if (moved) {
    byId("view").focus();
    if (shown === "") refocusGrid();
  }
  drawGrid();
  if (moved) byId("view").scrollTo(0, scrolled.get(shown) ?? 0);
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
addEventListener("redraw", drawSoon);
setInterval(drawSoon, 1000);
connect(drawSoon);
draw();
