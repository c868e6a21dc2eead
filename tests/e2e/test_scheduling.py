"""The three placement types on a live hub, with simulated members."""

import pytest

from fleet.api import names
from fleet.scheduler.annotations import REPLACE
from tests.harness import assert_condition, consistently, eventually, pick_all, pick_fixed, pick_n, placement
from tests.harness.builders import selector
from tests.harness.scheduling import cycles, edit_policy, scheduler_writes, snapshot, uids, wait_on

TAINT = {"key": "maintenance", "effect": "NoSchedule"}


@pytest.fixture
def fleet(hub_only):
    hub_only.app()
    return hub_only


def three(fleet):
    envs = {"a": "prod", "b": "prod", "c": "dev"}
    return [fleet.simulate(suffix, {"env": env}, answer_works=True) for suffix, env in envs.items()]


def test_pick_all_takes_late_joiners_and_never_unpicks_for_a_label(fleet):
    a, _, c = three(fleet)
    fleet.place(pick_all(fleet.simulated_labels | {"env": "prod"}))
    wait_on(fleet, "a", "b")
    a.label({"env": "dev"})
    c.label({"env": "prod"})
    fleet.simulate("d", {"env": "prod"}, answer_works=True)
    wait_on(fleet, "a", "b", "c", "d")
    fleet.wait_ready()


def test_changing_n_alone_keeps_the_snapshot_and_the_bindings_and_zero_pauses(fleet):
    clusters = three(fleet)
    fleet.place(pick_n(1, fleet.simulated_labels))
    first = uids(wait_on(fleet, "c"))
    edit_policy(fleet, numberOfClusters=3)
    assert first < uids(wait_on(fleet, "a", "b", "c"))
    edit_policy(fleet, numberOfClusters=0)
    fleet.wait_ready()
    eventually(lambda: not fleet.children("ClusterResourceBinding") and not any(each.works() for each in clusters))
    edit_policy(fleet, numberOfClusters=2)
    wait_on(fleet, "b", "c")
    assert len(fleet.children("ClusterSchedulingPolicySnapshot")) == 1


def test_a_policy_edit_keeps_the_bindings_that_still_fit_even_if_tainted_or_silent(fleet):
    a, b, c = three(fleet)
    fleet.place(pick_all(fleet.simulated_labels))
    before = wait_on(fleet, "a", "b", "c")
    fleet.wait_ready()
    a.taint(TAINT)
    b.report(age=900)
    edit_policy(fleet, **pick_all(fleet.simulated_labels | {"env": "prod"}))
    after = wait_on(fleet, "a", "b")
    assert uids(after) < uids(before)
    assert {each["spec"]["schedulingPolicySnapshotName"] for each in after.values()} == {f"{fleet.name}-1"}
    assert {each["spec"]["state"] for each in after.values()} == {"Bound"}
    eventually(lambda: not c.works())


def test_pick_fixed_names_an_unknown_cluster_takes_it_when_it_joins_and_can_be_emptied(fleet):
    a = fleet.simulate("a", taints=[TAINT], answer_works=True)
    fleet.place(pick_fixed(a.name, f"{fleet.name}-late"))
    fleet.wait_for("ClusterResourcePlacementScheduled", "False", message=f'"{fleet.name}-late" is not found')
    wait_on(fleet, "a")
    fleet.simulate("late", answer_works=True)
    fleet.wait_ready()
    edit_policy(fleet, clusterNames=[])
    eventually(lambda: not fleet.children("ClusterResourceBinding"))


def test_a_deleted_binding_is_replaced_and_a_copy_made_by_hand_is_removed(fleet):
    a = fleet.simulate("a", answer_works=True)
    fleet.place(pick_n(1, fleet.simulated_labels))
    fleet.wait_ready()
    old = fleet.bindings()[a.name]
    fleet.hub.delete(old)
    eventually(lambda: not fleet.hub.find("ClusterResourceBinding", old["metadata"]["name"]))
    eventually(lambda: assert_condition(fleet.bindings()[a.name], "Available"))
    new, works = fleet.bindings()[a.name], [each["metadata"]["uid"] for each in a.works()]

    copy = fleet.hub.create(new | {"metadata": {"name": f"a-{fleet.name}", "labels": new["metadata"]["labels"]}})
    eventually(lambda: not fleet.hub.find("ClusterResourceBinding", copy["metadata"]["name"]))
    assert uids(fleet.bindings()) == {new["metadata"]["uid"]}
    assert [each["metadata"]["uid"] for each in a.works()] == works


