"""Accidents on the hub that are no decision to delete, and statuses that must not claim too much."""

import random
import time

import pytest
import yaml

from fleet.api import kinds, names
from fleet.api.times import parse_time
from fleet.manifests.shipped import shipped
from tests.faults import answers, backup
from tests.faults.proxy import Proxy
from tests.harness import config_map, eventually, pick_all, pick_fixed, pick_n
from tests.harness.builders import manifest, placement, selector
from tests.harness.in_process import against
from tests.harness.objects import envelope, is_going, rolling

CRP, BINDING = kinds.CLUSTER_SCOPED.placement, kinds.CLUSTER_SCOPED.binding
PROD = {"env": "prod"}


def uids(fleet, *objects):
    """Of the test's namespace and these objects in it, on each member that has them and is not deleting them."""
    wanted = [
        ("Namespace", fleet.name, ""),
        *((kind, name, fleet.name) for kind, name in objects or [("ConfigMap", "settings")]),
    ]
    found = {(member, *each): kube.find(*each) for member, kube in fleet.members.items() for each in wanted}
    return {
        key: obj["metadata"]["uid"] for key, obj in found.items() if obj and "deletionTimestamp" not in obj["metadata"]
    }


def edit_and_wait(fleet, name=None):
    """Whatever an accident had set off has happened by the time that a later edit has arrived."""
    value = f"edit-{random.random()}"
    fleet.hub.apply(config_map("settings", fleet.name, {"key": value}))
    for member in eventually(lambda: fleet.bindings(name)):
        eventually(lambda m=member: fleet.members[m].get("ConfigMap", "settings", fleet.name)["data"]["key"] == value)
    fleet.wait_ready(name)


def install_crd(hub, kind):
    eventually(lambda: hub.scoped().create(yaml.safe_load(shipped(f"apis/crds/{kind}.yaml").read_text())))


@pytest.fixture
def earlier_placements_gone(fleet, hub):
    """One that is still being deleted when its CRD is would leave its workload to the later tests."""
    eventually(lambda: not any(map(is_going, hub.list(CRP))))


@pytest.mark.alone
@pytest.mark.usefixtures("earlier_placements_gone")
def test_deleting_fleets_crds_deletes_nothing(fleet, hub, name):
    wrapped = config_map("wrapped", name)
    fleet.app(config_map("settings", name), box := envelope("box", name, wrapped=wrapped))
    fleet.place(pick_all(PROD))
    fleet.wait_ready()
    before = uids(fleet, *(objects := [("ConfigMap", "settings"), ("ConfigMap", "wrapped")]))
    for together in ((kinds.WORK, BINDING), (CRP, kinds.NAMESPACED.envelope)):
        for kind in together:
            hub.delete((kinds.CRD, str(kind)))
        try:
            eventually(lambda together=together: not any(hub.find(kinds.CRD, str(kind)) for kind in together))
        finally:
            for kind in together:
                install_crd(hub, kind)
        if CRP in together:
            eventually(lambda: fleet.place(pick_all(PROD)))
        edit_and_wait(fleet)
        assert uids(fleet, *objects) == before, together
    hub.create(box)


def test_deleting_bindings_and_works_by_hand_deletes_nothing(fleet, hub):
    fleet.app()
    fleet.place(pick_all(PROD))
    fleet.wait_ready()
    before = uids(fleet)
    for kind in (BINDING, kinds.WORK):
        deleted = {hub.delete(each)["metadata"]["uid"] for each in fleet.children(kind)}
        eventually(
            lambda kind=kind, deleted=deleted: deleted.isdisjoint(x["metadata"]["uid"] for x in fleet.children(kind))
        )
        edit_and_wait(fleet)
        assert uids(fleet) == before, kind


@pytest.mark.parametrize("deletion_first", [True, False])
def test_a_renamed_placement_keeps_its_objects(fleet, hub, name, deletion_first):
    fleet.app()
    old = fleet.place(pick_all(PROD))
    fleet.wait_ready()
    before = uids(fleet)
    steps = [
        lambda: hub.delete(old) and fleet.wait_for("Ready", False, "Terminating", "member-2, member-3"),
        lambda: hub.create(placement(f"{name}-new", pick_all(PROD), selectors=[selector("Namespace", name)])),
    ]
    for step in steps if deletion_first else reversed(steps):
        step()
    eventually(lambda: not hub.find(CRP, name))
    edit_and_wait(fleet, f"{name}-new")
    assert uids(fleet) == before


