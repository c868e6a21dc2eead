"""Steps and manifests that the tests of scheduling share. Simulated clusters go by their suffixes."""

import re
from urllib.request import urlopen

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness.builders import pick_n
from tests.harness.waiting import eventually

SCHEDULED = "ClusterResourcePlacementScheduled"


def clusters_of(fleet, name=None):
    return sorted(cluster.removeprefix(f"{fleet.name}-") for cluster in fleet.bindings(name))


def wait_on(fleet, *suffixes, name=None):
    """Return the placement's bindings once they are on exactly these clusters."""

    def placed():
        bindings = fleet.bindings(name)
        assert sorted(bindings) == [f"{fleet.name}-{suffix}" for suffix in sorted(suffixes)]
        return bindings

    return eventually(placed)


def uids(bindings):
    return {binding["metadata"]["uid"] for binding in bindings.values()}


def edit_policy(fleet, name=None, **fields):
    fleet.hub.patch(("ClusterResourcePlacement", name or fleet.name), {"spec": {"policy": fields}})


def snapshot(fleet, name=None):
    labels = {names.PARENT_PLACEMENT: name or fleet.name, names.IS_LATEST: "true"}
    return fleet.hub.list("ClusterSchedulingPolicySnapshot", labels=labels)[0]


def cycles(fleet):
    """How many scheduling cycles the hub process has run."""
    with urlopen(f"http://{fleet.sandbox.hub_process.metrics_address}/metrics") as response:
        return float(re.search(r"^fleet_scheduling_cycle_seconds_count (.+)$", response.read().decode(), re.M)[1])


def scheduler_writes(fleet):
    written = ("clusterresourcebindings", "clusterschedulingpolicysnapshots/status")
    return {resource: count for resource, count in fleet.hub.writes().items() if resource in written}


def job(fleet, suffix, cpu=None, count=1, **policy):
    """Place the test's namespace on simulated clusters, and return the placement's name."""
    name, requests = f"{fleet.name}-{suffix}", {"requests": {"cpu": str(cpu)}} if cpu else {}
    selectors = [{"group": "", "version": "v1", "kind": "Namespace", "name": fleet.name}]
    fleet.place(pick_n(count, fleet.simulated_labels, **requests, **policy), name=name, selectors=selectors)
    return name


def wait_unplaced(fleet, name, message):
    fleet.wait_for(SCHEDULED, "False", message=message, name=name)
    assert not fleet.bindings(name)


def create(fleet, resource, suffix, **spec):
    return fleet.hub.create(resource.new(Key("", f"{fleet.name}-{suffix}"), spec=spec))


def wait_phase(fleet, obj, phase):
    """Return the object's status once it has this phase."""

    def reached():
        status = fleet.hub.refresh(obj)["status"]
        assert status["phase"] == phase, status
        return status

    return eventually(reached)


def reservations_on(fleet, cluster):
    return [x for x in fleet.hub.list(kinds.CAPACITY_RESERVATION) if x["spec"]["clusterName"] == cluster.name]
