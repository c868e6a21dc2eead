"""Rolling updates, and the Works that follow from bindings."""

from tests.harness import assert_condition, config_map, consistently, deployment, eventually, pick_fixed, states
from tests.harness.objects import entries, rolling

CRP = "ClusterResourcePlacement"


def images(fleet):
    placed = [member.get("Deployment", "web", fleet.name) for member in fleet.members.values()]
    return sorted(each["spec"]["template"]["spec"]["containers"][0]["image"] for each in placed)


def test_a_bad_image_stops_at_the_budget_and_the_next_good_one_mends_it(fleet):
    fleet.app(deployment("web", fleet.name))
    fleet.place(strategy=rolling(1))
    fleet.wait_ready()

    fleet.hub.apply(deployment("web", fleet.name, image="web:broken"))
    fleet.wait_for("Ready", "False", "ResourceNotAvailableYet", f"Deployment {fleet.name}/web")
    placement = fleet.wait_for(f"{CRP}RolloutStarted", "False", "RolloutNotStartedYet")
    assert placement["status"]["summary"] == {"desired": 3, "selected": 3, "updated": 1, "available": 2}
    consistently(lambda: images(fleet) == ["web:1", "web:1", "web:broken"])

    fleet.hub.apply(deployment("web", fleet.name, image="web:2"))
    eventually(lambda: images(fleet) == ["web:2"] * 3)
    assert fleet.wait_ready()["status"]["observedResourceIndex"] == "2"


def test_a_move_makes_before_it_breaks_and_a_work_on_its_way_counts_as_surge(hub_only):
    fleet = hub_only
    old = [fleet.simulate(suffix, answer_works=True) for suffix in "ab"]
    new = [fleet.simulate(suffix) for suffix in "cd"]
    fleet.app()
    placement = fleet.place(pick_fixed(*(each.name for each in old)), strategy=rolling(0, surge=1))
    fleet.wait_ready()

    def serving():
        return sum("deletionTimestamp" not in work["metadata"] for each in old for work in each.works())

    fleet.hub.patch(placement, {"spec": {"policy": pick_fixed(*(each.name for each in new))}})
    (first,) = eventually(lambda: [each for each in new if each.works()])
    (second,) = (each for each in new if each is not first)
    eventually(lambda: assert_condition(fleet.bindings()[first.name], "Applied", "False", "ApplyInProgress"))
    eventually(lambda: assert_condition(fleet.bindings()[second.name], "RolloutStarted", "False", message="maxSurge"))
    assert (serving(), second.works()) == (2, [])

    first.answer(first.works()[0])
    (work,) = eventually(lambda: second.works())
    assert serving() == 1
    second.answer(work)
    fleet.wait_ready()
    assert serving() == 0


