"""Only a decision of the hub deletes an object from a member."""

import pytest

from fleet.api import kinds, names
from fleet.manifests.shipped import read, shipped
from fleet.member.works.views import HISTORY
from tests.faults.answers import refuse
from tests.faults.proxy import Proxy
from tests.harness import Refused, config_map, eventually, namespace, pick_fixed
from tests.harness.works import MEMBER, crd, widget


@pytest.fixture
def maps(works):
    space = works.namespace()
    return [config_map(each, space) for each in ("one", "two", "three")]


def test_a_work_that_is_deleted_by_hand_comes_back_and_nothing_is_rewritten(fleet, works):
    objects = namespace(fleet.app()), config_map("settings", fleet.name)
    placement = fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    before, (work,) = list(map(works.live, objects)), fleet.children("Work")
    fleet.hub.delete(work)
    eventually(lambda: fleet.hub.refresh(work)["metadata"]["uid"] != work["metadata"]["uid"])
    eventually(lambda: fleet.hub.refresh(work)["status"])
    assert list(map(works.live, objects)) == before

    fleet.hub.delete(placement)
    eventually(lambda: not works.live(objects[1]))


def test_a_decision_about_an_earlier_work_of_that_name_deletes_nothing(works, maps):
    work = works.applied(maps[0], work_set="x/1")
    before = works.live(maps[0])
    works.hub.patch(work, {"metadata": {"annotations": {names.REMOVAL_DECIDED: "from-the-backup"}}})
    works.delete(by_hand=True)
    assert works.live(maps[0]) == before


def test_a_namespace_stays_for_the_objects_of_a_work_that_was_deleted_by_hand(works):
    space, settings = namespace(works.name), config_map("settings", works.name)
    works.applied(space)
    works.applied(settings, suffix="b", work_set="x/1")
    works.delete("b", by_hand=True)
    works.delete()
    assert works.kept(space) == "HoldsWorkload"
    assert works.uid(settings)


@pytest.mark.controls_agent
def test_an_object_that_was_moving_to_a_work_that_is_deleted_by_hand_stays(works, maps, sandbox):
    one, moving, dropped = maps
    options = {"binding": "same", "whenToTakeOver": "Never"}
    works.applied(one, work_set="old/2", **options)
    works.applied(moving, dropped, suffix="b", work_set="old/2", **options)
    uid = works.uid(moving)
    sandbox.agent(MEMBER).kill()
    works.put(one, moving, work_set="new/1", **options)
    works.delete("b", wait=False)
    works.delete(wait=False, by_hand=True)
    sandbox.agent(MEMBER).start()
    eventually(lambda: not works.find() and not works.find("b"))
    works.applied(one, moving, work_set="new/1", **options)
    assert (works.uid(moving), works.live(dropped)) == (uid, None)


@pytest.mark.parametrize("by", ["uid", "lineage", "generation"])
@pytest.mark.controls_agent
def test_what_a_work_drops_across_a_break_stays_and_what_it_drops_later_goes(works, maps, sandbox, by):
    work = works.applied(*maps, work_set="x/1")
    uid, lineage = works.uid(maps[2]), "restored" if by == "lineage" else None
    sandbox.agent(MEMBER).kill()
    if by == "uid":
        works.hub.force_delete(work)
    elif by == "generation":  # As the member is left when the hub's etcd goes back in time.
        works.member.patch(
            works.applied_work(), {"metadata": {"annotations": {HISTORY: f"{work['metadata']['uid']}/9/"}}}
        )
    works.put(*maps[:2], work_set="y/1", lineage=lineage)
    sandbox.agent(MEMBER).start()
    works.wait("Applied")
    assert (works.uid(maps[2]), works.kept(maps[2])) == (uid, "HistoryBroken")
    works.applied(maps[0], work_set="z/1", lineage=lineage)
    assert not works.live(maps[1])


@pytest.mark.controls_agent
def test_an_object_carried_over_a_break_survives_a_restart_and_a_decided_deletion(works, maps, sandbox):
    works.applied(*maps[:2], work_set="x/1")
    works.applied(maps[0], work_set="incomplete/2", lineage="restored")
    assert works.owners(maps[1]) == ["a"]
    sandbox.agent(MEMBER).kill()
    works.delete(wait=False)
    sandbox.agent(MEMBER).start()
    eventually(lambda: not works.find())
    assert (works.live(maps[0]), works.kept(maps[1])) == (None, "HistoryBroken")


def test_a_work_that_makes_way_for_another_lineage_keeps_what_that_does_not_list(works, maps):
    one, moving, unselected = maps
    works.applied(one, work_set="old/2")
    works.applied(moving, unselected, suffix="b", work_set="old/2")
    uid = works.uid(moving)
    works.put(one, moving, work_set="new/1", lineage="other-flags")
    works.delete("b")
    works.wait("Applied")
    assert (works.uid(moving), works.owners(moving), works.kept(unselected)) == (uid, ["a"], "HistoryBroken")


