"""Objects that were abandoned stay, whatever was under way at the time and whatever comes after."""

import pytest

from fleet.api import names
from tests.harness import config_map, eventually, pick_fixed
from tests.harness.objects import envelope
from tests.harness.works import MEMBER


def abandon(works, suffix="a"):
    """As the hub does it."""
    works.hub.patch(works.find(suffix), {"metadata": {"annotations": {names.ABANDON: "true"}, "finalizers": None}})
    works.delete(suffix)


@pytest.mark.controls_agent
def test_an_object_that_was_leaving_its_envelope_stays(fleet, works):
    settings = config_map("settings", fleet.name)
    fleet.app(box := envelope("box", fleet.name, settings=settings))
    placement = fleet.place(pick_fixed(MEMBER), strategy={"deleteStrategy": {"propagationPolicy": "Abandon"}})
    fleet.wait_ready()
    uid = works.uid(settings)
    fleet.sandbox.agent(MEMBER).kill()
    fleet.hub.delete(box)
    eventually(lambda: any("deletionTimestamp" in work["metadata"] for work in fleet.children("Work")))
    fleet.hub.delete(placement)
    eventually(lambda: not fleet.children("Work"))
    fleet.sandbox.agent(MEMBER).start()
    works.applied()
    assert works.uid(settings) == uid


def test_the_objects_of_a_deleted_work_that_waited_for_its_siblings_stay(works):
    space = works.namespace()
    moving = config_map("moving", space)
    works.applied(work_set="old/2")
    works.applied(moving, suffix="b", work_set="old/2")
    uid = works.uid(moving)
    works.hub.force_delete(works.decide_removal("b"))
    abandon(works)
    eventually(lambda: not works.applied_work("b"))
    assert (works.uid(moving), works.owners(moving)) == (uid, [])


@pytest.mark.controls_agent
def test_they_stay_too_if_the_agent_finds_a_namesake_of_the_placement_when_it_returns(works, sandbox):
    moving = config_map("moving", works.namespace())
    works.applied(work_set="old/2", binding="first")
    works.applied(moving, suffix="b", work_set="old/2", binding="first")
    uid = works.uid(moving)
    works.delete("b")
    sandbox.agent(MEMBER).kill()
    abandon(works)
    works.put(work_set="new/1", binding="second")
    sandbox.agent(MEMBER).start()
    eventually(lambda: not works.applied_work("b"))
    assert (works.uid(moving), works.owners(moving)) == (uid, [])


@pytest.mark.parametrize("seen", ["never", "comparing"])
@pytest.mark.controls_agent
def test_deleting_a_later_work_of_the_same_name_removes_nothing(works, sandbox, seen):
    space = works.namespace()
    maps = [config_map(each, space) for each in ("one", "two")]
    works.applied(*maps, binding="first")
    uids = list(map(works.uid, maps))
    sandbox.agent(MEMBER).kill()
    abandon(works)
    works.put(maps[0], binding="second", type="ReportDiff", whenToTakeOver="Never")
    if seen == "never":
        works.delete(wait=False)
    sandbox.agent(MEMBER).start()
    if seen == "comparing":
        works.wait("DiffReported")
        works.delete(wait=False)
    eventually(lambda: not works.find())
    assert [(works.uid(each), works.owners(each)) for each in maps] == [(uid, []) for uid in uids]
