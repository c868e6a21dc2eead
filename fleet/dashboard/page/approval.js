// Asks before an approval is sent, and reports what came of it.

const byId = (id) => document.getElementById(id);

export function askToApprove(run, approval) {
  byId("question").textContent = `Approve stage ${approval.stage} of ${run}?`;
  byId("refusal").textContent = "";
  byId("cancel").onclick = () => byId("confirmation").close();
  byId("confirm").onclick = () => send(approval);
  byId("confirmation").showModal();
}

async function send(approval) {
  byId("confirm").disabled = true;
  try {
    const response = await fetch("approve", { method: "POST", body: approval.uid });
    byId(response.ok ? "announcement" : "refusal").textContent = await response.text();
    if (response.ok) {
      byId("confirmation").close();
      byId("view").focus();
    }
  } catch {
    byId("refusal").textContent = "The dashboard did not answer; see fleetctl run status for whether it was approved.";
  } finally {
    byId("confirm").disabled = false;
  }
}
