"""Replicas that are divided among clusters."""

import json
import subprocess

import pytest
import yaml

from fleet.api import kinds
from fleet.api.times import format_time
from tests.faults.answers import refuse
from tests.faults.proxy import Proxy
from tests.harness import Refused, consistently, deployment, eventually, pick_all, pick_fixed, pick_n, placement
from tests.harness.builders import manifest
from tests.harness.cli import assert_explained
from tests.harness.descheduling import deschedule
from tests.harness.in_process import against
from tests.harness.objects import custom_kind, envelope, override, rolling, rule
from tests.harness.releases import Released, canary, production
from tests.harness.shares import running, scale, shares_of, wait_running, wait_shares, weights

TWO = pick_fixed("member-1", "member-2")


def generations(fleet):
    kept = (kinds.CLUSTER_SCOPED.binding, kinds.WORK, kinds.CLUSTER_SCOPED.resource_snapshot)
    return [sum(each["metadata"]["generation"] for each in fleet.children(kind)) for kind in kept]


def lowest_ready(changes):
    """The members share one etcd, so their versions order all changes."""
    ready, sums = {}, []
    for _, member, each in sorted((int(x["metadata"]["resourceVersion"]), name, x) for name, x in changes):
        ready[member] = min(each["status"].get("readyReplicas", 0), each["spec"]["replicas"])
        sums += [sum(ready.values())] * (len(ready) == 2)
    return min(sums)


@pytest.mark.alone
def test_a_dead_clusters_share_fails_over_and_comes_back_with_ten_ready_throughout(fleet):
    fleet.app(deployment("web", fleet.name, replicas=10))
    fleet.place(weights(policy=TWO, staging=70, prod=30))
    deschedule(fleet, [fleet.name], "ClusterUnreachable")
    fleet.wait_ready()
    assert running(fleet) == [7, 3, None]
    ctl = against(fleet.sandbox.kubeconfig())

    fleet.sandbox.agent("member-1").pause()
    wait_running(fleet, 7, 10, None)
    fleet.sandbox.agent("member-1").resume()
    wait_running(fleet, 0, 10, None)
    eventually(lambda: "fleetctl rebalance" in ctl.must("status", fleet.name).stdout)
    fleet.wait_ready()
    consistently(lambda: shares_of(fleet) == [0, 10])

    one, two = (fleet.members[each].watch("Deployment", fleet.name) for each in TWO["clusterNames"])
    at_first = [(n, fleet.members[f"member-{n}"].get("Deployment", "web", fleet.name)) for n in (1, 2)]
    with one as first, two as second:
        ctl.must("rebalance", fleet.name)
        ctl.must("wait", fleet.name)
        assert running(fleet) == [7, 3, None]
        eventually(lambda: second[-1][1]["spec"]["replicas"] == 3 and first[-1][1]["status"].get("readyReplicas") == 7)
    assert lowest_ready([*at_first, *((1, x) for _, x in first), *((2, x) for _, x in second)]) == 10


@pytest.mark.controls_hub
def test_a_share_that_is_taken_and_given_back_before_its_status_is_written_must_serve_anew(fleet, hub, sandbox):
    with Proxy(sandbox) as link:
        sandbox.start_hub(server=link.url)
        fleet.app(deployment("web", fleet.name, replicas=10))
        placed = fleet.place(weights(policy=TWO, staging=1, prod=1))
        fleet.wait_ready()
        status = f"{fleet.bindings()['member-2']['metadata']['name']}/status"
        link.inject(refuse(500), lambda call: call.path.endswith(status))
        hub.patch(placed, {"spec": {"policy": weights(policy=TWO, staging=1, prod=0)}})
        wait_running(fleet, 10, 0, None)
        hub.patch(placed, {"spec": {"policy": weights(policy=TWO, staging=1, prod=1)}})
        eventually(lambda: hub.refresh(placed)["status"]["observedGeneration"] == 3)
        consistently(lambda: shares_of(fleet)[0] == 10)
        link.heal()
        wait_running(fleet, 5, 5, None)


