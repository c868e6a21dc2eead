from dataclasses import replace

import pytest

from fleet.scheduler.cycle import schedule
from fleet.scheduler.decision import Score
from tests.scheduler.builders import (
    NOW,
    binding,
    cluster,
    fleet_of,
    having,
    labelled,
    on,
    placement,
    refusals,
    run,
    spread,
)

GPU = {"key": "gpu", "value": "a100"}
COLLECTS = {"conditions": [{"type": "NamespaceCollectionSucceeded", "status": "False"}]}
AVAILABLE_GPUS = "resources.kubernetes-fleet.io/available-example.com/big-gpu"

FILTERS = {
    "a healthy cluster passes": ({}, {}, None),
    "a leaving cluster": ({"leaving": True}, {}, "has left the fleet"),
    "no agent yet": ({"agentStatus": []}, {}, "member agent not online yet"),
    "five minutes of silence pass": ({"age": 300}, {}, None),
    "longer silence": ({"age": 301}, {}, "no recent heartbeat signals"),
    "a slow heartbeat gets three periods": ({"age": 1800, "period": 600}, {}, None),
    "but not four": ({"age": 1801, "period": 600}, {}, "no recent heartbeat signals"),
    "not joined": ({"joined": False}, {}, "not joined yet"),
    "no health report": ({"healthy": None}, {}, "health condition from member agent is not available"),
    "briefly unhealthy passes": ({"healthy": False, "sick_for": 299}, {}, None),
    "long unhealthy": ({"healthy": False, "sick_for": 301}, {}, "unhealthy for a prolonged period"),
    "affinity is the first reason": ({"age": 999}, {"require": [labelled(env="prod")]}, "required cluster affinity"),
    "terms are alternatives": ({"labels": {"env": "dev"}}, {"require": [labelled(env="x"), labelled(env="dev")]}, None),
    "an empty term matches": ({}, {"require": [{}]}, None),
    "labels and properties must both hold": (
        {"labels": {"env": "dev"}, "properties": {"n": 1}},
        {"require": [labelled(env="dev") | having("n", "Gt", "1")]},
        "affinity",
    ),
    "quantities compare exactly": ({"properties": {"n": "1000m"}}, {"require": [having("n", "Eq", "1")]}, None),
    "1Gi exceeds 1G": ({"properties": {"n": "1Gi"}}, {"require": [having("n", "Gt", "1G")]}, None),
    "a missing property fails Ne too": ({}, {"require": [having("n", "Ne", "1")]}, "affinity"),
    "usage is a property": (
        {"cpu": 8, "free": 2},
        {"require": [having("resources.kubernetes-fleet.io/available-cpu", "Le", "2")]},
        None,
    ),
    "a resource may have a hyphen": (
        {"resourceUsage": {"available": {"example.com/big-gpu": "2"}}},
        {"require": [having(AVAILABLE_GPUS, "Ge", "2")]},
        None,
    ),
    "an untolerated taint": ({"taints": [GPU]}, {}, "taint gpu=a100:NoSchedule cannot be tolerated"),
    "Equal needs the value": ({"taints": [GPU]}, {"tolerations": [{"key": "gpu", "value": "t4"}]}, "taint"),
    "Equal": ({"taints": [GPU]}, {"tolerations": [GPU]}, None),
    "Exists without a key covers all": ({"taints": [GPU]}, {"tolerations": [{"operator": "Exists"}]}, None),
    "every taint must be covered": ({"taints": [GPU, {"key": "b"}]}, {"tolerations": [GPU]}, "taint b:NoSchedule"),
    "namespaces unreported": ({}, {"namespace": "shop"}, None),
    "no namespace map": (COLLECTS, {"namespace": "shop"}, "no namespace information"),
    "the namespace is missing": (COLLECTS | {"namespaces": {"x": ""}}, {"namespace": "shop"}, "does not exist"),
    "the namespace is there": (COLLECTS | {"namespaces": {"shop": ""}}, {"namespace": "shop"}, None),
    "a cluster placement needs no namespace": (COLLECTS, {}, None),
}


@pytest.mark.parametrize("pick", [None, 1])
@pytest.mark.parametrize(("state", "policy", "refusal"), FILTERS.values(), ids=FILTERS.keys())
def test_filters(pick, state, policy, refusal):
    (decision,) = run(placement(pick, **policy), fleet_of(cluster("c", **state))).decisions
    assert decision.selected == (refusal is None)
    assert refusal is None or (refusal in decision.reason and decision.reason.startswith("ClusterUnschedulable, "))


def test_a_property_that_is_no_quantity_rules_out_its_own_cluster_alone():
    fleet = fleet_of(cluster("odd", properties={"n": "v1.34.0"}), cluster("fine", properties={"n": 3}))
    outcome = run(placement(2, require=[having("n", "Gt", "1")], prefer=[sorter(50, "n")]), fleet, explain=True)
    assert on(fleet) == ["fine"]
    assert outcome.verdicts[1].detail == "needs property n Gt 1, but it is not a quantity"


