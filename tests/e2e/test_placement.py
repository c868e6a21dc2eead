"""A placement's life: selection, snapshots, status and deletion."""

import base64

import pytest

from fleet.api import names
from tests.harness import config_map, consistently, eventually, namespace, pick_all, pick_fixed, pick_n, states
from tests.harness.builders import manifest, selector
from tests.harness.objects import PREFIX, custom_kind, entries, event_messages, names_of

CRP = "ClusterResourcePlacement"
ONE = pick_fixed("member-1")


def revisions(fleet):
    return names_of(fleet.children("ClusterResourceSnapshot"))


def wait_revision(fleet, index):
    eventually(lambda: fleet.wait_ready()["status"]["observedResourceIndex"] == str(index))


def edit(fleet, value):
    fleet.hub.patch(("ConfigMap", "settings", fleet.name), {"data": {"key": value}})


def test_a_namespace_reaches_every_member_and_its_deletion_leaves_nothing_behind(fleet):
    name = fleet.app()
    fleet.place()
    placement = fleet.wait_ready()

    assert placement["metadata"]["generation"] == placement["status"]["observedGeneration"] == 1
    assert states(placement) == {
        f"{CRP}Scheduled": "True/SchedulingPolicyFulfilled",
        f"{CRP}RolloutStarted": "True/RolloutStarted",
        f"{CRP}Overridden": "True/NoOverrideSpecified",
        f"{CRP}WorkSynchronized": "True/WorkSynchronized",
        f"{CRP}Applied": "True/ApplySucceeded",
        f"{CRP}Available": "True/ResourceAvailable",
        "Ready": "True/Ready",
    }
    assert states(entries(placement)["member-2"]) == {
        "Scheduled": "True/Scheduled",
        "RolloutStarted": "True/RolloutStarted",
        "Overridden": "True/NoOverrideSpecified",
        "WorkSynchronized": "True/AllWorkSynced",
        "Applied": "True/AllWorkHaveBeenApplied",
        "Available": "True/AllWorkAreAvailable",
    }
    assert placement["status"]["summary"] == {"desired": 3, "selected": 3, "updated": 3, "available": 3}
    assert placement["status"]["selectedResources"] == [
        {"version": "v1", "kind": "Namespace", "name": name},
        {"version": "v1", "kind": "ConfigMap", "name": "settings", "namespace": name},
    ]
    assert fleet.holders("ConfigMap", "settings", name) == set(fleet.members)
    eventually(lambda: event_messages(fleet.hub, placement, "PlacementRolloutCompleted"))

    fleet.hub.delete(placement)
    eventually(lambda: not fleet.holders("Namespace", name))
    for kind in ("Work", "ClusterResourceBinding", "ClusterResourceSnapshot", "ClusterSchedulingPolicySnapshot"):
        eventually(lambda kind=kind: not fleet.children(kind))
    assert not fleet.holders("AppliedWork", f"{name}-work")
    eventually(lambda: not fleet.hub.find(CRP, name))  # Its finalizers come off after its snapshots have gone.
    assert fleet.hub.find("ConfigMap", "settings", name)


@pytest.mark.controls_hub
def test_the_policy_snapshot_has_kubefleets_hash_and_old_ones_are_pruned(hub_only):
    fleet = hub_only
    placement = fleet.place(pick_all(), revisionHistoryLimit=2)
    (snapshot,) = eventually(lambda: fleet.children("ClusterSchedulingPolicySnapshot"))
    digest = base64.b64decode(snapshot["spec"]["policyHash"]).decode()
    assert digest == "8cc57dee59684ff88766e26936c8fb125f4bde234a2beb5c54aded4569db0d5a"

    for index in range(1, 12):
        fleet.hub.patch(placement, {"spec": {"policy": pick_all({"round": str(index)})}})
        eventually(lambda index=index: fleet.hub.find("ClusterSchedulingPolicySnapshot", f"{fleet.name}-{index}"))

    def latest_labels():
        found = fleet.children("ClusterSchedulingPolicySnapshot")
        return {each["metadata"]["name"]: each["metadata"]["labels"][PREFIX + "is-latest-snapshot"] for each in found}

    eventually(lambda: latest_labels() == {f"{fleet.name}-10": "false", f"{fleet.name}-11": "true"})


