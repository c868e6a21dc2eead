import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.insight.departures import Step, departures, left_behind
from tests.harness.builders import pick_all, pick_fixed, pick_n
from tests.insight.builders import NOW, WEB, binding, member, placed, state_with, stored

TENANT = Key("web", "tenant")
CASES = {
    "the hub is asked": (WEB, pick_n(1), {}, Step.ASKED),
    "for a ResourcePlacement too": (TENANT, pick_all(), {}, Step.ASKED),
    "one that is going is waited for": (WEB, pick_n(1), {"deleting": True}, Step.GOING),
    "PickFixed stays": (WEB, pick_fixed("a"), {}, Step.STAYS),
    "PickFixed in a namespace stays": (TENANT, pick_fixed("a"), {}, Step.STAYS),
    "PickFixed that has been edited leaves": (WEB, pick_fixed("b"), {}, Step.ASKED),
    "one that would come back stays": (WEB, pick_all(tolerations=[{"operator": "Exists"}]), {}, Step.STAYS),
}


@pytest.mark.parametrize(("key", "policy", "fields", "step"), CASES.values(), ids=CASES.keys())
def test_step(key, policy, fields, step):
    fleet = state_with(placed(policy, key=key), binding("a", key=key, **fields), binding("b", key=key))
    assert [each.step for each in departures(fleet, "a", NOW)] == [step]


def test_a_hold_in_the_status_is_passed_on_for_its_own_clusters():
    placement, *snapshots = placed()
    hold = {"action": "Remove", "cause": "Drain", "reason": "LastCopy", "message": "it is the last", "clusters": ["a"]}
    placement["status"] |= {"observedGeneration": 1, "holds": [hold]}
    fleet = state_with(placement, snapshots, binding("a"), binding("b"))
    assert departures(fleet, "a", NOW) == [(WEB, Step.HELD, "LastCopy: it is the last")]
    assert departures(fleet, "b", NOW) == [(WEB, Step.ASKED, "")]


@pytest.mark.parametrize(
    ("tenant", "policy", "step"),
    [
        (TENANT, pick_all(), Step.ASKED),
        (TENANT, pick_fixed("a"), Step.STAYS),
        (Key("else", "t"), pick_fixed("a"), Step.ASKED),
    ],
)
def test_a_namespace_stays_under_a_placement_that_lives_in_it_and_stays(tenant, policy, step):
    fleet = state_with(placed(), binding("a"), placed(policy, key=tenant), binding("a", key=tenant))
    assert {each.placement: each.step for each in departures(fleet, "a", NOW)}[WEB] == step


def test_a_silent_agent_is_named_as_the_reason_why_a_cluster_does_not_empty():
    fleet = state_with(member("a", age=200), placed(), binding("a", deleting=True))
    assert "agent is silent" in departures(fleet, "a", NOW)[0].why


def work(*, deleting):
    labels = {names.PARENT_PLACEMENT: "web", names.PARENT_BINDING: "web-a"}
    made = kinds.WORK.new(Key(names.member_namespace("a"), "web-work"), metadata={"labels": labels})
    return stored(made, finalizers=[names.WORK_FINALIZER], deletionTimestamp=format_time(NOW) if deleting else None)


LEFT_BEHIND = {
    "a Work that the agent has yet to let go": ([work(deleting=True)], [], [WEB]),
    "a Work whose deletion has yet to show": ([work(deleting=False)], [WEB], [WEB]),
    "not an orphan that nobody has deleted": ([work(deleting=False)], [], []),
    "not while the binding speaks for it": ([work(deleting=True), binding("a")], [WEB], []),
    "nothing once the Work is gone": ([], [WEB], []),
}


@pytest.mark.parametrize(("objects", "seen", "placements"), LEFT_BEHIND.values(), ids=LEFT_BEHIND.keys())
def test_what_outlasts_its_binding(objects, seen, placements):
    assert list(left_behind(state_with(member("a"), placed(), objects), "a", NOW, seen)) == placements