def test_one_clusters_lingering_binding_holds_up_no_other_cluster(fleet):
    fleet.app()
    fleet.place(strategy=rolling(2))
    fleet.wait_ready()
    stuck = fleet.bindings()["member-1"]
    fleet.hub.patch(stuck, [{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/hold"}])
    fleet.hub.delete(stuck)
    try:
        eventually(lambda: assert_condition(fleet.bindings()["member-1"], "RolloutStarted", "False", message="earlier"))
        fleet.hub.apply(config_map("settings", fleet.name, {"key": "new"}))
        member = fleet.members["member-3"]
        eventually(lambda: member.get("ConfigMap", "settings", fleet.name)["data"] == {"key": "new"})
    finally:
        fleet.hub.force_delete(stuck)
    fleet.wait_ready()


def test_untrackable_content_holds_the_next_update_for_the_period(fleet):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "db", "namespace": fleet.name}}
    fleet.app(service | {"spec": {"type": "ExternalName", "externalName": "one.example.com"}})
    placement = fleet.place(pick_fixed("member-1"), strategy=rolling(1, period=3600))
    entry = entries(fleet.wait_ready())["member-1"]
    assert states(entry)["Available"] == "True/NotAllWorkAreAvailabilityTrackable"

    fleet.hub.patch(service, {"spec": {"externalName": "two.example.com"}})
    fleet.wait_for("Ready", "False", "RolloutNotStartedYet")
    fleet.hub.patch(placement, {"spec": {"strategy": rolling(1, period=2)}})
    eventually(lambda: fleet.members["member-1"].refresh(service)["spec"]["externalName"] == "two.example.com")


def test_a_work_edited_by_hand_is_repaired(hub_only):
    fleet = hub_only
    cluster = fleet.simulate("a", answer_works=True)
    fleet.app()
    fleet.place(pick_fixed(cluster.name))
    fleet.wait_ready()
    (work,) = cluster.works()
    fleet.hub.patch(work, [{"op": "replace", "path": "/spec/workload/manifests/1/data/key", "value": "edited"}])
    eventually(lambda: fleet.hub.refresh(work)["spec"] == work["spec"])


def test_leaving_report_diff_changes_the_strategy_before_the_manifests(hub_only):
    fleet = hub_only
    cluster = fleet.simulate("a")
    fleet.app()
    placement = fleet.place(pick_fixed(cluster.name), strategy={"applyStrategy": {"type": "ReportDiff"}} | rolling(1))
    (work,) = eventually(lambda: cluster.works())
    reported = {"type": "DiffReported", "status": "True", "reason": "Done", "message": "", "observedGeneration": 1}
    fleet.hub.patch_status(work, {"conditions": [reported | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]})
    fleet.wait_ready()

    only_namespace = placement["spec"]["resourceSelectors"][0] | {"selectionScope": "NamespaceOnly"}
    change = {"resourceSelectors": [only_namespace], "strategy": {"applyStrategy": {"type": "ClientSideApply"}}}
    fleet.hub.patch(placement, {"spec": change})
    # The binding may get the strategy with the new revision or before it, so the message is either of two.
    eventually(lambda: assert_condition(fleet.bindings()[cluster.name], "Applied", "False", "ApplyInProgress"))
    work = fleet.hub.refresh(work)
    assert (work["spec"]["applyStrategy"]["type"], len(work["spec"]["workload"]["manifests"])) == ("ClientSideApply", 2)
    cluster.answer(work)
    eventually(lambda: len(fleet.hub.refresh(work)["spec"]["workload"]["manifests"]) == 1)


def test_an_external_driver_is_served_and_survives_an_edit_by_the_scheduler(hub_only):
    fleet = hub_only
    kept, added = (fleet.simulate(suffix, answer_works=True) for suffix in "ab")
    fleet.app()
    placement = fleet.place(pick_fixed(kept.name))
    fleet.wait_ready()
    change = {"strategy": {"type": "External"}, "policy": pick_fixed(kept.name, added.name)}
    fleet.hub.patch(placement, {"spec": change})
    fleet.wait_for("Ready", "False", "RolloutControlledByExternalController", added.name)
    eventually(lambda: assert_condition(fleet.bindings()[kept.name], "Available"))
    assert "status" not in fleet.bindings()[added.name]

    spec = {"state": "Bound", "resourceSnapshotName": f"{fleet.name}-0-snapshot"}
    bound = fleet.hub.patch(fleet.bindings()[added.name], {"spec": spec})
    started = {"type": "RolloutStarted", "status": "True", "reason": "RolloutStarted", "message": ""}
    started |= {"observedGeneration": bound["metadata"]["generation"], "lastTransitionTime": "2026-01-01T00:00:00Z"}
    fleet.hub.patch_status(bound, {"conditions": [started]})
    fleet.wait_ready()


def test_a_settled_fleet_writes_only_heartbeats(fleet):
    fleet.app()
    fleet.place()
    fleet.wait_ready()

    def versions():
        kinds = ("Work", "ClusterResourceBinding", "ClusterResourceSnapshot", "ClusterSchedulingPolicySnapshot")
        objects = [fleet.placement(), *(each for kind in kinds for each in fleet.children(kind))]
        return [each["metadata"]["resourceVersion"] for each in objects]

    before = versions()
    with fleet.hub.watch("MemberCluster") as heartbeats:
        eventually(lambda: len(heartbeats) >= 4)
    assert versions() == before


def test_the_api_server_tracks_no_field_owners_on_a_bound_binding(hub_only):
    cluster = hub_only.simulate("a", answer_works=True)
    hub_only.app()
    hub_only.place(pick_fixed(cluster.name))
    assert "managedFields" in hub_only.wait_ready()["metadata"]
    assert "managedFields" not in hub_only.bindings()[cluster.name]["metadata"]