def test_only_a_change_of_content_makes_a_revision_and_one_is_always_latest(fleet):
    fleet.app()
    fleet.place(ONE, revisionHistoryLimit=2)
    fleet.wait_ready()
    latest, counts = {f"{fleet.name}-0-snapshot"}, []

    def track(change, snapshot):
        is_latest = change != "DELETED" and snapshot["metadata"]["labels"][PREFIX + "is-latest-snapshot"] == "true"
        (latest.add if is_latest else latest.discard)(snapshot["metadata"]["name"])
        counts.append(len(latest))

    with fleet.hub.watch("ClusterResourceSnapshot", labels={PREFIX + "parent-CRP": fleet.name}, on_event=track):
        fleet.hub.patch(("Namespace", fleet.name), {"status": {"conditions": []}}, subresource="status")
        for index, value in enumerate(["second", "value"], start=1):
            edit(fleet, value)
            wait_revision(fleet, index)
        eventually(lambda: revisions(fleet) == [f"{fleet.name}-{index}-snapshot" for index in (1, 2)])
    assert min(counts) == 1


def test_a_revision_past_the_limit_stays_until_no_cluster_runs_it(fleet):
    fleet.app()
    placement = fleet.place(ONE, revisionHistoryLimit=1, strategy={"rollingUpdate": {"maxUnavailable": 0}})
    fleet.wait_ready()
    edit(fleet, "second")
    fleet.wait_for("Ready", "False", "RolloutNotStartedYet", "maxUnavailable is 0")
    assert revisions(fleet) == [f"{fleet.name}-{index}-snapshot" for index in (0, 1)]

    fleet.hub.patch(placement, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}})
    wait_revision(fleet, 1)
    eventually(lambda: revisions(fleet) == [f"{fleet.name}-1-snapshot"])


@pytest.mark.controls_hub
def test_changes_are_collected_and_an_undone_change_leaves_no_trace(hub_only):
    fleet = hub_only
    fleet.app()
    fleet.sandbox.start_hub(["--resource-changes-collection-duration=60s"])
    fleet.place(pick_n(0))
    fleet.wait_ready()

    def detected():
        master = fleet.hub.get("ClusterResourceSnapshot", f"{fleet.name}-0-snapshot")
        return master["metadata"]["annotations"].get(PREFIX + "next-resource-snapshot-candidate-detection-time")

    edit(fleet, "second")
    fleet.wait_for("Ready", "False", "ChangesPending")
    assert detected()
    edit(fleet, "value")
    fleet.wait_ready()
    assert not detected()

    newcomer, original = fleet.simulate("a"), fleet.placement()["spec"]
    elsewhere = [selector("Namespace", f"{fleet.name}-other")]
    moved = fleet.hub.patch(
        (CRP, fleet.name), {"spec": {"resourceSelectors": elsewhere, "policy": pick_n(1, fleet.simulated_labels)}}
    )
    fleet.wait_for(f"{CRP}Scheduled")
    fleet.wait_for("Ready", "False", "ChangesPending")
    assert not newcomer.works(), "a cluster chosen for the new selectors must not get the old revision"
    fleet.hub.patch(moved, {"spec": original})
    fleet.wait_ready()

    edit(fleet, "third")
    eventually(lambda: detected())
    edit(fleet, "fourth")
    long_ago = {PREFIX + "next-resource-snapshot-candidate-detection-time": "2020-01-01T00:00:00Z"}
    fleet.hub.patch(("ClusterResourceSnapshot", f"{fleet.name}-0-snapshot"), {"metadata": {"annotations": long_ago}})
    eventually(lambda: len(revisions(fleet)) == 2)