def test_objects_wait_on_the_member_for_a_placement_that_has_yet_to_deliver_them(fleet, hub, name):
    member = fleet.members["member-1"]
    fleet.app(config_map("settings", name), config_map("unwanted", name))
    old = fleet.place(pick_fixed("member-1"))
    fleet.wait_ready()
    before = uids(fleet)
    wanted = [selector("Namespace", name, selectionScope="NamespaceOnly")]
    hub.create(placement(f"{name}-ns", pick_fixed("member-1"), selectors=wanted))
    staged = {"selectors": [selector("ConfigMap", "settings")], "strategy": {"type": "External"}}
    hub.delete(old)
    heir = hub.create(placement(name, pick_fixed("member-1"), namespace=name, **staged))
    eventually(lambda: not hub.find(CRP, name))
    assert not member.find("ConfigMap", "unwanted", name)
    assert member.get("ConfigMap", "settings", name)["metadata"]["annotations"][names.KEPT_REASON] == "WantedByAnother"

    hub.delete(heir)
    eventually(lambda: not hub.find(heir["kind"], name, name))
    hub.create(placement(name, pick_fixed("member-1"), namespace=name, selectors=staged["selectors"]))
    eventually(lambda: names.KEPT_FROM not in member.get("ConfigMap", "settings", name)["metadata"].get("labels", {}))
    assert uids(fleet) == before


@pytest.mark.alone
@pytest.mark.usefixtures("earlier_placements_gone")
def test_a_placement_that_reappears_after_its_crd_was_forced_out_deletes_nothing(fleet, hub, sandbox, name):
    fleet.app()
    fleet.place(pick_all(PROD))
    fleet.wait_ready()
    before, definition = uids(fleet), (kinds.CRD, str(CRP))
    sandbox.hub_process.kill()
    hub.delete(definition)
    try:
        deleted_at = eventually(lambda: fleet.placement()["metadata"].get("deletionTimestamp"))
        hub.force_delete(definition)
        eventually(lambda: not hub.find(*definition) and time.time() > parse_time(deleted_at) + 1)
    finally:
        install_crd(hub, CRP)
    assert eventually(fleet.placement)["metadata"]["deletionTimestamp"] == deleted_at
    sandbox.start_hub()
    eventually(lambda: fleet.place(pick_all(PROD)))
    edit_and_wait(fleet)
    assert uids(fleet) == before


def test_a_work_that_was_deleted_by_hand_still_learns_of_its_placements_deletion(hub_only, hub):
    fleet, away = hub_only, hub_only.simulate("a")
    fleet.app()
    with away.answering():
        placed = fleet.place(pick_fixed(away.name))
        fleet.wait_ready()
    work = hub.delete(*away.works())
    hub.delete(placed)
    eventually(lambda: hub.refresh(work)["metadata"]["annotations"][names.REMOVAL_DECIDED] == work["metadata"]["uid"])


@pytest.mark.alone
@pytest.mark.parametrize("seed", [1, 2])
def test_a_restore_under_a_running_hub_deletes_nothing(fleet, hub, sandbox, name, seed):
    fleet.app(*(config_map(each, name) for each in ("settings", "second", "third")))
    fleet.place(pick_n(2))
    fleet.wait_ready()
    saved = [each for each in backup.take(hub, {name}, name) if each["kind"] != "MemberCluster"]
    hub.create(config_map("later", name))
    objects = [("ConfigMap", each) for each in ("settings", "second", "third", "later")]
    eventually(lambda: len(uids(fleet, *objects)) == 10)
    before = uids(fleet, *objects)

    sandbox.hub_process.kill()
    backup.lose(hub, [each for each in backup.take(hub, {name}, name) if each["kind"] != "MemberCluster"])
    sandbox.start_hub()
    # The worst order has the placement first, and the hub acts on it before any of the rest is back.
    first = [each for each in saved if each["kind"] in ("Namespace", CRP.kind)]
    backup.restore(hub, first, random.Random(seed))
    fleet.wait_ready()
    backup.restore(hub, [each for each in saved if each not in first], random.Random(seed), keep_owners=seed == 2)
    edit_and_wait(fleet)
    assert uids(fleet, *objects) == before