def test_scaling_by_one_writes_one_binding_and_one_work_and_plan_foretells_it(fleet, tmp_path):
    fleet.app(deployment("web", fleet.name, replicas=9))
    fleet.place(weights(staging=1, prod=1))
    fleet.wait_ready()
    ctl, before = against(fleet.sandbox.kubeconfig()), generations(fleet)
    (tmp_path / "web.yaml").write_text(yaml.safe_dump(deployment("web", fleet.name, replicas=10)))
    planned = json.loads(ctl("plan", "-f", tmp_path, "-o", "json").stdout)["placements"]
    ((change,),) = [each["shares"] for each in planned if each["name"] == fleet.name and not each["changes"]]
    assert (change["before"], change["after"]) == (3, 4)
    assert f"on {change['cluster']}: 3 -> 4" in ctl("plan", "-f", tmp_path).stdout

    scale(fleet, 10)
    ctl.must("wait", fleet.name)
    assert running(fleet) == [3 + (each == change["cluster"]) for each in fleet.members]
    assert generations(fleet) == [before[0] + 1, before[1] + 1, before[2]]
    for command in ("status", "explain"):
        assert "4 of web" in ctl.must(command, fleet.name).stdout


@pytest.mark.parametrize("namespaced", [False, True])
def test_scaling_starts_no_run_and_outlasts_a_rollback(fleet, namespaced):
    app = Released(fleet, namespaced=namespaced)
    app.push(1, replicas=3)
    app.by_pipeline(canary(progressDeadline="4s"), production(), policy=weights(staging=1, prod=1)).wait()
    app.push(1, replicas=6)
    wait_running(fleet, 2, 2, 2)
    app.wait()
    assert list(app.runs()) == [1]
    app.push("broken", replicas=9)
    app.wait("RolledBack", "back on revision 0")
    app.reaches("1", "1", "1")
    wait_running(fleet, 3, 3, 3)


def test_a_canary_with_no_replica_proves_nothing(fleet):
    app = Released(fleet)
    app.push(1, replicas=2)
    app.by_pipeline(canary(), production(), policy=weights(staging=0, prod=1))
    app.wait("PipelineBlocked", "the share of member-1 is zero")


def test_division_is_switched_on_and_off_without_a_revision(fleet, hub):
    fleet.app(deployment("web", fleet.name, replicas=6))
    placed = fleet.place(pick_all())
    fleet.wait_ready()
    hub.patch(placed, {"spec": {"policy": weights(staging=4, prod=1)}})
    wait_running(fleet, 4, 1, 1)
    fleet.wait_ready()
    assert len(fleet.children(kinds.CLUSTER_SCOPED.resource_snapshot)) == 1
    scale(fleet, 12)
    wait_running(fleet, 8, 2, 2)
    hub.patch(placed, {"spec": {"policy": {"replicas": None}}})
    wait_running(fleet, 12, 12, 12)
    fleet.wait_ready()


def test_envelopes_custom_kinds_autoscalers_and_exemptions(fleet, hub, name):
    definition = custom_kind(f"{name}.example.com")
    paths = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    definition["spec"]["versions"][0]["subresources"]["scale"] = paths
    for kube in (hub, *fleet.members.values()):
        kube.create(definition)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}
    bounds = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 12}
    fleet.app(
        envelope("wrapped", name, web=deployment("web", name, replicas=6)),
        deployment("whole", name, replicas=2, annotations={"fleetctl.dev/divide": "false"}),
        deployment("scaled", name),
        manifest("autoscaling/v2", "HorizontalPodAutoscaler", "scaled", name, spec=bounds),
    )
    widget = eventually(lambda: hub.create(manifest(f"{name}.example.com/v1", "Widget", "w", name, spec={"size": 12})))
    fleet.place(weights(staging=4, prod=1), strategy=rolling("100%"))
    wait_running(fleet, 4, 1, 1)
    wait_running(fleet, 2, 2, 2, name="whole")
    wait_running(fleet, 8, 2, 2, kind="HorizontalPodAutoscaler", name="scaled", field="maxReplicas")
    assert running(fleet, "HorizontalPodAutoscaler", "scaled", "minReplicas") == [2, 1, 1]
    wait_running(fleet, 8, 2, 2, kind=f"{widget['apiVersion']}/Widget", name="w", field="size")


def test_what_cannot_be_divided_is_named_and_leaves_the_copies_alone(fleet, hub):
    web = deployment("web", fleet.name, replicas=3)
    fleet.app(web)
    placed = fleet.place(weights(staging=1, prod=1))
    fleet.wait_ready()
    for policy, why in (
        (weights(staging=0, prod=0), "weight"),
        (weights(staging={"min": 4}), "minimums"),
        (weights(staging={"max": 0}, prod={"max": 1}), "maximums"),
    ):
        hub.patch(placed, {"spec": {"policy": policy}})
        fleet.wait_for("Ready", False, "DivisionFailed", why)
        assert running(fleet) == [1, 1, 1]
    assert_explained(against(fleet.sandbox.kubeconfig())("rebalance", fleet.name), "maximums")
    hub.patch(placed, {"spec": {"policy": weights(staging=1, prod=1)}})
    fleet.wait_ready()

    patch = hub.create(override("bigger", web, rule(("replace", "/spec/replicas", 5))))
    fleet.wait_for("Ready", False, message="which the placement divides")
    hub.delete(patch)
    del (unsized := deployment("unsized", fleet.name))["spec"]["replicas"]
    hub.create(envelope("wrapped", fleet.name, web=unsized))
    fleet.wait_for("Ready", False, "DivisionFailed", "no number of replicas")
    assert running(fleet) == [1, 1, 1]


