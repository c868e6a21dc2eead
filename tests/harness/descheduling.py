"""Steps that the tests of moves share."""

from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from fleet.api import kinds
from tests.harness.scheduling import create
from tests.harness.waiting import eventually


def deschedule(fleet, placements, *triggers, **spec):
    """Label the placements, and create a policy that selects them. It tolerates nothing unless told to."""
    labels = {"descheduled-by": fleet.name}
    for each in placements:
        target = ("ClusterResourcePlacement", each) if isinstance(each, str) else each
        fleet.hub.patch(target, {"metadata": {"labels": labels}})
    spec = {"placementSelector": {"matchLabels": labels}, "triggers": triggers, "tolerationSeconds": 0} | spec
    return create(fleet, kinds.DESCHEDULING_POLICY, "moves", **spec)


def moves(fleet, policy):
    return fleet.hub.refresh(policy)["status"].get("moves", [])


def wait_moves(fleet, policy, *phases, message=""):
    """Return the policy's moves once they have these phases, and the first has this in its message."""

    def reached():
        found = moves(fleet, policy)
        assert [each["phase"] for each in found] == list(phases), found
        assert not message or message in found[0].get("message", ""), found
        return found or None

    return eventually(reached)


def event_reasons(fleet, placement):
    events = fleet.hub.list("Event", "default", fields=f"involvedObject.name={placement}")
    return sorted(each["reason"] for each in events if each["reason"].startswith("Move"))


def metric(sandbox, name, **labels):
    with urlopen(f"http://{sandbox.hub_process.metrics_address}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
        return sum(x.value for family in families for x in family.samples if (x.name, x.labels) == (name, labels))
