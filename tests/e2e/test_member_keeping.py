"""Data stays on a member when its placement goes."""

import pytest

from fleet.api import names
from tests.faults.answers import refuse
from tests.faults.proxy import Proxy
from tests.harness import config_map, deployment, eventually, namespace, pick_fixed
from tests.harness.builders import manifest
from tests.harness.objects import is_going
from tests.harness.works import MEMBER, claim, crd, owned_by, pending_claim, wait_bound, widget

KEEP, MAY_GO = {"annotations": {names.KEEP: "true"}}, {"annotations": {names.KEEP: "false"}}


def test_a_claim_that_fleet_never_placed_keeps_its_namespace_and_a_later_placement_takes_that_back(fleet, works):
    space, settings = namespace(fleet.app()), config_map("settings", fleet.name)
    placement = fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    data = wait_bound(works.member, works.member.create(claim("data", fleet.name)))
    uids = works.uid(space), works.uid(data)
    fleet.hub.delete(placement)
    eventually(lambda: not fleet.children("Work") and not fleet.hub.find(placement["kind"], fleet.name))
    works.wait_for_collector()
    assert (works.uid(space), works.uid(data), works.live(settings)) == (*uids, None)
    assert works.kept(space) == "HoldsData"
    assert works.live(space)["metadata"]["labels"][names.KEPT_FROM] == fleet.name

    fleet.place(pick_fixed(MEMBER), strategy={"applyStrategy": {"whenToTakeOver": "Never"}})
    fleet.wait_ready()
    assert (works.uid(space), works.kept(space)) == (uids[0], None)
    assert names.KEPT_REASON not in works.live(space)["metadata"]["annotations"]


@pytest.mark.parametrize("how", ["dropped", "deleted"])
def test_what_holds_data_stays_and_the_rest_goes(works, how):
    name = works.name
    disk = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    staying = {
        "HoldsData": namespace(name),
        "BoundClaim": claim("bound", name),
        "PersistentVolume": manifest("v1", "PersistentVolume", name, spec=disk),
        "KeepRequested": config_map("asked", name, **KEEP),
    }
    going = [pending_claim("pending", name), claim("allowed", name, **MAY_GO), config_map("plain", name)]
    works.applied(*staying.values(), *going, work_set="x/1")
    wait_bound(works.member, staying["BoundClaim"])
    wait_bound(works.member, going[1])
    uids = list(map(works.uid, staying.values()))
    works.delete() if how == "deleted" else works.applied(work_set="y/1")
    works.wait_for_collector()
    assert [works.kept(each) for each in staying.values()] == list(staying)
    assert list(map(works.uid, staying.values())) == uids
    assert all(is_going(works.live(each)) for each in going)


def test_a_namespace_stays_for_a_strangers_workload_and_not_for_the_pods_of_its_own(works):
    own, shared, allowing = (f"{works.name}-{each}" for each in ("own", "shared", "allowing"))
    works.put(namespace(own), namespace(shared), namespace(allowing, **MAY_GO), deployment("web", own))
    works.wait("Available")
    for space in (shared, allowing):
        works.member.create(deployment("theirs", space, replicas=0))
    wait_bound(works.member, works.member.create(claim("data", allowing)))
    works.applied()
    eventually(lambda: works.kept(namespace(shared)) == "HoldsWorkload")
    eventually(lambda: is_going(works.live(namespace(own))) and is_going(works.live(namespace(allowing))))


def test_a_crd_stays_for_an_instance_that_fleet_did_not_place(works):
    space, used, unused = works.namespace(), f"used.{works.name}.example", f"unused.{works.name}.example"
    works.applied(crd(used), crd(unused), widget(used, space), widget(unused, space))
    theirs = works.member.create(manifest(f"{used}/v1", "Widget", "theirs", space))
    works.applied()
    eventually(lambda: not works.live(crd(unused)))
    assert (works.kept(crd(used)), works.live(widget(used, space))) == ("HasInstances", None)
    assert works.live(theirs) == theirs
    works.member.delete(crd(used))


def test_deleting_a_report_diff_placement_leaves_what_it_only_compared(fleet, works):
    space, settings = namespace(works.namespace()), works.member.create(config_map("settings", fleet.name))
    fleet.app()
    placement = fleet.place(pick_fixed(MEMBER), strategy={"applyStrategy": {"type": "ReportDiff"}})
    eventually(lambda: works.owners(settings) and works.owners(space))
    fleet.hub.delete(placement)
    eventually(lambda: not fleet.children("Work"))
    works.wait_for_collector()
    assert (works.kept(space), works.kept(settings)) == ("OnlyCompared", "OnlyCompared")
    assert works.uid(settings) == settings["metadata"]["uid"]


def test_another_placement_takes_a_kept_object_by_its_own_rules(works):
    data = claim("data", works.namespace())
    works.applied(data)
    uid = wait_bound(works.member, data)["metadata"]["uid"]
    works.delete()
    works.put(data, suffix="b", whenToTakeOver="Never")
    works.entry("Applied", "NotTakenOver", suffix="b")
    works.applied(data, suffix="b", whenToTakeOver="IfNoDiff")
    assert (works.uid(data), works.kept(data), works.owners(data)) == (uid, None, ["b"])


def test_the_claims_of_a_stateful_set_outlive_it(works):
    space = works.namespace()
    database = deployment("db", space) | {"kind": "StatefulSet"}
    database["spec"] |= {
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim("", "")["spec"]}],
    }
    works.applied(database)
    data = claim("data-db-0", space)
    eventually(lambda: works.live(data) and works.owners(data) == ["db"])
    uid = wait_bound(works.member, data)["metadata"]["uid"]
    works.delete()
    works.wait_for_collector()
    assert (works.live(database), works.uid(data), works.kept(data)) == (None, uid, "BoundClaim")


def test_a_claim_outlives_the_owner_of_its_owner_and_an_applied_work_that_never_listed_it(works):
    space = works.namespace()
    works.applied(root := config_map("root", space), placed := claim("placed", space))
    middle = works.member.create(owned_by(works.live(root), config_map("middle", space)))
    indirect = wait_bound(works.member, works.member.create(owned_by(middle, claim("indirect", space))))
    copy = claim("copy", space)
    copy["metadata"]["ownerReferences"] = works.live(placed)["metadata"]["ownerReferences"]
    wait_bound(works.member, works.member.create(copy))
    works.delete()
    eventually(lambda: not works.live(middle))
    works.wait_for_collector()
    assert (works.kept(indirect), works.kept(copy)) == ("BoundClaim", "BoundClaim")


@pytest.mark.controls_agent
def test_a_list_that_fails_is_not_taken_for_an_empty_namespace(works, sandbox):
    works.applied(space := namespace(works.name))
    works.member.create(manifest("v1", "Secret", "theirs", works.name, **KEEP))
    with Proxy(sandbox, MEMBER) as link:
        sandbox.start_agent(MEMBER, server=link.url)
        rule = link.inject(refuse(403), lambda call: call.path == f"/api/v1/namespaces/{works.name}/secrets")
        works.delete(wait=False)
        eventually(lambda: len(rule.hits) >= 3)
        assert works.uid(space)
        assert "deletionTimestamp" not in works.applied_work()["metadata"]
        link.remove(rule)
        eventually(lambda: not works.find())
    assert works.kept(space) == "HoldsData"