def test_the_reason_for_a_silent_cluster_does_not_change_with_time():
    fleet = fleet_of(cluster("c", age=999))
    assert schedule(placement(), fleet, NOW).decisions == schedule(placement(), fleet, NOW + 500).decisions


def sorter(weight, name="nodes", order="Descending"):
    return {"weight": weight, "preference": {"propertySorter": {"name": name, "sortOrder": order}}}


def sized_fleet(*more):
    sizes = {"c1": (2, "prod"), "c2": (4, "prod"), "c3": (10, "dev")}
    return fleet_of(*(cluster(c, {"env": env}, properties={"nodes": n}) for c, (n, env) in sizes.items()), *more)


PROD = {"weight": 40, "preference": labelled(env="prod")}
SCORES = {
    "descending rounds halves up": ([sorter(50)], [0, 13, 50]),
    "ascending": ([sorter(50, order="Ascending")], [50, 38, 0]),
    "negative halves round away from zero": ([sorter(-50)], [0, -13, -50]),
    "terms add up": ([sorter(50), PROD], [40, 53, 50]),
    "a property that nobody has": ([sorter(50, "other")], [0, 0, 0]),
}


@pytest.mark.parametrize(("prefer", "scores"), SCORES.values(), ids=SCORES.keys())
def test_affinity_scores(prefer, scores):
    outcome = run(placement(2, prefer=prefer), sized_fleet())
    assert [each.score.affinity for each in sorted(outcome.decisions)] == scores


def test_an_ineligible_cluster_still_stretches_the_sorters_range():
    fleet = sized_fleet(cluster("c4", age=999, properties={"nodes": 42}))
    outcome = run(placement(2, prefer=[sorter(50), PROD]), fleet)
    assert [(each.cluster, each.score.affinity) for each in outcome.decisions[:3]] == [
        ("c2", 43),
        ("c1", 40),
        ("c3", 10),
    ]


def test_a_full_tie_goes_to_the_greater_name_unless_the_placement_is_on_another():
    assert list(run(placement(1), sized_fleet()).selected) == ["c3"]
    assert list(run(placement(1), sized_fleet(binding("c1", snapshot=0))).selected) == ["c1"]
    assert list(run(placement(1), sized_fleet(binding("c1", "Unscheduled", snapshot=0))).selected) == ["c3"]


def test_undoing_a_policy_that_found_too_few_clusters_leaves_the_placement_where_it_runs():
    dropped = binding("c1", "Unscheduled", snapshot=0, previous_state="Bound")
    assert list(run(placement(1), sized_fleet(dropped)).selected) == ["c1"]
    assert list(run(placement(1), sized_fleet(replace(dropped, marked=True))).selected) == ["c3"]
    assert list(run(placement(1), sized_fleet(replace(dropped, snapshot="web-1"))).selected) == ["c3"]
    assert list(
        run(placement(1), sized_fleet(binding("c1", snapshot=0), replace(dropped, cluster="c2", name="b"))).selected
    ) == ["c1"]


def zoned(*more):
    return fleet_of(*(cluster(name, {"zone": name[0]}) for name in ("a1", "a2", "a3", "b1")), *more)


def test_hard_spread_stops_short():
    outcome = run(placement(4, **spread()), zoned())
    assert [(c, b.score.spread) for c, b in outcome.selected.items()] == [("b1", -1), ("a3", 1), ("a2", -1)]
    assert refusals(outcome) == {
        "a1": 'ClusterUnschedulable, violated doNotSchedule topology spread constraint "zone" (max skew 1)'
    }
    assert outcome.fulfilled is False


def test_soft_spread_goes_on_at_a_penalty_and_scales_down_from_there():
    fleet = zoned()
    assert run(placement(4, **spread(hard=False)), fleet).selected["a1"].score == Score(-1000, 0)
    run(placement(2, **spread(hard=False)), fleet)
    assert on(fleet) == ["a3", "b1"]


def test_scaling_down_does_not_break_the_spread():
    fleet = zoned(binding("a1", score=(1, 0)), binding("a2", score=(1, 0)), binding("b1", score=(-1, 0)))
    run(placement(2, **spread()), fleet)
    assert on(fleet) == ["a2", "b1"]


def test_spread_rounds_never_unschedule_a_binding_that_a_later_round_picks():
    fleet = zoned(binding("a3", snapshot=0), binding("b1", snapshot=0))
    outcome = run(placement(2, **spread()), fleet)
    assert sorted((new.cluster, new.state) for _, new in outcome.changes) == [("a3", "Bound"), ("b1", "Bound")]


@pytest.mark.parametrize(("profile", "clusters"), [("default", ["a3", "b1"]), ("pack", ["a1", "b1"])])
def test_only_a_placement_without_extensions_forgets_its_clusters_after_the_first_round(profile, clusters):
    fleet = zoned(binding("a1", snapshot=0), binding("b1", snapshot=0))
    run(placement(2, profile=profile, **spread()), fleet)
    assert on(fleet) == clusters
