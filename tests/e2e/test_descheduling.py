"""Moves on a live hub, between simulated clusters. The real members run too, or their silence would apply the brake."""

from collections import Counter

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.scheduler.annotations import REPLACE
from tests.harness import assert_condition, builders, consistently, eventually, pick_all, pick_n
from tests.harness.admission import ACCEPTED, assert_verdict, cases, new
from tests.harness.descheduling import deschedule, event_reasons, metric, moves, wait_moves
from tests.harness.holds import revisions, wait_held
from tests.harness.scheduling import clusters_of, create, job, uids, wait_on, wait_unplaced

TAINT = {"key": "retiring", "effect": "NoSchedule"}
ROUNDS = "fleet_descheduler_round_seconds_count"


@pytest.mark.controls_hub
@pytest.mark.long
def test_a_lowered_limit_moves_nothing_until_a_policy_asks_and_then_exactly_one_member(fleet):
    fleet.app()
    for suffix in "abc":
        fleet.simulate(suffix, answer_works=True)
    group = create(fleet, kinds.GROUP, "db", limits=[{"max": 3}])
    members = [job(fleet, f"m{n}", groups=[f"{fleet.name}-db"]) for n in range(5)]

    def census():
        return Counter(cluster for each in members for cluster in clusters_of(fleet, each))

    for member in members:
        fleet.wait_ready(member)
    rounds = metric(fleet.sandbox, ROUNDS)
    fleet.hub.patch(group, {"spec": {"limits": [{"max": 2}]}})
    eventually(lambda: assert_condition(fleet.hub.refresh(group), "Violated", message="has 3 members"))
    assert census() == {"c": 3, "b": 2}
    assert metric(fleet.sandbox, ROUNDS) == rounds, "Without a policy the descheduler must not run"

    policy = deschedule(fleet, members, "GroupViolated", dryRun=True)
    (proposed,) = wait_moves(fleet, policy, "Proposed")
    assert (proposed["from"], proposed["to"]) == (f"{fleet.name}-c", f"{fleet.name}-a")
    assert census() == {"c": 3, "b": 2}

    counted = {"name": "fleet_descheduler_moves_total", "trigger": "GroupViolated", "stage": "completed"}
    before = metric(fleet.sandbox, **counted)
    fleet.hub.patch(policy, {"spec": {"dryRun": False}})
    (made,) = wait_moves(fleet, policy, "Completed")
    assert [made[each] for each in ("placement", "to")] == [proposed[each] for each in ("placement", "to")]
    eventually(lambda: event_reasons(fleet, made["placement"]) == ["MoveCompleted", "MoveStarted"])
    eventually(lambda: assert_condition(fleet.hub.refresh(group), "Violated", "False"))
    assert metric(fleet.sandbox, **counted) == before + 1
    fleet.wait_ready(made["placement"])

    settled = fleet.hub.refresh(policy)
    fleet.sandbox.hub_process.restart()
    eventually(lambda: metric(fleet.sandbox, ROUNDS))
    consistently(lambda: fleet.hub.refresh(policy) == settled, 0.5)
    assert census() == {"c": 2, "b": 2, "a": 1}


@pytest.mark.controls_hub
def test_the_old_copy_stays_without_a_destination_and_for_good_if_its_replacement_never_comes_up(fleet):
    fleet.app()
    a = fleet.simulate("a", answer_works=True)
    fleet.wait_ready(web := job(fleet, "web"))
    original = uids(fleet.bindings(web))
    policy = deschedule(fleet, [web], "TaintNotTolerated", progressDeadlineSeconds=1)
    a.taint(TAINT)
    wait_moves(fleet, policy, "Blocked", message="no destination")
    assert REPLACE not in fleet.bindings(web)[a.name]["metadata"].get("annotations", {})

    b = fleet.simulate("b")
    b.answer(*eventually(b.works), available=False)
    fleet.sandbox.hub_process.kill()
    fleet.sandbox.hub_process.start()
    (stalled,) = wait_moves(fleet, policy, "Stalled", message="the old copy stays")
    assert stalled["to"] == b.name
    assert fleet.bindings(web)[a.name]["spec"]["state"] == "Bound"

    fleet.hub.delete(policy)
    assert uids(wait_on(fleet, "a", name=web)) == original
    eventually(lambda: "MoveCancelled" in event_reasons(fleet, web))


@pytest.mark.controls_hub
def test_the_budget_holds_the_old_copy_until_it_is_raised(fleet):
    fleet.app()
    a, b = (fleet.simulate(suffix, answer_works=True) for suffix in "ab")
    fleet.wait_ready(web := job(fleet, "web"))
    budget = fleet.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", web), spec={"minAvailable": 2}))
    policy = deschedule(fleet, [web], "TaintNotTolerated")
    b.taint(TAINT)
    wait_moves(fleet, policy, "Stalled", message="disruption budget")
    wait_held(fleet, "DisruptionBudget", b, name=web)
    assert revisions(a, b) == [0, 0]
    fleet.hub.patch(budget, {"spec": {"minAvailable": 1}})
    eventually(lambda: revisions(a, b) == [0, None])


