import pytest

from fleet.scheduler.triggers import ClusterChange, gains_room, reads_heartbeats
from tests.scheduler.builders import NOW, binding, cluster, fleet_of, having, placement

ROOMY = [having("resources.kubernetes-fleet.io/available-cpu", "Ge", "4")]
COLLECTS = {"conditions": [{"type": "NamespaceCollectionSucceeded"}]}
TAINTED = {"taints": [{"key": "gpu"}]}

CASES = {
    "a plain heartbeat": ({"age": 60}, {}, {}, False),
    "usage that the policy does not read": ({"cpu": 8, "free": 1}, {"cpu": 8, "free": 7}, {}, False),
    "usage that stays on its side": ({"cpu": 8, "free": 1}, {"cpu": 8, "free": 2}, {"require": ROOMY}, False),
    "usage that stops matching": ({"cpu": 8, "free": 5}, {"cpu": 8, "free": 2}, {"require": ROOMY}, False),
    "usage that starts to match": ({"cpu": 8, "free": 1}, {"cpu": 8, "free": 5}, {"require": ROOMY}, True),
    "a label": ({}, {"labels": {"env": "prod"}}, {}, True),
    "a taint removed": (TAINTED, {}, {}, True),
    "a taint added, for PickAll": ({}, TAINTED, {}, False),
    "a taint added, for a PickN that says why it waits": ({}, TAINTED, {"pick": 1}, True),
    "a return from silence": ({"age": 999}, {}, {}, True),
    "heartbeats from a clock that is far behind": ({"age": 999}, {"age": 939}, {"pick": 1}, False),
    "a cluster that PickFixed does not name": ({"age": 999}, {}, {"pick": ["other"]}, False),
    "its namespace appears": (COLLECTS, COLLECTS | {"namespaces": {"shop": ""}}, {"namespace": "shop"}, True),
    "another namespace appears": (COLLECTS, COLLECTS | {"namespaces": {"x": ""}}, {"namespace": "shop"}, False),
}


@pytest.mark.parametrize(("old", "new", "policy", "runs"), CASES.values(), ids=CASES.keys())
def test_only_a_change_that_could_alter_the_outcome_runs_a_cycle(old, new, policy, runs):
    change, wanted = ClusterChange.between(cluster("c", **old), cluster("c", **new), NOW), placement(**policy)
    offered = change.opened or change.restated or reads_heartbeats(wanted)
    assert (offered and change.concerns(wanted, fleet_of())) == runs


@pytest.mark.parametrize(("pick", "cpu", "woken"), [(1, 4, True), (1, 2, False), (1, 9, False), (["other"], 4, False)])
def test_freed_room_wakes_only_those_that_it_could_help(pick, cpu, woken):
    full, freed = fleet_of(cluster("c", cpu=8), binding("c", of="x", cpu=6)), fleet_of(cluster("c", cpu=8))
    assert gains_room(placement(pick, cpu=cpu), full.balance("c"), freed.balance("c"), freed) == woken