@pytest.mark.controls_hub
def test_what_a_change_of_the_hubs_flags_stops_selecting_stays(fleet, sandbox, name):
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    fleet.app(config_map("settings", name), manifest("v1", "PersistentVolumeClaim", "data", name, spec=request))
    fleet.place(pick_fixed("member-2"), strategy={"rollingUpdate": {"unavailablePeriodSeconds": 1}})
    claim = eventually(lambda: fleet.members["member-2"].get("PersistentVolumeClaim", "data", name))
    eventually(lambda: fleet.placement()["status"]["observedResourceIndex"] == "0")
    sandbox.start_hub(["--enable-workload"])
    edit_and_wait(fleet)
    assert len(fleet.placement()["status"]["selectedResources"]) == 3
    sandbox.start_hub(["--skipped-propagating-apis=v1/PersistentVolumeClaim"])
    eventually(lambda: len(fleet.wait_ready()["status"]["selectedResources"]) == 2)
    eventually(lambda: "ownerReferences" not in fleet.members["member-2"].refresh(claim)["metadata"])
    kept = fleet.members["member-2"].refresh(claim)
    assert (kept["metadata"]["uid"], "deletionTimestamp" in kept["metadata"]) == (claim["metadata"]["uid"], False)


def test_ready_and_a_deletion_wait_for_a_member_that_still_has_its_copy(hub_only, hub, name):
    fleet = hub_only
    stays, dropped = fleet.simulate("a"), fleet.simulate("b")
    fleet.app()
    with stays.answering(), dropped.answering():
        placed = fleet.place(pick_fixed(stays.name, dropped.name))
        fleet.wait_ready()
    hub.patch(placed, {"spec": {"policy": pick_fixed(stays.name)}})
    eventually(lambda: len(fleet.children(BINDING)) == 1)
    fleet.wait_for("Ready", False, "RemovalPending", dropped.name)

    hub.delete(placed)
    eventually(lambda: not fleet.children(BINDING))
    fleet.wait_for("Ready", False, "Terminating", f"{stays.name}, {dropped.name} to be emptied")
    stays.release(*stays.works())
    dropped.fall_silent()
    eventually(lambda: not hub.find(CRP, name))
    assert "deletionTimestamp" in dropped.works()[0]["metadata"]


@pytest.mark.controls_hub
def test_ready_is_false_while_the_hub_may_not_list_a_kind(hub_only, sandbox):
    fleet = hub_only
    with Proxy(sandbox) as link:
        refusal = link.inject(answers.refuse(403), lambda call: call.resource == "deployments")
        sandbox.start_hub(server=link.url)
        cluster = fleet.simulate("a", answer_works=True)
        fleet.app()
        fleet.hub.create(placement(fleet.name, pick_fixed(cluster.name)))
        fleet.wait_for("Ready", False, "SelectionUncertain", "deployments.apps")
        link.remove(refusal)
        fleet.wait_ready()


@pytest.mark.controls_hub
def test_wait_does_not_pass_before_the_hub_has_seen_a_label_or_a_taint(hub_only, hub_process, sandbox, name):
    fleet, ctl = hub_only, against(sandbox.kubeconfig("hub"))
    taint = {"key": "new", "effect": "NoSchedule"}
    a, b = fleet.simulate("a", PROD, answer_works=True), fleet.simulate("b", PROD, taints=[taint], answer_works=True)
    fleet.app()
    fleet.place(pick_all(fleet.simulated_labels | PROD), strategy=rolling(1))
    fleet.wait_ready()
    for change in (b.taint, lambda: a.label({"env": None})):
        hub_process.pause()
        change()
        assert ctl("wait", name, "--timeout", "0").returncode == 3
        hub_process.resume()
        assert ctl("wait", name, "--timeout", "30s").returncode == 0