def test_a_leaving_cluster_is_replaced_before_it_has_gone(fleet):
    _, _, c = three(fleet)
    fleet.place(pick_n(1, fleet.simulated_labels))
    fleet.wait_ready()
    fleet.hub.delete(c.object)
    wait_on(fleet, "b")
    assert fleet.hub.refresh(c.object)["metadata"]["deletionTimestamp"]
    assert [each["metadata"].get("deletionTimestamp") for each in c.works()] == [None]


def test_a_marked_binding_is_replaced_past_max_surge_and_goes_only_when_its_replacement_is_available(fleet):
    slow, old = fleet.simulate("a"), fleet.simulate("b", answer_works=True)
    fleet.place(pick_n(1, fleet.simulated_labels), strategy={"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}})
    fleet.wait_ready()
    fleet.hub.patch(fleet.bindings()[old.name], {"metadata": {"annotations": {REPLACE: "by hand"}}})
    (work,) = eventually(slow.works)
    slow.answer(work, available=False)
    eventually(lambda: assert_condition(fleet.bindings()[slow.name], "Available", "False"))
    wait_on(fleet, "a", "b")
    slow.answer(work)
    wait_on(fleet, "a")
    fleet.wait_ready()
    eventually(lambda: not old.works())


def test_a_resource_placement_with_a_dot_in_its_name_waits_for_its_namespace(fleet):
    collects = {"type": "NamespaceCollectionSucceeded", "status": "True", "reason": "Succeeded", "message": ""}
    conditions = [collects | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
    a = fleet.simulate("a", answer_works=True, conditions=conditions, namespaces={"default": ""})
    where, selectors = {"name": "shop.example.com", "namespace": fleet.name}, [selector("ConfigMap", "settings")]
    fleet.hub.create(placement(policy=pick_n(1, fleet.simulated_labels), selectors=selectors, **where))
    fleet.wait_for("ResourcePlacementScheduled", "False", message="target namespace does not exist", **where)
    a.report(namespaces={fleet.name: ""})
    fleet.wait_ready(**where)


@pytest.mark.controls_hub
@pytest.mark.long
def test_heartbeats_run_no_cycle_and_a_restart_writes_nothing(fleet):
    a, b, _ = three(fleet)
    fleet.simulate("silent", age=900)
    labels = fleet.simulated_labels
    policies = {"all": pick_all(labels), "one": pick_n(1, labels), "many": pick_n(9, labels), "fix": pick_fixed(b.name)}
    for suffix, policy in policies.items():
        fleet.place(policy, name=f"{fleet.name}-{suffix}")
    for suffix in policies:
        eventually(lambda suffix=suffix: snapshot(fleet, f"{fleet.name}-{suffix}")["status"]["targetClusters"])
    assert len(snapshot(fleet, f"{fleet.name}-one")["status"]["targetClusters"]) > 1
    for name in (f"{fleet.name}-{suffix}" for suffix in policies):
        eventually(lambda name=name: {each["spec"]["state"] for each in fleet.bindings(name).values()} == {"Bound"})

    def settled():
        before = cycles(fleet), scheduler_writes(fleet)
        consistently(lambda: (cycles(fleet), scheduler_writes(fleet)) == before, 0.3)
        return before

    before = eventually(settled)
    for free in "312":
        a.report(capacity={"cpu": "8"}, available={"cpu": free})
    assert (cycles(fleet), scheduler_writes(fleet)) == before

    fleet.sandbox.hub_process.restart()
    eventually(lambda: cycles(fleet) >= len(policies))
    assert eventually(settled)[1] == before[1]


@pytest.mark.controls_hub
def test_a_placement_deleted_while_the_hub_is_down_leaves_no_binding(fleet):
    three(fleet)
    created = fleet.place(pick_n(2, fleet.simulated_labels))
    binding, _ = wait_on(fleet, "b", "c").values()
    assert names.SCHEDULER_BINDING_FINALIZER in binding["metadata"]["finalizers"]
    assert_condition(eventually(lambda: (each := snapshot(fleet))["status"] and each), "Scheduled")
    fleet.sandbox.hub_process.kill()
    fleet.hub.delete(created)
    fleet.hub.delete(snapshot(fleet))
    fleet.sandbox.hub_process.start()
    eventually(lambda: not fleet.children("ClusterResourceBinding"))
    eventually(lambda: not fleet.hub.find("ClusterResourcePlacement", fleet.name))