@pytest.mark.parametrize(
    ("entry", "field"),
    [({"min": 2, "max": 1}, "min"), ({"selector": {"matchExpressions": [{"key": "a", "operator": "in"}]}}, "operator")],
)
def test_a_bad_entry_is_refused(hub, name, entry, field):
    with pytest.raises(Refused, match=field):
        hub.create(placement(name, weights(prod=entry)), dry_run=True)


def report_nodes(cluster, nodes, free):
    total = {"cpu": str(nodes * free), "memory": "1Ti"}
    groups = [{"count": nodes, "free": {"cpu": str(free), "memory": "64Gi", "pods": "110"}}]
    usage = dict.fromkeys(("capacity", "allocatable", "available"), total) | {"nodeGroups": groups}
    cluster.report(resourceUsage=usage | {"observationTime": format_time(0)})


@pytest.mark.parametrize("mode", ["ByCapacity", "Packed"])
def test_a_pod_goes_only_where_a_node_has_room_for_it(hub_only, mode):
    fleet = hub_only
    crumbs, whole = (fleet.simulate(each, {"env": each}, answer_works=True) for each in "ab")
    report_nodes(crumbs, 100, 2)
    report_nodes(whole, 2, 6)
    fleet.app(deployment("web", fleet.name, replicas=4, requests={"cpu": "3"}))
    fleet.place(weights(mode, pick_all(fleet.simulated_labels), a=9, b=1))
    wait_shares(fleet, 0, 4)


def test_packed_spills_what_does_not_fit_and_takes_it_back_first(hub_only):
    fleet = hub_only
    home, burst = (fleet.simulate(each, {"env": each}, answer_works=True) for each in "ab")
    report_nodes(home, 2, 2)
    report_nodes(burst, 10, 8)
    fleet.app(deployment("web", fleet.name, replicas=7, requests={"cpu": "1"}))
    fleet.place(weights("Packed", pick_all(fleet.simulated_labels), a=2, b=1))
    wait_shares(fleet, 4, 3)
    scale(fleet, 5)
    wait_shares(fleet, 4, 1)


@pytest.mark.alone
def test_replicas_that_stay_unschedulable_move(fleet):
    web = deployment("web", fleet.name, replicas=2)
    fleet.app(web)
    nowhere = ("add", "/spec/template/spec/nodeSelector", {"no": "such"})
    fleet.hub.create(override("pinned", web, rule(nowhere, labels={"env": "staging"})))
    policy = weights("Packed", TWO, staging=2, prod=1)
    policy["replicas"]["unschedulableAfter"] = "1s"
    fleet.place(policy)
    wait_running(fleet, 0, 2, None)
    fleet.wait_ready()
    assert all(each["status"]["resourceUsage"]["nodeGroups"] for each in fleet.hub.list("MemberCluster"))


def test_a_dry_run_of_a_drain_says_where_each_placement_would_go(hub_only):
    fleet = hub_only
    first, second = (fleet.simulate(each, answer_works=True) for each in "ab")
    for suffix, policy in {"one": pick_n(1), "both": pick_n(2), "split": weights()}.items():
        name = fleet.app(deployment("web", f"{fleet.name}-{suffix}", replicas=2), name=f"{fleet.name}-{suffix}")
        fleet.place(pick_all(fleet.simulated_labels) | policy, name=name)
        fleet.wait_ready(name)
    (taken,) = fleet.bindings(f"{fleet.name}-one")
    (other,) = {first.name, second.name} - {taken}
    said = against(fleet.sandbox.kubeconfig()).must("drain", taken, "--dry-run").stdout
    assert f"it would go to {other}" in said
    assert f"its replicas would go to {other}" in said
    assert "it would have nowhere to go" in said