@pytest.mark.controls_hub
def test_pick_all_leaves_clusters_within_its_budget_and_a_rate_limit_that_outlives_the_hub(fleet):
    fleet.app()
    clusters = [fleet.simulate(suffix, {"env": "prod"}, answer_works=True) for suffix in "abc"]
    fleet.place(pick_all(fleet.simulated_labels | {"env": "prod"}))
    fleet.wait_ready()
    budget = fleet.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", fleet.name), spec={"minAvailable": 3}))
    policy = deschedule(fleet, [fleet.name], "AffinityViolated", maxMovesPerMinute=1)
    for cluster in clusters[:2]:
        cluster.label({"env": "dev"})
    wait_moves(fleet, policy, "Blocked", "Blocked", message="disruption budget")

    fleet.hub.delete(budget)
    wait_moves(fleet, policy, "Pending", "Completed", message="maxMovesPerMinute is 1")
    fleet.sandbox.hub_process.restart()
    eventually(lambda: metric(fleet.sandbox, ROUNDS))
    assert [each["phase"] for each in moves(fleet, policy)] == ["Pending", "Completed"]
    assert len(clusters_of(fleet)) == 2
    fleet.hub.patch(policy, {"spec": {"maxMovesPerMinute": 2}})
    wait_on(fleet, "c")


@pytest.mark.controls_hub
def test_a_namespaced_placement_is_spread_again_when_a_cluster_changes_its_zone(fleet):
    fleet.app()
    zones = {"a": "x", "b": "y", "c": "x", "d": "y"}
    clusters = {suffix: fleet.simulate(suffix, {"zone": zone}, answer_works=True) for suffix, zone in zones.items()}
    wanted = pick_n(2, fleet.simulated_labels, topologySpreadConstraints=[{"topologyKey": "zone", "maxSkew": 1}])
    placement = fleet.place(wanted, namespace=fleet.name, selectors=[builders.selector("ConfigMap", "settings")])
    fleet.wait_ready(namespace=fleet.name)
    policy = deschedule(fleet, [placement], "SpreadViolated")
    clusters["d"].label({"zone": "x"})
    (move,) = wait_moves(fleet, policy, "Completed")
    assert (move["namespace"], move["to"]) == (fleet.name, clusters["b"].name)


def test_groups_that_contradict_each_other_leave_the_placement_waiting_with_both_named(hub_only):
    hub_only.app()
    for suffix in "ab":
        hub_only.simulate(suffix, answer_works=True)
    create(hub_only, kinds.GROUP, "apart", limits=[{"max": 1}])
    create(hub_only, kinds.GROUP, "close", colocate={})
    groups = [f"{hub_only.name}-apart", f"{hub_only.name}-close"]
    hub_only.wait_ready(job(hub_only, "first", groups=groups))
    wait_unplaced(hub_only, job(hub_only, "second", groups=groups), ", ".join(groups))


def requiring(**requirement):
    return {"placementSelector": {"matchExpressions": [{"key": "tier"} | requirement]}}


@cases(
    ("spec", "expected"),
    {
        "the least": ({}, ACCEPTED),
        "a full selector": (requiring(key="example.com/tier", operator="In", values=["web"]), ACCEPTED),
        "an unknown trigger": ({"triggers": ["TooExpensive"]}, 'Unsupported value: "TooExpensive"'),
        "no trigger": ({"triggers": []}, "spec.triggers"),
        "no selector": ({"placementSelector": None}, "spec.placementSelector: Required"),
        "an unknown operator": (requiring(operator="Like"), 'Unsupported value: "Like"'),
        "In without values": (requiring(operator="In"), "need values"),
        "Exists with values": (requiring(operator="Exists", values=["web"]), "take none"),
        "a bad key": (requiring(key="a b", operator="Exists"), "must be a label key"),
        "a bad key of matchLabels": ({"placementSelector": {"matchLabels": {"a b": "c"}}}, "must be a label key"),
        "a bad value": ({"placementSelector": {"matchLabels": {"a": "b c"}}}, "must be a label value"),
        "no moves a minute": ({"maxMovesPerMinute": 0}, "greater than or equal to 1"),
        "a negative toleration": ({"tolerationSeconds": -1}, "greater than or equal to 0"),
    },
)
def test_admission_of_policies(hub, spec, expected):
    spec = {"placementSelector": {}, "triggers": ["ClusterUnreachable"]} | spec
    assert_verdict(expected, hub.create, new(kinds.DESCHEDULING_POLICY, "moves", spec=spec))


def test_a_group_limit_below_one_is_refused(hub):
    assert_verdict("greater than or equal to 1", hub.create, new(kinds.GROUP, "db", spec={"limits": [{"max": 0}]}))
