"""Clusters that are chosen by expression or won by preemption, and the decisions that other tools read."""

import json

import yaml

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.scheduler.annotations import PREEMPTED
from tests.harness import consistently, eventually, namespace, pick_all, pick_n, placement
from tests.harness.in_process import against
from tests.harness.objects import custom_kind, event_messages
from tests.harness.scheduling import (
    SCHEDULED,
    clusters_of,
    edit_policy,
    job,
    reservations_on,
    uids,
    wait_on,
    wait_unplaced,
)

CPUS = {"cpu": "4"}


def where(fleet, *expressions):
    term = {"labelSelector": {"matchLabels": fleet.simulated_labels}, "celSelector": {"expressions": list(expressions)}}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"clusterSelectorTerms": [term]}}
    return {"affinity": {"clusterAffinity": required}}


def test_an_expression_chooses_and_one_that_is_wrong_or_fails_removes_nothing(hub_only):
    fleet = hub_only
    fleet.app()
    for suffix, version in (("a", "v1.33.0"), ("b", "v1.34.1")):
        fleet.simulate(suffix, answer_works=True, properties={"k8s.io/k8s-version": version})
    newer = 'semver(cluster.properties["k8s.io/k8s-version"]).isGreaterThan(semver("1.33.0"))'
    fleet.place(pick_all() | where(fleet, newer))
    original = uids(wait_on(fleet, "b"))
    fleet.wait_ready()
    nested = "cluster.taints.all(a, cluster.taints.all(b, a == b))"
    for expression, why in (("cluster.name ==", "does not compile"), (nested, "too costly")):
        edit_policy(fleet, **where(fleet, expression))
        fleet.wait_for(SCHEDULED, "False", message=why)
    edit_policy(fleet, **where(fleet, 'cluster.labels["absent"] == "x"'))
    eventually(lambda: "absent" in against(fleet.sandbox.kubeconfig()).must("explain", fleet.name).stdout)
    consistently(lambda: uids(fleet.bindings()) == original)


def placed(fleet, suffix, cpu, **policy):
    name = job(fleet, suffix, cpu, **policy)
    fleet.wait_ready(name)
    return name


def test_the_lowest_and_newest_make_room_and_plan_says_so_first(hub_only, hub, tmp_path):
    fleet = hub_only
    fleet.app()
    cluster = fleet.simulate("a", answer_works=True, capacity=CPUS)
    low, high = placed(fleet, "low", 2, priority=1), placed(fleet, "high", 2, priority=2)
    policy = pick_n(1, fleet.simulated_labels, requests={"cpu": "2"}, priority=3, preemption="LowerPriority")
    urgent = placement(f"{fleet.name}-urgent", policy, selectors=fleet.placement(low)["spec"]["resourceSelectors"])
    name = urgent["metadata"]["name"]
    (tmp_path / "urgent.yaml").write_text(yaml.safe_dump(urgent))
    planned = json.loads(against(fleet.sandbox.kubeconfig())("plan", "-f", tmp_path, "-o", "json").stdout)["placements"]
    rows = {each["name"]: each for each in planned}
    assert rows[name]["preemptions"] == [{"by": name, "victim": low, "cluster": cluster.name}]
    assert (rows[name]["added"], rows[low]["removed"]) == ([cluster.name], [cluster.name])

    urgent = hub.create(urgent)
    fleet.wait_ready(name)
    wait_unplaced(fleet, low, "cpu")
    assert clusters_of(fleet, high) == ["a"]
    assert name in eventually(lambda: event_messages(hub, fleet.placement(low), "Preempted"))[0]
    assert low in eventually(lambda: event_messages(hub, urgent, "Preempting"))[0]


def test_a_victim_moves_if_it_can_and_answers_to_its_budget(hub_only, hub):
    fleet = hub_only
    fleet.app()
    fleet.simulate("a", answer_works=True, capacity=CPUS)
    low = placed(fleet, "low", 2)
    hub.create(kinds.DISRUPTION_BUDGET.new(Key("", low), spec={"minAvailable": 1}))
    urgent = job(fleet, "urgent", 4, priority=1, preemption="LowerPriority")
    wait_unplaced(fleet, urgent, "cpu")
    consistently(lambda: clusters_of(fleet, low) == ["a"] and not fleet.bindings(urgent))
    fleet.simulate("b", answer_works=True, capacity={"cpu": "2"})
    wait_on(fleet, "a", name=urgent)
    wait_on(fleet, "b", name=low)
    fleet.wait_ready(urgent)