@pytest.mark.controls_agent
def test_an_applied_work_from_before_the_history_is_unbroken_and_gains_its_protection(works, maps, sandbox):
    works.applied(*maps[:2], work_set="x/1")
    before = works.live(maps[0])
    sandbox.agent(MEMBER).kill()
    works.member.patch(works.applied_work(), {"metadata": {"annotations": {HISTORY: None}, "finalizers": None}})
    works.put(maps[0], work_set="y/1", lineage="first")
    sandbox.agent(MEMBER).start()
    works.wait("Applied")
    assert (works.live(maps[0]), works.live(maps[1])) == (before, None)
    assert "orphan" in works.applied_work()["metadata"]["finalizers"]


def wait_until_only_the_collector_is_needed(works):
    eventually(lambda: works.applied_work()["metadata"]["finalizers"] == ["orphan"])


@pytest.mark.parametrize("agent", ["up", "down"])
@pytest.mark.controls_agent
def test_deleting_an_applied_work_by_hand_deletes_nothing(works, maps, sandbox, agent):
    works.applied(maps[0], work_set="x/1", whenToTakeOver="Never")
    uid, applied = works.uid(maps[0]), works.applied_work()
    if agent == "down":
        wait_until_only_the_collector_is_needed(works)
        sandbox.agent(MEMBER).kill()
    for options in (
        {"propagationPolicy": "Background"},
        {"propagationPolicy": "Foreground"},
        {"orphanDependents": False},
    ):
        with pytest.raises(Refused, match="--cascade=orphan"):
            works.member.delete(applied, **options)
    works.member.delete(applied, propagationPolicy="Orphan")
    if agent == "down":
        eventually(lambda: not works.applied_work())
        sandbox.agent(MEMBER).start()
    eventually(lambda: (works.applied_work() or applied)["metadata"]["uid"] != applied["metadata"]["uid"])
    eventually(lambda: works.owners(maps[0]) == ["a"])
    works.wait_for_collector()
    assert works.uid(maps[0]) == uid


@pytest.mark.controls_agent
def test_an_object_is_taken_back_though_its_release_is_seen_before_its_owners_deletion(works, maps, sandbox):
    with Proxy(sandbox, MEMBER) as link:
        sandbox.start_agent(MEMBER, server=link.url)
        works.applied(maps[0], work_set="x/1", whenToTakeOver="Never")
        wait_until_only_the_collector_is_needed(works)
        applied = works.applied_work()
        eventually(lambda: link.stall_watches(lambda call: call.resource == "appliedworks"))
        works.member.delete(applied, propagationPolicy="Orphan")
        eventually(
            lambda: not works.applied_work() or works.applied_work()["metadata"]["uid"] != applied["metadata"]["uid"]
        )
        link.heal()
        eventually(lambda: works.owners(maps[0]) == ["a"])


@pytest.mark.controls_agent
def test_an_object_is_taken_back_though_the_first_try_fails(works, maps, sandbox):
    with Proxy(sandbox, MEMBER) as link:
        sandbox.start_agent(MEMBER, server=link.url)
        works.applied(*maps[:2], work_set="x/1", whenToTakeOver="Never")
        wait_until_only_the_collector_is_needed(works)
        link.inject(refuse(403), lambda call: call.is_write and call.path.endswith(f"{works.name}/configmaps/one"))
        works.member.delete(works.applied_work(), propagationPolicy="Orphan")
        works.entry("Applied", "FailedToTakeOver")
        link.heal()
        eventually(lambda: works.owners(maps[0]) == works.owners(maps[1]) == ["a"])


@pytest.mark.parametrize("drop", ["a deletion", "an edit"])
@pytest.mark.controls_agent
def test_what_the_hub_drops_while_it_has_no_owner_is_listed_as_kept(works, maps, sandbox, drop):
    works.applied(*maps[:2], work_set="x/1")
    wait_until_only_the_collector_is_needed(works)
    sandbox.agent(MEMBER).kill()
    works.member.delete(works.applied_work(), propagationPolicy="Orphan")
    eventually(lambda: not works.applied_work())
    works.delete(wait=False) if drop == "a deletion" else works.put(maps[1], work_set="y/1")
    sandbox.agent(MEMBER).start()
    assert eventually(lambda: works.kept(maps[0])) == "HistoryBroken"


