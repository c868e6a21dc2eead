// Asks before a request goes to the hub, and reports what came of it.

import { h, render } from "./dom.js";
import { prose } from "./widgets.js";

const byId = (id) => document.getElementById(id);

/** `consequences` are sentences that say what will happen, and `items` what it happens to. */
export function ask({ question, consequences, items = [], action, path, body }) {
  byId("question").textContent = question;
  const listed = items.map((each) => h("li", null, each));
  render(
    byId("consequences"),
    consequences.filter(Boolean).map((each) => h("p", null, prose(each))),
    items.length > 0 && h("ul", { class: "doomed", tabindex: 0 }, listed),
  );
  byId("refusal").textContent = "";
  byId("confirm").textContent = action;
  byId("cancel").onclick = () => byId("confirmation").close();
  byId("confirm").onclick = () => send(path, body);
  byId("confirmation").showModal();
}

/** A request that is on its way cannot be called back, so nothing may seem to cancel it. */
function setSending(isSending) {
  byId("confirm").disabled = byId("cancel").disabled = isSending;
  byId("confirmation").onkeydown = byId("confirmation").oncancel = isSending ? (event) => event.preventDefault() : null;
  byId("confirmation").setAttribute("closedby", isSending ? "none" : "closerequest");
}

async function send(path, body) {
  setSending(true);
  try {
    const response = await fetch(path, { method: "POST", body });
    byId(response.ok ? "announcement" : "refusal").textContent = await response.text();
    if (response.ok) {
      byId("confirmation").close();
      byId("view").focus();
    }
  } catch {
    byId("refusal").textContent = "The dashboard did not answer; see fleetctl status for whether it happened.";
  } finally {
    setSending(false);
  }
}