def test_an_unknown_kind_is_named_and_heals_when_its_crd_comes(fleet):
    name, group = fleet.app(), f"{fleet.name}.example.com"
    selectors = [
        selector("Namespace", name, selectionScope="NamespaceWithResourceSelectors"),
        selector("CustomResourceDefinition", f"widgets.{group}", "apiextensions.k8s.io"),
        selector("Widget", "", group, "v1beta1"),
    ]
    fleet.place(ONE, selectors=selectors, strategy={"rollingUpdate": {"unavailablePeriodSeconds": 0}})
    fleet.wait_for(f"{CRP}Scheduled", "False", "InvalidResourceSelectors", f"Widget in {group}/v1beta1")
    assert not revisions(fleet)

    fleet.hub.create(custom_kind(group, versions=("v1", "v1beta1")))
    widget = eventually(lambda: fleet.hub.create(manifest(f"{group}/v1", "Widget", "w", name, spec={"size": 1})))
    fleet.wait_ready()
    fleet.hub.patch(widget, {"spec": {"size": 2}})
    eventually(lambda: fleet.members["member-1"].get(f"{group}/v1/Widget", "w", name)["spec"] == {"size": 2})
    eventually(lambda: fleet.wait_ready()["status"]["selectedResources"][-1]["version"] == "v1beta1")


def test_a_selector_that_turns_invalid_leaves_what_is_placed(fleet):
    fleet.app()
    placement = fleet.place(ONE)
    before = fleet.wait_ready()["status"]
    fleet.hub.patch(placement, {"spec": {"resourceSelectors": [selector("Namespace", "kube-system")]}})
    after = fleet.wait_for("Ready", "False", "InvalidResourceSelectors", "kube-system is reserved")["status"]
    assert after["placementStatuses"] == before["placementStatuses"]
    assert fleet.holders("ConfigMap", "settings", fleet.name) == {"member-1"}
    assert len(revisions(fleet)) == 1


def test_a_namespace_that_does_not_exist_yet_is_named_and_placed_when_it_does(fleet):
    fleet.place(ONE)
    fleet.wait_for("Ready", "False", "NothingSelected", f"Namespace {fleet.name}")
    fleet.app()
    eventually(lambda: fleet.holders("ConfigMap", "settings", fleet.name) == {"member-1"})
    fleet.wait_ready()


def test_an_object_that_a_member_refuses_is_named_and_stops_no_other_placement(fleet):
    name, other = fleet.app(), fleet.app(name=f"{fleet.name}-other")
    fleet.members["member-1"].create(namespace(name))
    frozen = fleet.members["member-1"].create(config_map("settings", name, {"key": "old"}) | {"immutable": True})
    fleet.place(ONE)
    fleet.place(ONE, name=other)
    placement = fleet.wait_for("Ready", "False", "ApplyFailed", f"member-1: ConfigMap {name}/settings")
    (failed,) = entries(placement)["member-1"]["failedPlacements"]
    assert "field is immutable" in failed["condition"]["message"]
    fleet.wait_ready(other)

    fleet.members["member-1"].delete(frozen)
    fleet.wait_ready()


def test_a_successor_of_the_same_name_waits_for_the_leftovers_and_says_so(fleet):
    name, member = fleet.app(), fleet.members["member-1"]
    first = fleet.place(ONE)
    fleet.wait_ready()
    member.patch(("ConfigMap", "settings", name), {"metadata": {"finalizers": ["example.com/hold"]}})
    fleet.hub.delete(first)
    eventually(lambda: not fleet.children("ClusterResourceBinding"))
    fleet.wait_for("Ready", "False", "Terminating", "member-1")
    fleet.hub.force_delete(first)
    eventually(lambda: not fleet.hub.find(CRP, name))

    fleet.place(ONE)
    entry = eventually(lambda: entries(fleet.wait_for(f"{CRP}Applied", "False"))["member-1"])
    assert "still removing the objects of an earlier copy" in entry["conditions"][-1]["message"]
    member.patch(("ConfigMap", "settings", name), {"metadata": {"finalizers": None}})
    fleet.wait_ready()
    assert "deletionTimestamp" not in member.get("ConfigMap", "settings", name)["metadata"]


def test_abandoned_objects_outlive_the_placement_and_can_be_taken_over(fleet):
    name, member = fleet.app(), fleet.members["member-1"]
    placement = fleet.place(ONE, strategy={"deleteStrategy": {"propagationPolicy": "Abandon"}})
    fleet.wait_ready()
    uid = member.get("ConfigMap", "settings", name)["metadata"]["uid"]
    fleet.hub.delete(placement)
    eventually(lambda: not fleet.children("Work") and not fleet.holders("AppliedWork", f"{name}-work"))

    fleet.place(ONE, name=f"{name}-heir", selectors=[selector("Namespace", name)])
    fleet.wait_ready(f"{name}-heir")
    assert member.get("ConfigMap", "settings", name)["metadata"]["uid"] == uid


