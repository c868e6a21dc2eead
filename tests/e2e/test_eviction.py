"""Evictions and disruption budgets on real API servers."""

import json
import time

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.api.times import format_time
from tests.faults.proxy import Proxy
from tests.harness import builders, eventually, pick_all, pick_n, states
from tests.harness.staged import evict, restored, verdict, warning

DRAIN = {"key": "drain", "effect": "NoSchedule"}
BY_BUDGET = "by specified ClusterResourcePlacementDisruptionBudget, availablePlacements: "


def placed(fleet, suffixes, policy, **report):
    clusters = [fleet.simulate(suffix, answer_works=True, **report) for suffix in suffixes]
    fleet.app()
    fleet.place(policy)
    fleet.wait_ready()
    return clusters


def budget(fleet, **spec):
    return fleet.hub.apply(kinds.DISRUPTION_BUDGET.new(Key("", fleet.name), spec=spec))


@pytest.mark.controls_hub
def test_evictions_that_arrive_together_never_pass_the_budget(hub_only, hub, hub_process):
    policy = pick_n(4, hub_only.simulated_labels, requests={"cpu": "1"}, reservation={"key": "k", "retain": True})
    for cluster in placed(hub_only, "abcd", policy, capacity={"cpu": "4", "memory": "4Gi"}):
        cluster.taint(DRAIN)
    hub_process.pause()
    budget(hub_only, maxUnavailable=2)
    evictions = [evict(hub_only, suffix) for suffix in "abcd"]
    hub_process.resume()
    assert [verdict(hub, each)["status"] for each in evictions] == ["True", "True", "False", "False"]

    # No cluster can take the evicted copies, and they still count as missing once their bindings are gone.
    eventually(lambda: len(hub_only.children("ClusterResourceBinding")) == 2)
    assert verdict(hub, evict(hub_only, "c", "2"))["message"] == f"Eviction is blocked {BY_BUDGET}2, totalPlacements: 2"
    assert len(hub_only.bindings()) == 2
    assert not [each for each in hub.list(kinds.CAPACITY_RESERVATION) if hub_only.name in each["spec"]["clusterName"]]


@pytest.mark.controls_hub
def test_a_copy_does_not_return_to_a_cluster_that_was_tainted_just_before_its_eviction(hub_only, hub, sandbox):
    with Proxy(sandbox) as link:
        sandbox.start_hub(server=link.url)
        (cluster,) = placed(hub_only, "a", pick_n(1, hub_only.simulated_labels))
        eventually(lambda: link.stall_watches(lambda call: call.resource == "memberclusters"))
        cluster.taint(DRAIN)
        assert verdict(hub, evict(hub_only, "a"))["status"] == "True"
        hub_only.wait_for("Ready", False, message="taint")
        assert hub_only.bindings() == {}


def test_a_copy_with_a_bad_image_is_evicted_at_once_whatever_the_budget(fleet, hub, name):
    fleet.app(builders.deployment("web", name, image="web:broken"))
    budget(fleet, minAvailable=1)
    fleet.place(pick_n(1))
    (cluster,) = eventually(fleet.bindings)
    eventually(lambda: states(fleet.bindings()[cluster])["Available"] == "False/NotAllWorkAreAvailable")
    eviction = hub.create(kinds.EVICTION.new(Key("", name), spec={"placementName": name, "clusterName": cluster}))
    assert verdict(hub, eviction)["message"] == "Eviction is allowed, placement has failed"


def test_a_refused_eviction_says_what_to_do_and_changes_nothing(hub_only, hub, name):
    placed(hub_only, "a", pick_all(hub_only.simulated_labels))
    bindings, elsewhere = hub_only.bindings(), evict(hub_only, "z")
    assert verdict(hub, elsewhere)["message"].startswith("Failed to find scheduler decision")
    assert states(hub.refresh(elsewhere)) == {"Valid": "False/ClusterResourcePlacementEvictionInvalid"}
    assert f"not placed on {name}-z; evict it from one of {name}-a" in warning(hub, elsewhere, "NotEvicted")
    for number, placement in enumerate(["absent", "a/b", "100%"]):
        assert "find ClusterResourcePlacement" in verdict(hub, evict(hub_only, "a", number, placement))["message"]

    assert "PickAll is not supported with any" in warning(hub, budget(hub_only, maxUnavailable=1), "InvalidBudget")
    assert "misconfigured" in verdict(hub, evict(hub_only, "a"))["message"]
    assert hub_only.bindings() == bindings


def test_neither_a_lost_status_nor_a_restore_evicts_twice_and_old_evictions_go(hub_only, hub, name):
    placed(hub_only, "a", pick_all(hub_only.simulated_labels))
    old, eviction = hub_only.bindings()[f"{name}-a"], evict(hub_only, "a")
    message = verdict(hub, eviction)["message"]
    assert message == "Eviction is allowed, no ClusterResourcePlacementDisruptionBudget specified"
    eventually(lambda: hub_only.bindings()[f"{name}-a"]["metadata"]["uid"] != old["metadata"]["uid"])
    hub_only.wait_ready()
    successor = hub_only.bindings()[f"{name}-a"]["metadata"]["uid"]

    # What a kill between the delete and the status write leaves.
    backup = hub.patch_status(eviction, {"conditions": None})
    assert json.loads(backup["metadata"]["annotations"]["fleetctl.dev/verdict"])["binding"] == old["metadata"]["uid"]
    assert verdict(hub, eviction)["message"] == message
    hub.delete(eviction)
    copy = hub.create(restored(backup))
    assert "restored" in warning(hub, copy, "NotEvicted")
    assert hub_only.bindings()[f"{name}-a"]["metadata"]["uid"] == successor

    declared = hub.apply(kinds.EVICTION.new(Key("", f"{name}-git"), spec={"placementName": name, "clusterName": "z"}))
    for each in (declared, copy):
        aged = verdict(hub, each) | {"lastTransitionTime": format_time(time.time() - 25 * 3600)}
        hub.patch_status(each, {"conditions": [aged]})
    eventually(lambda: not hub.find(kinds.EVICTION, copy["metadata"]["name"]))
    assert hub.find(kinds.EVICTION, f"{name}-git")