@pytest.mark.parametrize("first", ["AppliedWork", "Work"])
@pytest.mark.controls_agent
def test_what_is_dropped_after_both_records_were_deleted_is_listed_as_kept(works, maps, sandbox, first):
    works.applied(*maps[:2], work_set="x/1")
    wait_until_only_the_collector_is_needed(works)
    uids = [works.uid(each) for each in maps[:2]]
    agent = sandbox.agent(MEMBER)
    agent.kill() if first == "AppliedWork" else works.delete(by_hand=True)
    works.member.delete(works.applied_work())
    eventually(lambda: not works.applied_work())
    if first == "AppliedWork":
        works.delete(by_hand=True, wait=False)
        agent.start()
        eventually(lambda: not works.find())

    works.applied(maps[1], work_set="y/1")
    assert eventually(lambda: works.kept(maps[0])) == "HistoryBroken"
    assert (works.kept(maps[1]), works.owners(maps[1])) == (None, ["a"])
    assert [works.uid(each) for each in maps[:2]] == uids


@pytest.mark.controls_agent
def test_a_removal_that_finds_an_object_released_lists_it_as_kept(works, maps, sandbox):
    """As when the AppliedWork is deleted by hand in the middle of it."""
    works.applied(*maps[:2], work_set="x/1")
    sandbox.agent(MEMBER).kill()
    works.member.patch(maps[0], {"metadata": {"ownerReferences": None}})
    works.delete(wait=False)
    sandbox.agent(MEMBER).start()
    eventually(lambda: not works.find())
    assert (works.kept(maps[0]), works.live(maps[1])) == ("HistoryBroken", None)


@pytest.mark.controls_agent
def test_objects_of_a_kind_that_the_collector_has_yet_to_discover_are_released_by_the_agent(works, sandbox):
    group = f"{works.name}.example"
    works.applied(crd(group), gadget := widget(group, works.namespace()), work_set="x/1")
    uid, applied = works.uid(gadget), works.applied_work()
    sandbox.agent(MEMBER).kill()
    works.member.delete(applied, propagationPolicy="Orphan")
    eventually(lambda: works.applied_work()["metadata"]["finalizers"] == [names.UNSEEN_FINALIZER])
    sandbox.agent(MEMBER).start()
    eventually(lambda: (works.applied_work() or applied)["metadata"]["uid"] != applied["metadata"]["uid"])
    eventually(lambda: works.owners(gadget) == ["a"])
    assert works.uid(gadget) == uid
    works.delete()


@pytest.mark.parametrize("occasion", ["a new Work", "a repair"])
@pytest.mark.controls_agent
def test_an_object_whose_creation_lands_after_its_applied_work_is_deleted_stays(works, maps, sandbox, occasion):
    works.applied(maps[0], work_set="x/1")
    if occasion == "a repair":
        wait_until_only_the_collector_is_needed(works)
        works.member.delete(maps[0])
    owners = eventually(lambda: works.live(maps[0]))["metadata"]["ownerReferences"]
    sandbox.agent(MEMBER).kill()
    works.member.delete(works.applied_work(), propagationPolicy="Orphan")
    eventually(lambda: works.owners(maps[0]) == [])
    late = works.member.create(maps[1] | {"metadata": maps[1]["metadata"] | {"ownerReferences": owners}})
    works.put(*maps[:2], work_set="y/1")
    works.wait_for_collector()
    sandbox.agent(MEMBER).start()
    eventually(lambda: works.owners(maps[0]) == ["a"])
    works.wait_for_collector()
    assert works.uid(maps[1]) == late["metadata"]["uid"]


@pytest.mark.parametrize("agent", ["up", "down"])
@pytest.mark.alone
def test_deleting_the_applied_work_crd_deletes_nothing(works, maps, sandbox, agent):
    works.applied(maps[0], work_set="x/1", whenToTakeOver="Never")
    uid, (definition,) = works.uid(maps[0]), read(shipped("member-manifests/appliedwork-crd.yaml"))
    if agent == "down":
        sandbox.agent(MEMBER).kill()
    for left_by_another_test in works.member.list("AppliedWork"):
        if names.UNSEEN_FINALIZER in left_by_another_test["metadata"].get("finalizers", ()):
            works.member.patch(left_by_another_test, {"metadata": {"finalizers": ["orphan"]}})

    def crd_is_gone():
        assert not works.live(definition), [each["metadata"] for each in works.member.list(kinds.APPLIED_WORK)]

    try:
        works.member.delete(definition, propagationPolicy="Background")
        eventually(crd_is_gone)
        assert works.owners(maps[0]) == []
    finally:
        works.member.scoped().apply(definition)
    eventually(lambda: works.member.list(kinds.APPLIED_WORK) == [] or agent == "up")
    if agent == "down":
        sandbox.agent(MEMBER).start()
    eventually(lambda: works.owners(maps[0]) == ["a"])
    works.wait_for_collector()
    assert works.uid(maps[0]) == uid
    works.delete()
    assert not works.live(maps[0])
