"""Left-overs, deletion, and objects that pass from one Work to another."""

import pytest

from fleet.api import names
from tests.faults import answers
from tests.faults.proxy import Proxy
from tests.harness import config_map, consistently, deployment, eventually, namespace, states
from tests.harness.builders import manifest
from tests.harness.objects import is_going
from tests.harness.works import MEMBER, crd, widget


@pytest.fixture
def maps(works):
    space = works.namespace()
    return [config_map(each, space) for each in ("one", "two", "three")]


def test_a_dropped_object_is_removed_whatever_its_last_result(works, maps):
    one, two, three = maps
    works.applied(one, two, three, whenToApply="IfNotDrifted")
    works.member.patch(one, {"data": {"key": "drifted"}})
    works.entry("Applied", "FoundDrifts")
    works.applied(two, three, whenToApply="IfNotDrifted")
    assert not works.live(one)

    works.put(three, type="ReportDiff")
    works.wait("DiffReported")
    assert works.live(two)
    works.applied(three)
    assert not works.live(two)


@pytest.mark.controls_agent
def test_an_object_is_not_forgotten_while_discovery_leaves_its_kind_out(works, maps, sandbox):
    group = f"{works.name}.example.com"
    gadget = widget(group, works.name)
    works.applied(crd(group), gadget)
    with Proxy(sandbox, MEMBER) as link:
        rule = link.inject(answers.undiscovered(group), lambda call: call.path == "/apis")
        sandbox.start_agent(MEMBER, server=link.url)
        works.applied(crd(group), maps[0])
        assert works.live(gadget)
        link.remove(rule)
        eventually(lambda: not works.live(gadget))


def test_a_copy_that_someone_made_with_our_owner_reference_is_no_left_over(works, maps):
    works.applied(*maps[:2])
    copy = works.live(maps[0])
    copy = works.member.create(copy | {"metadata": copy["metadata"] | {"name": "copy", "resourceVersion": ""}})
    works.applied(maps[0])
    assert works.live(copy) == copy


@pytest.mark.parametrize("surviving", ["our record", "KubeFleet's record"])
@pytest.mark.controls_agent
def test_an_object_is_not_forgotten_by_an_agent_that_died_before_reporting_it(works, maps, sandbox, surviving):
    work = works.applied(*maps[:2])
    eventually(lambda: works.applied_work()["status"])
    sandbox.agent(MEMBER).kill()
    works.member.patch_status(works.applied_work(), None)
    if surviving == "our record":
        works.hub.patch_status(work, {"manifestConditions": None})
    else:
        works.member.patch(works.applied_work(), {"metadata": {"annotations": None}})
    works.put(maps[0])
    sandbox.agent(MEMBER).start()
    works.wait("Applied")
    assert not works.live(maps[1])


def test_editing_one_object_reads_and_writes_that_object_alone(works):
    space = works.namespace()
    template = deployment("web", space)["spec"]["template"]
    templates = [manifest("v1", "PodTemplate", f"t{index}", space, template=template) for index in range(30)]
    works.applied(*templates)
    before = works.member.requests()
    templates[7]["metadata"]["labels"] = {"edited": "yes"}
    works.applied(*templates)
    requests = works.member.requests() - before
    assert [requests[verb, "podtemplates"] for verb in ("GET", "PATCH", "APPLY", "POST")] == [1, 1, 0, 0]


def test_a_work_stays_until_an_object_with_a_finalizer_is_gone(works, maps):
    works.applied(*maps[:2])
    works.member.patch(maps[0], {"metadata": {"finalizers": ["example.com/hold"]}})
    works.delete(wait=False)
    eventually(lambda: works.applied_work()["metadata"]["deletionTimestamp"])
    assert not works.live(maps[1])
    consistently(lambda: works.find() and works.applied_work(), 0.5)

    works.member.patch(maps[0], {"metadata": {"finalizers": None}})
    eventually(lambda: not works.find())
    assert not works.applied_work()


@pytest.mark.controls_agent
def test_a_work_that_vanishes_without_its_finalizer_leaves_its_objects_to_its_successor(works, maps, sandbox):
    work = works.applied(maps[0])
    before = works.live(maps[0])
    sandbox.agent(MEMBER).stop()
    works.hub.force_delete(work)
    sandbox.agent(MEMBER).start()
    works.applied(maps[1], suffix="b")
    works.applied(maps[0], whenToTakeOver="Never")
    assert works.live(maps[0]) == before


def test_abandoned_objects_are_no_left_overs_of_a_later_work_of_the_same_name(works, maps):
    work = works.applied(*maps[:2])
    uids = [works.uid(each) for each in maps[:2]]
    works.hub.patch(work, {"metadata": {"annotations": {names.ABANDON: "true"}, "finalizers": None}})
    works.delete()
    works.applied(maps[0])
    assert [works.uid(each) for each in maps[:2]] == uids
    assert [works.owners(each) for each in maps[:2]] == [["a"], []]


