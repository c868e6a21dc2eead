import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.insight.departures import Step, departures, left_behind
from tests.harness.builders import pick_all, pick_fixed, pick_n
from tests.insight.builders import NOW, WEB, binding, member, picture_of, placed, stored

TENANT = Key("web", "tenant")
CASES = {
    "a placement is evicted": (WEB, pick_n(1), {}, Step.EVICT),
    "so is a copy that is no longer chosen but still runs": (WEB, pick_n(1), {"state": "Unscheduled"}, Step.EVICT),
    "one that is going is waited for": (WEB, pick_n(1), {"deleting": True}, Step.AWAIT),
    "one never rolled out is deleted": (WEB, pick_n(1), {"state": "Scheduled", "revision": None}, Step.DELETE),
    "a ResourcePlacement's is deleted": (TENANT, pick_all(), {}, Step.DELETE),
    "PickFixed stays": (WEB, pick_fixed("a"), {}, Step.STAY),
    "PickFixed in a namespace stays": (TENANT, pick_fixed("a"), {}, Step.STAY),
    "PickFixed that has been edited is waited for": (WEB, pick_fixed("b"), {}, Step.AWAIT),
    "one that would come back stays": (WEB, pick_all(tolerations=[{"operator": "Exists"}]), {}, Step.STAY),
}


@pytest.mark.parametrize(("key", "policy", "fields", "step"), CASES.values(), ids=CASES.keys())
def test_step(key, policy, fields, step):
    picture = picture_of(placed(policy, key=key), binding("a", key=key, **fields), binding("b", key=key))
    assert [each.step for each in departures(picture, "a", NOW)] == [step]


@pytest.mark.parametrize(
    ("tenant", "policy", "step"),
    [(TENANT, pick_all(), Step.AWAIT), (TENANT, pick_fixed("a"), Step.STAY), (Key("else", "t"), None, Step.EVICT)],
)
def test_a_namespace_is_not_taken_from_under_a_placement_that_lives_in_it(tenant, policy, step):
    picture = picture_of(placed(), binding("a"), placed(policy, key=tenant), binding("a", key=tenant))
    assert {each.binding.placement: each.step for each in departures(picture, "a", NOW)}[WEB] == step


def test_a_silent_agent_is_named_as_the_reason_why_a_cluster_does_not_empty():
    picture = picture_of(member("a", age=200), placed(), binding("a", deleting=True))
    assert "agent is silent" in departures(picture, "a", NOW)[0].why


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
    assert list(left_behind(picture_of(member("a"), placed(), objects), "a", NOW, seen)) == placements
