"""Each invariant can fail: a short history that breaks it, and the nearest one that does not."""

import copy
from contextlib import nullcontext

import pytest

from fleet.api import names
from fleet.model.views.eviction import Receipt
from tests.harness import config_map, pick_all, pick_fixed, pick_n
from tests.soak.checker import Violation, replay
from tests.soak.invariants import INVARIANTS
from tests.soak.scene import STRATEGY
from tests.soak.world import HUB, TYPO, Event, World


def on_hub(kind, name, spec, condition=None, *, change="MODIFIED", **status):
    metadata = {"name": name, "uid": name, "generation": 1, "labels": {names.PARENT_PLACEMENT: "web"}}
    status["conditions"] = [{"type": condition, "status": "True", "observedGeneration": 1}] if condition else []
    return HUB, change, {"kind": kind, "metadata": metadata, "spec": spec, "status": status}


def placement(policy, *condition, **status):
    return on_hub("ClusterResourcePlacement", "web", {"policy": policy, "strategy": STRATEGY}, *condition, **status)


def binding(cluster, snapshot="0", condition="Available", *, state="Bound", name=None, **options):
    spec = {
        "targetCluster": cluster,
        "state": state,
        "resourceSnapshotName": f"web-{snapshot}-snapshot" * bool(snapshot),
    }
    return on_hub("ResourceBinding", name or cluster, spec, condition, **options)


def settings(cluster, change="ADDED", value="value"):
    return cluster, change, config_map("settings", "web", {"key": value}, labels={"app": "web"})


def snapshot(value="value"):
    return on_hub("ResourceSnapshot", "web-0-snapshot", {"selectedResources": [settings(HUB, value=value)[2]]})


def emptied(cluster):
    decided = binding(cluster)
    decided[2]["metadata"]["annotations"] = {names.REMOVAL_DECIDED: cluster}
    return decided


def evicted(cluster):
    eviction = on_hub("ClusterResourcePlacementEviction", f"from-{cluster}", {"clusterName": cluster})
    judged = copy.deepcopy(eviction)
    judged[2]["metadata"] |= Receipt(f"from-{cluster}", "", True, "", binding=cluster).to_patch()["metadata"]
    return [eviction, judged, binding(cluster, change="DELETED")]


def scheduled_then_bound(cluster):
    return [binding(cluster, "", None, state="Scheduled"), binding(cluster, "0", None)]


ON_ALL = [placement(pick_all()), snapshot(), settings(HUB), settings("a"), *map(binding, "abc")]
ON_ONE = [placement(pick_n(1)), binding("a")]
BUDGET = on_hub("ClusterResourcePlacementDisruptionBudget", "web", {"minAvailable": 2})
READY = placement(pick_all(), "Ready", observedResourceIndex="0", placementStatuses=[{"clusterName": "b"}])

# invariant: (the start, what breaks it, what does not)
CASES = {
    "wanted_objects_stay": (
        ON_ALL,
        [settings("a", "DELETED")],
        [settings(HUB, "DELETED"), emptied("a"), settings("a", "DELETED")],
    ),
    "only_a_decision_deletes": (
        [*ON_ALL, settings(HUB, "DELETED")],
        [emptied("b"), settings("a", "DELETED")],
        [on_hub("ResourceSnapshot", "web-1-snapshot", {}), binding("a", "1"), settings("a", "DELETED")],
    ),
    "clusters_are_left_only_for_a_reason": (
        ON_ALL,
        [placement(pick_fixed("a", "b")), binding("a", state="Unscheduled")],
        [placement(pick_fixed("a", "b")), binding("c", state="Unscheduled")],
    ),
    "one_live_binding_per_cluster": (ON_ALL, [binding("a", name="twin")], [*evicted("a"), binding("a", name="twin")]),
    "max_unavailable_holds": (
        [*ON_ALL, binding("a", "1", None)],
        [binding("b", "1", None)],
        [binding("a", "1"), binding("b", "1", None)],
    ),
    "max_surge_holds": (ON_ONE, [binding("b"), *scheduled_then_bound("c")], scheduled_then_bound("c")),
    "disruption_budgets_hold": ([*ON_ALL, BUDGET], evicted("a") + evicted("b"), evicted("a")),
    "snapshots_never_change": (ON_ALL, [snapshot("other")], [snapshot()]),
    "ready_means_delivered": (ON_ALL, [settings("b", value="other"), READY], [settings("b"), READY]),
}


@pytest.mark.parametrize("broken", [True, False])
@pytest.mark.parametrize("invariant", CASES)
def test_an_invariant_tells_right_from_wrong(invariant, broken):
    start, wrong, right = CASES[invariant]
    events = [Event(version, *each) for version, each in enumerate(start + (wrong if broken else right))]
    with pytest.raises(Violation, match=f"^{invariant}: ") if broken else nullcontext():
        replay(World({name: {} for name in "abc"}), events, [])


RACES = {
    "an update beside an eviction": ("max_unavailable_holds", [*evicted("a"), binding("b", "1", None)]),
    "an eviction beside an update": (
        "disruption_budgets_hold",
        [evicted("a")[0], binding("b", "1", None), *evicted("a")[1:]],
    ),
    "a removal after a typo": (
        "clusters_are_left_only_for_a_reason",
        [placement(pick_all() | {"affinity": TYPO}), binding("a", state="Unscheduled"), binding("a", change="DELETED")],
    ),
    "an eviction of a failing copy": (
        "disruption_budgets_hold",
        [*evicted("a"), binding("b", "0", None), *evicted("b")],
    ),
}


@pytest.mark.parametrize(("invariant", "events"), RACES.values(), ids=RACES)
def test_no_race_is_excused(invariant, events):
    history = [Event(version, *each) for version, each in enumerate([*ON_ALL, BUDGET, *events])]
    with pytest.raises(Violation, match=f"^{invariant}: "):
        replay(World({name: {} for name in "abc"}), history, [])


def test_no_general_invariant_lacks_a_case():
    assert {each.__name__ for each in INVARIANTS if each.__module__.endswith(".invariants")} == set(CASES)