@pytest.mark.parametrize("divides", [False, True])
def test_kubectl_rollout_status_on_the_hub_waits_for_the_whole_fleet(fleet, hub, divides):
    def rollout_status(timeout):
        command = [fleet.sandbox.kubectl, "--kubeconfig", fleet.sandbox.kubeconfig("hub")]
        arguments = ["rollout", "status", "deployment/web", "-n", fleet.name, f"--timeout={timeout}s"]
        return subprocess.run([*command, *arguments], capture_output=True, check=False).returncode

    fleet.app(web := deployment("web", fleet.name, replicas=3))
    strategy = rolling(1) | {"reportBackStrategy": {"type": "Aggregate"}}
    fleet.place(weights() if divides else pick_all(), strategy=strategy)
    assert rollout_status(30) == 0
    assert hub.refresh(web)["status"]["readyReplicas"] == (3 if divides else 9)

    mend = ("replace", "/spec/template/spec/containers/0/image", "web:broken")
    broken = hub.create(override("broken", web, rule(mend, labels={"env": "staging"})))
    hub.patch(web, {"spec": {"template": {"metadata": {"labels": {"release": "2"}}}}})
    assert rollout_status(2) == 1
    hub.delete(broken)
    assert rollout_status(30) == 0
    found = (each.get("Deployment", "web", fleet.name) for each in fleet.members.values())
    assert all(each["spec"]["template"]["metadata"]["labels"].get("release") for each in found)


def test_a_share_stays_until_the_release_that_ends_the_division_arrives(fleet, hub):
    app = Released(fleet).place(rolling("100%"), weights())
    scale(fleet, 12)
    wait_running(fleet, 4, 4, 4)
    app.must("wait")
    app.must("rollout", "pause")
    app.push(1, replicas=2, annotations={"fleetctl.dev/divide": "false"})
    app.wait("Paused")
    assert running(fleet) == [4, 4, 4]
    app.must("rollout", "resume")
    app.must("wait")
    assert running(fleet) == [2, 2, 2]
    app.must("rollout", "undo")
    wait_running(fleet, 4, 4, 4)


def test_deleting_what_cannot_be_divided_mends_it_and_zero_beats_the_minimums(fleet, hub):
    fleet.app(deployment("web", fleet.name, replicas=3))
    fleet.place(weights(staging={"min": 1}, prod={"min": 1}))
    fleet.wait_ready()
    tool = hub.create(deployment("tool", fleet.name))
    fleet.wait_for("Ready", False, "DivisionFailed", "tool")
    hub.delete(tool)
    fleet.wait_ready()
    scale(fleet, 0)
    wait_running(fleet, 0, 0, 0)


def test_a_canary_needs_a_replica_of_the_workload_that_changes(fleet, hub):
    app = Released(fleet)
    app.push(1, replicas=2)
    hub.create(deployment("side", fleet.name, replicas=11))
    app.by_pipeline(canary(), production(), policy=weights(staging=1, prod=5)).wait()
    app.push("broken", replicas=2)
    app.wait("PipelineBlocked", "member-1")
    assert app.images()[1:] == ["1", "1"]


def test_an_edit_to_an_autoscaler_that_is_not_divided_is_a_release(fleet, hub):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    scaler = manifest(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "web",
        fleet.name,
        spec={"scaleTargetRef": target, "maxReplicas": 5},
    )
    fleet.app(deployment("web", fleet.name, annotations={"fleetctl.dev/divide": "false"}), scaler)
    fleet.place(weights(), strategy=rolling("100%"))
    fleet.wait_ready()
    hub.patch(scaler, {"spec": {"maxReplicas": 50}})
    wait_running(fleet, 50, 50, 50, kind="HorizontalPodAutoscaler", field="maxReplicas")


def test_dividing_over_an_override_of_the_replicas_changes_nothing(fleet, hub):
    fleet.app(web := deployment("web", fleet.name, replicas=6))
    hub.create(override("small", web, rule(("replace", "/spec/replicas", 1), labels={"env": "staging"})))
    placed = fleet.place(pick_all())
    fleet.wait_ready()
    hub.patch(placed, {"spec": {"policy": weights(staging=10, prod=1)}})
    fleet.wait_for("Ready", False, "DivisionFailed", "which the placement divides")
    assert running(fleet) == [1, 6, 6]


def test_scaling_waits_for_no_cluster_that_has_yet_to_start(fleet, hub):
    app = Released(fleet)
    app.push(1, replicas=4)
    app.place(rolling(1), weights(policy=TWO)).wait()
    app.must("rollout", "pause")
    hub.patch(app.placement(), {"spec": {"policy": {"clusterNames": list(fleet.members)}}})
    app.wait("Paused")
    scale(fleet, 12)
    wait_running(fleet, 6, 6, None)
    scale(fleet, 3)
    eventually(lambda: sum(filter(None, running(fleet))) == 3)
    app.must("rollout", "resume")
    wait_running(fleet, 1, 1, 1)
