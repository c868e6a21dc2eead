"""What one member can do to the hub and to the other members."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.runtime.floods import CHANGES_PER_WINDOW
from tests.faults.scraping import sample
from tests.harness import Kube, Refused, assert_condition, config_map, eventually, pick_fixed

OWN, OTHER = names.member_namespace("member-1"), names.member_namespace("member-2")
NOW = "2030-01-01T00:00:00Z"


@pytest.fixture
def as_member_1(fleet):
    return Kube(fleet.sandbox.agent_hub_kubeconfig("member-1"))


def test_a_members_credentials_reach_only_its_own_namespace(as_member_1):
    assert as_member_1.get(kinds.INTERNAL_MEMBER_CLUSTER, "member-1", OWN)
    foreign = [(kinds.WORK, OTHER), (kinds.WORK, ""), (kinds.INTERNAL_MEMBER_CLUSTER, OTHER), (kinds.SECRET, OWN)]
    foreign += [(kind, "") for kind in (kinds.MEMBER_CLUSTER, kinds.NAMESPACE, kinds.CLUSTER_SCOPED.resource_snapshot)]
    for kind, namespace in foreign:
        with pytest.raises(Refused, match="forbidden"):
            as_member_1.list(kind, namespace)
    for target in [(kinds.INTERNAL_MEMBER_CLUSTER, "member-2", OTHER), (kinds.MEMBER_CLUSTER, "member-1")]:
        with pytest.raises(Refused, match="forbidden"):
            as_member_1.patch_status(target, {}, dry_run=True)
    with pytest.raises(Refused, match="forbidden"):
        as_member_1.patch((kinds.ROLE, "fleet-role-member-1", OWN), {"rules": []}, dry_run=True)


def test_a_binding_in_a_members_own_namespace_places_nothing_on_another(fleet, name):
    parent, forged = {names.PARENT_PLACEMENT: f"{name}-x"}, kinds.NAMESPACED
    snapshot = forged.resource_snapshot.new(
        Key(OWN, f"{name}-x-0-snapshot"),
        metadata={"labels": parent | {names.RESOURCE_INDEX: "0"}},
        spec={"selectedResources": [config_map("stray", OWN)]},
    )
    spec = {"state": "Bound", "targetCluster": "member-2", "resourceSnapshotName": f"{name}-x-0-snapshot"}
    spec |= {"schedulingPolicySnapshotName": "none"}
    spec |= {"clusterDecision": {"clusterName": "member-2", "selected": True, "reason": ""}}
    fleet.hub.create(snapshot)
    binding = fleet.hub.create(forged.binding.new(Key(OWN, name), metadata={"labels": parent}, spec=spec))
    started = {"type": "RolloutStarted", "status": "True", "reason": "RolloutStarted", "observedGeneration": 1}
    fleet.hub.patch_status(binding, {"conditions": [started | {"message": "", "lastTransitionTime": NOW}]})

    fleet.app()
    fleet.place(pick_fixed("member-2"))
    fleet.wait_ready()
    assert fleet.children(kinds.WORK, f"{name}-x") == []


@pytest.fixture
def beside_a_healthy_member(fleet, name):
    """A simulated member with one Work, and a check that changes still reach member-1."""
    odd = fleet.simulate("odd")
    fleet.app()
    selectors = fleet.place(pick_fixed("member-1"))["spec"]["resourceSelectors"]
    fleet.place(pick_fixed(odd.name), name=f"{name}-odd", selectors=selectors)
    (work,) = eventually(odd.works)

    def others_are_served(value):
        fleet.hub.patch(("ConfigMap", "settings", name), {"data": {"key": value}})
        eventually(lambda: fleet.members["member-1"].get("ConfigMap", "settings", name)["data"]["key"] == value)
        fleet.wait_ready()

    return odd, work, others_are_served


@pytest.mark.controls_hub
def test_nonsense_in_a_members_status_stops_nobody_and_is_forgotten(fleet, name, beside_a_healthy_member):
    odd, work, others_are_served = beside_a_healthy_member
    internal = (kinds.INTERNAL_MEMBER_CLUSTER, odd.name, odd.namespace)
    for at in ("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00Z", "0000-01-01T00:00:00Z"):
        odd_one = {"status": "True", "reason": "Odd", "message": "x" * 30_000, "lastTransitionTime": at}
        conditions = [odd_one | {"type": each, "observedGeneration": 2**62} for each in ("Joined", "Applied", "Ready")]
        properties = {"kubernetes-fleet.io/node-count": {"value": "1e999999999", "observationTime": at}}
        usage = {"available": {"cpu": "-1e999999999"}, "observationTime": at}
        agents = [{"type": "MemberAgent", "lastReceivedHeartbeat": at, "conditions": conditions}]
        status = {"agentStatus": agents, "conditions": conditions, "properties": properties, "resourceUsage": usage}
        fleet.hub.patch_status(internal, status)
        manifests = [{"identifier": {"ordinal": -1}, "conditions": [each | {"status": "False"} for each in conditions]}]
        fleet.hub.patch_status(work, {"conditions": conditions, "manifestConditions": manifests})
        others_are_served(at)
    fleet.sandbox.hub_process.restart()
    others_are_served("restarted")
    assert set(fleet.bindings(f"{name}-odd")) == {odd.name}

    fleet.hub.patch_status(internal, {"conditions": None, "properties": None, "resourceUsage": None})
    odd.report()
    eventually(lambda: odd.answer(*odd.works()) or assert_condition(fleet.placement(f"{name}-odd"), "Ready"))


@pytest.mark.controls_hub
def test_a_flood_of_status_costs_the_hub_a_bounded_number_of_writes(fleet, name, beside_a_healthy_member):
    odd, _, others_are_served = beside_a_healthy_member
    hub, hub_process, stop = fleet.hub, fleet.sandbox.hub_process, threading.Event()

    def flood():
        for count in range(1, 10**6):
            property_ = {"value": str(count), "observationTime": NOW}
            hub.patch_status((kinds.INTERNAL_MEMBER_CLUSTER, odd.name, odd.namespace), {"properties": {"n": property_}})
            odd.answer(*odd.works(), available=count % 2 == 0)
            if stop.is_set():
                return str(count)
        return None

    def held_back(kind):
        return sample(hub_process, "fleet_watch_held_back_total", resource=str(kind), source=odd.namespace) or 0

    with hub.watch(kinds.MEMBER_CLUSTER, fields=f"metadata.name={odd.name}") as copies, ThreadPoolExecutor() as pool:
        started, flooding = time.monotonic(), pool.submit(flood)
        try:
            others_are_served("during the flood")
            eventually(lambda: min(map(held_back, (kinds.WORK, kinds.INTERNAL_MEMBER_CLUSTER))) > 30)
        finally:
            stop.set()
        eventually(lambda: hub.refresh(odd.object)["status"]["properties"]["n"]["value"] == flooding.result())
        assert len(copies) <= (time.monotonic() - started + 1) * (CHANGES_PER_WINDOW + 1)