def test_a_preemption_is_called_off_when_its_cluster_is_closed_to_the_preemptor(hub_only, hub):
    fleet = hub_only
    fleet.app()
    contested = fleet.simulate("a", {"zone": "a"}, answer_works=True, capacity=CPUS)
    low = placed(fleet, "low", 2)
    before = uids(fleet.bindings(low))
    fleet.simulate("b", capacity={"cpu": "2"})  # It never answers, so the victim's move never ends.
    urgent = job(fleet, "urgent", 4, priority=1, preemption="LowerPriority")
    wait_on(fleet, "a", "b", name=low)
    assert reservations_on(fleet, contested)

    hub.patch(("MemberCluster", contested.name), {"spec": {"taints": [{"key": "closed", "effect": "NoSchedule"}]}})
    eventually(lambda: not reservations_on(fleet, contested))
    assert uids(wait_on(fleet, "a", name=low)) == before
    wait_unplaced(fleet, urgent, "taint")
    # By now b may have room again, so only a's will do.
    terms = {"requests": {"cpu": "2"}, "tolerations": [{"key": "closed", "operator": "Exists"}]}
    fleet.place(pick_n(1, fleet.simulated_labels | {"zone": "a"}, **terms))
    wait_on(fleet, "a")


def test_a_copy_that_missed_the_end_of_its_preemption_is_let_off(hub_only, hub):
    fleet = hub_only
    fleet.app()
    fleet.simulate("a", answer_works=True, capacity=CPUS)
    (binding,) = fleet.bindings(placed(fleet, "low", 2)).values()
    hub.patch(binding, {"metadata": {"annotations": {PREEMPTED: "long-gone"}}})
    eventually(lambda: PREEMPTED not in hub.refresh(binding)["metadata"].get("annotations", {}))


def test_a_published_decision_follows_a_move_and_is_never_empty(hub_only, hub, name):
    fleet = hub_only
    fleet.app()
    hub.create(namespace(argo := f"{name}-argo"))
    approved = {"api-approved.kubernetes.io": "unapproved, for a test"}
    hub.create(custom_kind("multicluster.x-k8s.io", "PlacementDecision", ("v1alpha1",), annotations=approved))
    first, second = (fleet.simulate(each, {"zone": each}, answer_works=True) for each in "ab")
    with hub.watch(kinds.CLUSTER_DECISION, argo) as changes:
        stored = fleet.place(pick_n(1, fleet.simulated_labels | {"zone": "a"}))
        hub.patch(stored, {"metadata": {"annotations": {names.PUBLISH_DECISION: argo}}})
        fleet.wait_ready()
        eventually(lambda: changes)
        edit_policy(fleet, **pick_n(1, fleet.simulated_labels | {"zone": "b"}))
        eventually(lambda: changes[-1][1]["status"]["decisions"] == [{"clusterName": second.name}])
    assert changes[0][1]["status"]["decisions"] == [{"clusterName": first.name}]
    assert all(each["status"]["decisions"] for _, each in changes)

    def sliced():
        (found,) = hub.list(kinds.PLACEMENT_DECISION, argo) or [{}]
        assert [each["clusterProfileRef"]["name"] for each in found["decisions"]] == [second.name]
        assert found["metadata"]["labels"]["multicluster.x-k8s.io/placement-key"] == name

    eventually(sliced)
    hub.patch(stored, {"metadata": {"annotations": {names.PUBLISH_DECISION: f"{name}-typo"}}})
    eventually(lambda: event_messages(hub, stored, "DecisionNotPublished"))
    assert hub.find(kinds.CLUSTER_DECISION, name, argo)
    hub.delete(stored)
    eventually(lambda: not hub.list(kinds.CLUSTER_DECISION, argo) and not hub.list(kinds.PLACEMENT_DECISION, argo))