@pytest.mark.controls_agent
def test_objects_abandoned_while_the_agent_is_down_are_no_left_overs_of_a_namesake(fleet):
    name, member = fleet.app(), fleet.members["member-1"]
    placement = fleet.place(ONE, strategy={"deleteStrategy": {"propagationPolicy": "Abandon"}})
    fleet.wait_ready()
    fleet.sandbox.agent("member-1").kill()
    fleet.hub.delete(placement)
    eventually(lambda: not fleet.children("Work") and not fleet.hub.find(CRP, name))

    fleet.place(ONE, selectors=[selector("Namespace", fleet.app(name=f"{name}-other"))])
    fleet.sandbox.start_agent("member-1")
    fleet.wait_ready()
    assert "ownerReferences" not in member.get("ConfigMap", "settings", name)["metadata"]
    assert "deletionTimestamp" not in member.get("Namespace", name)["metadata"]


def test_a_placement_that_never_takes_over_inherits_nothing_but_keeps_it_alive(fleet):
    name, member = fleet.app(), fleet.members["member-1"]
    owner = fleet.place(ONE)
    fleet.wait_ready()
    strategy = {"applyStrategy": {"whenToTakeOver": "Never"}}
    fleet.place(ONE, name=f"{name}-shy", selectors=[selector("Namespace", name)], strategy=strategy)
    fleet.wait_for("Ready", "False", "ApplyFailed", name=f"{name}-shy")
    fleet.hub.delete(owner)
    eventually(lambda: not fleet.children("Work"))
    assert "ownerReferences" not in member.get("ConfigMap", "settings", name)["metadata"]


def test_the_status_is_copied_to_the_namespace_once_and_restored(fleet):
    name = fleet.app()
    placement = fleet.place(ONE, statusReportingScope="NamespaceAccessible")
    fleet.wait_ready()
    status = fleet.wait_for(f"{CRP}StatusSynced")["status"]
    copy = fleet.hub.get(f"{CRP}Status", name, name)
    assert copy["metadata"]["ownerReferences"][0]["apiVersion"] == "placement.kubernetes-fleet.io/v1"
    others = [each for each in status["conditions"] if each["type"] != f"{CRP}StatusSynced"]
    assert copy["sourceStatus"] == status | {"conditions": others}
    consistently(lambda: fleet.hub.refresh(copy) == copy, 0.5)

    for paused in (True, False):
        fleet.hub.patch(placement, {"metadata": {"annotations": {names.PAUSED: str(paused).lower()}}})
        eventually(lambda p=paused: fleet.hub.refresh(copy)["sourceStatus"]["rollout"].get("paused", False) is p)

    fleet.hub.delete(copy)
    eventually(lambda: fleet.hub.refresh(copy))
    fleet.hub.patch(placement, {"spec": {"resourceSelectors": [selector("Namespace", f"{name}-other")]}})
    fleet.wait_for(f"{CRP}Scheduled", "False", "InvalidResourceSelectors", "cannot change")


def test_a_members_status_is_reported_back_to_the_original(fleet):
    name, member = fleet.name, fleet.members["member-1"]
    ingress = manifest("networking.k8s.io/v1", "Ingress", "web", name, spec={"rules": [{"host": "example.com"}]})
    fleet.app(ingress)
    fleet.place(ONE, strategy={"reportBackStrategy": {"type": "Mirror", "destination": "OriginalResource"}})
    fleet.wait_ready()
    status = {"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}}
    member.patch_status(ingress, status)
    eventually(lambda: fleet.hub.refresh(ingress)["status"] == status)
    assert len(revisions(fleet)) == 1


def test_ready_is_false_while_a_selected_cluster_is_silent(hub_only):
    fleet = hub_only
    cluster = fleet.simulate("a", answer_works=True)
    fleet.app()
    fleet.place(pick_fixed(cluster.name))
    fleet.wait_ready()
    cluster.report(age=298)
    placement = fleet.wait_for("Ready", "False", "ClusterUnreachable", cluster.name)
    assert placement["status"]["summary"]["available"] == 0
    cluster.report()
    fleet.wait_ready()