@pytest.mark.parametrize("first", ["loser", "gainer"])
def test_an_object_moves_between_siblings_without_a_deletion_or_a_failure(works, maps, first):
    one, two, moving = maps
    strategy = {"whenToTakeOver": "Never"}
    works.applied(one, moving, work_set="old/2", **strategy)
    works.applied(two, suffix="b", work_set="old/2", **strategy)
    uid = works.uid(moving)
    extra = config_map("extra", works.name)
    steps = [("a", [one]), ("b", [two, moving])][:: 1 if first == "loser" else -1]
    with works.hub.watch("Work", works.hub_namespace, labels={names.PARENT_PLACEMENT: works.name}) as events:
        works.put(*steps[0][1], extra, suffix=steps[0][0], work_set="new/2", **strategy)
        eventually(lambda: works.live(extra))
        works.applied(*steps[1][1], suffix=steps[1][0], work_set="new/2", **strategy)
        works.wait("Applied", suffix=steps[0][0])
    eventually(lambda: works.owners(moving) == ["b"])
    assert works.uid(moving) == uid
    assert {states(work)["Applied"] for _, work in events} == {"True/AllManifestsApplied"}


def test_a_left_over_waits_for_the_whole_set_which_metadata_alone_can_complete(works, maps):
    one, two, dropped = maps
    works.applied(one, dropped, work_set="old/2")
    works.applied(two, suffix="b", work_set="old/2")
    works.applied(one, work_set="new/2")
    assert works.live(dropped)
    works.put(two, suffix="b", work_set="new/2")
    eventually(lambda: not works.live(dropped))


def test_a_deleted_sibling_waits_for_the_set_and_is_finished_even_if_it_vanishes(works, maps):
    one, moving, dropped = maps
    works.applied(one, work_set="old/2")
    works.applied(moving, dropped, suffix="b", work_set="old/2")
    uid = works.uid(moving)
    works.hub.force_delete(works.decide_removal("b"))
    consistently(lambda: works.live(dropped), 0.5)

    works.applied(one, moving, work_set="new/1")
    eventually(lambda: not works.applied_work("b"))
    assert (works.uid(moving), works.owners(moving), works.live(dropped)) == (uid, ["a"], None)


def test_a_sibling_deleted_by_hand_frees_its_name_and_keeps_its_objects(works, maps):
    works.applied(maps[0], work_set="same/2")
    works.applied(maps[1], suffix="b", work_set="same/2")
    before = works.live(maps[1])
    works.delete("b", by_hand=True)
    works.applied(maps[1], suffix="b", work_set="same/2")
    assert works.live(maps[1]) == before


def test_two_placements_do_not_fight_over_an_object_and_it_stays_until_both_let_go(works, maps):
    shared = maps[0]
    works.applied(shared)
    before = works.live(shared)
    works.put(shared | {"data": {"key": "second"}}, suffix="b", allowCoOwnership=True)
    works.entry("Applied", "FailedToTakeOver", suffix="b")
    assert works.live(shared) == before

    works.delete()
    works.wait("Applied", suffix="b")
    assert (works.uid(shared), works.live(shared)["data"]) == (before["metadata"]["uid"], {"key": "second"})
    works.delete("b")
    assert not works.live(shared)


def test_a_namespace_or_a_crd_is_not_deleted_from_under_another_work(works, name):
    group = f"{name}.example"
    containers, content = [namespace(name), crd(group)], widget(group, name)
    works.applied(*containers)
    works.applied(content, suffix="b")
    uids = [works.uid(each) for each in (*containers, content)]
    works.delete()
    assert [works.uid(each) for each in (*containers, content)] == uids

    works.applied(suffix="b")
    eventually(lambda: not works.live(containers[1]))
    eventually(lambda: is_going(works.live(containers[0])))


@pytest.mark.alone
def test_deleting_the_members_namespace_on_the_hub_removes_nothing_from_the_member(works, maps, sandbox):
    works.applied(maps[0])
    before = works.live(maps[0])
    old = works.hub.get("Namespace", works.hub_namespace)
    # With the hub paused, nothing takes the finalizer off, and the Work goes while the cluster still looks joined.
    sandbox.hub_process.pause()
    works.hub.delete(old)
    works.delete(wait=False)
    consistently(lambda: works.live(maps[0]) == before)

    sandbox.hub_process.resume()
    eventually(lambda: works.hub.refresh(old)["metadata"]["uid"] != old["metadata"]["uid"], timeout=60)
    works.applied(maps[1], suffix="b")
    assert works.live(maps[0]) == before
