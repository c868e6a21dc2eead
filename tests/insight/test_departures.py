import pytest

from fleet.api.meta import Key
from fleet.insight.departures import Step, departures
from tests.harness.builders import pick_all, pick_fixed, pick_n
from tests.insight.builders import NOW, WEB, binding, member, picture_of, placed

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
