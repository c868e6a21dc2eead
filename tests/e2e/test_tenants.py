"""Tenants: their clusters, their quota, and what their people can see."""

import json

import pytest
import yaml

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import assert_condition, consistently, deployment, eventually, pick_all, pick_fixed, pick_n
from tests.harness.builders import manifest
from tests.harness.cli import assert_explained
from tests.harness.descheduling import deschedule
from tests.harness.in_process import against
from tests.harness.objects import image_of, override, rolling, rule
from tests.harness.shares import weights
from tests.harness.teams import Team, role_binding

PROD = {"matchLabels": {"env": "prod"}}


def web(team, name="web", cpu="1", **fields):
    return deployment(name, team.name, requests={"cpu": cpu}, **fields)


def wait_used(team, tenant, cpu):
    eventually(lambda: team.admin.refresh(tenant)["status"]["used"] == {"cpu": cpu})


def test_one_object_onboards_a_team_that_places_waits_explains_and_rolls_back(fleet, tmp_path):
    team = Team(fleet)
    tenant = team.onboard(clusterSelector=PROD, quota={"cpu": "10"})
    editor, here = team.user("edit"), ("-n", team.name)
    ctl = team.fleetctl(editor, tmp_path)
    editor.create(web(team))
    editor.create(team.placement(pick_all(), strategy=rolling(1)))
    ctl.must("wait", "web", *here)
    assert fleet.holders("Deployment", "web", team.name) == {"member-2", "member-3"}
    assert fleet.members["member-2"].get("Namespace", team.name)["metadata"]["labels"]["team"] == fleet.name
    assert not fleet.members["member-1"].find("Namespace", team.name)
    wait_used(team, tenant, "2")
    assert "cpu 2/10" in against(fleet.sandbox.kubeconfig()).must("get", "tenants", fleet.name).stdout

    (tmp_path / "web.yaml").write_text(yaml.safe_dump(broken := web(team, image="web:broken")))
    assert '"web:1" -> "web:broken"' in ctl.must("plan", "-f", tmp_path / "web.yaml", *here).stdout
    editor.apply(broken)
    assert ctl("wait", "web", *here, "--timeout=0").returncode == 3
    eventually(lambda: "Unavailable" in ctl.must("status", "web", *here).stdout)
    eventually(lambda: "Deployment" in ctl.must("explain", "web", *here).stdout)
    assert "web:broken" in ctl.must("diff", "web", *here).stdout
    for table in ("placements", "bindings", "images"):
        assert "web" in ctl.must("get", table, *here).stdout
    ctl.must("run", "status", *here)
    assert_explained(ctl("get", "clusters"), "memberclusters", "scope; ask")
    assert_explained(ctl("status", "web"), "clusterresourceplacements", "give your namespace with -n")
    assert "with -n" not in ctl("drain", "member-1", "--dry-run").stderr
    assert_explained(ctl("get", "placements", "-n", "default"), "check the namespace")
    assert_explained(ctl("status", "absent", *here), f"`fleetctl get placements -n {team.name}`")
    assert_explained(ctl("plan", "--without-cluster", "member-2", *here), "right to list memberclusters")
    (tmp_path / "other.yaml").write_text(yaml.safe_dump(broken | {"metadata": {"name": "web", "namespace": "default"}}))
    assert_explained(ctl("plan", "-f", tmp_path / "other.yaml", *here), "outside the namespace", "memberclusters")
    assert "was not paused" in ctl.must("rollout", "resume", "web", *here).stdout

    ctl.must("rollout", "undo", "web", *here)
    eventually(lambda: image_of(fleet.members["member-2"].get("Deployment", "web", team.name)) == "web:1")
    assert "RolledBack" in ctl("wait", "web", *here).stderr
    assert [each["outcome"] for each in ctl.json("history", "web", *here)] == ["Succeeded", "Undone"]

    viewer = team.fleetctl(team.user("view"), tmp_path)
    assert len(viewer.json("status", "web", *here)["clusters"]) == 2
    assert len(viewer.json("history", "web", *here)) == 2
    viewer.must("explain", "web", *here)
    assert_explained(viewer("diff", "web", *here), "resourcesnapshots", '"; ask')
    assert_explained(viewer("rollout", "undo", "web", *here), "resourcesnapshots", "patch")
    assert "deleted" not in viewer.must("history", "web", *here).stdout
    assert_explained(viewer("rollout", "pause", "web", *here), "patch")


def test_a_quota_bounds_clusters_releases_overrides_and_shares_and_narrowing_removes_nothing(fleet, hub):
    team = Team(fleet)
    tenant = team.onboard(quota={"cpu": "5"})
    hub.create(web(team, replicas=2))
    hub.create(team.placement(pick_n(3), strategy=rolling("100%")))
    team.wait("SchedulingPolicyUnfulfilled", f"needs cpu 2, and the tenant {fleet.name} uses 4 of its quota of 5")
    hub.patch(tenant, {"spec": {"quota": {"cpu": "7"}}})
    team.wait()

    bigger = hub.create(override("more", web(team), rule(("replace", "/spec/replicas", 3))))
    team.wait("RolloutNotStartedYet", "uses 7 of its quota of 7")
    hub.delete(bigger)
    team.wait()
    hub.patch(tenant, {"spec": {"quota": {"cpu": "1"}, "clusterSelector": PROD}})
    eventually(lambda: assert_condition(hub.refresh(tenant), "Violated", True, message="web is on member-1"))
    hub.apply(web(team, replicas=2, image="web:2"))
    against(fleet.sandbox.kubeconfig()).must("wait", "web", "-n", team.name)
    assert len(team.clusters()) == 3


def test_divided_replicas_move_at_a_full_quota_and_do_not_grow_past_it(fleet, hub):
    team = Team(fleet)
    tenant = team.onboard(quota={"cpu": "6"})
    hub.create(web(team, replicas=6))
    placed = hub.create(team.placement(weights(staging=4, prod=1)))
    team.wait()
    hub.patch(placed, {"spec": {"policy": weights(staging=0, prod=1)}})
    team.wait()
    assert [each.get("Deployment", "web", team.name)["spec"]["replicas"] for each in fleet.members.values()] == [
        0,
        3,
        3,
    ]
    hub.apply(web(team, replicas=8))
    team.wait("Scaling", "uses 6 of its quota of 6")
    wait_used(team, tenant, "6")


def simulated(fleet, *suffixes, **report):
    return [fleet.simulate(each, answer_works=True, **report) for each in suffixes]


def test_requests_are_charged_and_cannot_be_raised_past_the_quota(hub_only, hub):
    team, _ = Team(hub_only), simulated(hub_only, "a", "b", capacity={"cpu": "64"})
    tenant = team.onboard(quota={"cpu": "7"})
    hub.create(web(team))
    placed = hub.create(team.placement(pick_n(2, hub_only.simulated_labels, requests={"cpu": "2"})))
    wait_used(team, tenant, "4")
    team.wait()
    hub.patch(placed, {"spec": {"policy": {"requests": {"cpu": "4"}}}})
    team.wait("SchedulingPolicyUnfulfilled", "uses 6 of its quota of 7")
    wait_used(team, tenant, "6")


def test_moves_work_at_a_full_quota(hub_only, hub):
    team, clusters = Team(hub_only), {each.name: each for each in simulated(hub_only, "a", "b")}
    team.onboard(quota={"cpu": "1"})
    hub.create(web(team))
    placed = hub.create(team.placement(pick_n(1, hub_only.simulated_labels)))
    team.wait()
    (first,) = team.clusters()
    deschedule(hub_only, [placed], "TaintNotTolerated")
    clusters.pop(first).taint({"key": "retiring", "effect": "NoSchedule"})
    eventually(lambda: team.clusters() == list(clusters))
    team.wait()


def test_a_failover_at_a_full_quota_takes_the_proven_release_while_a_larger_one_is_held(hub_only, hub):
    team, clusters = Team(hub_only), {each.name: each for each in simulated(hub_only, "a", "b")}
    tenant = team.onboard(quota={"cpu": "1"})
    hub.create(web(team))
    placed = hub.create(team.placement(pick_n(1, hub_only.simulated_labels)))
    team.wait()
    hub.apply(web(team, cpu="2"))
    eventually(lambda: "QuotaExceeded" in str(hub.refresh(placed)["status"].get("holds")))
    (first,) = team.clusters()
    deschedule(hub_only, [placed], "TaintNotTolerated")
    clusters.pop(first).taint({"key": "retiring", "effect": "NoSchedule"})

    def copies():
        specs = [each["spec"] for each in hub.list("ResourceBinding", team.name)]
        return [(each["targetCluster"], each["state"], each["resourceSnapshotName"]) for each in specs]

    eventually(lambda: copies() == [(*clusters, "Bound", "web-0-snapshot")])
    wait_used(team, tenant, "1")
    hub.patch(tenant, {"spec": {"quota": {"cpu": "2"}}})
    team.wait()
    assert copies() == [(*clusters, "Bound", "web-1-snapshot")]


def test_a_dropped_copy_is_charged_while_it_runs_and_can_come_back_or_move(hub_only, hub):
    team, (a, b) = Team(hub_only), simulated(hub_only, "a", "b")
    tenant, ctl = team.onboard(quota={"cpu": "1"}), against(hub_only.sandbox.kubeconfig())
    hub.create(web(team))
    placed = hub.create(team.placement(pick_fixed(a.name)))
    team.wait()
    ctl.must("rollout", "pause", "web", "-n", team.name)
    hub.patch(placed, {"spec": {"policy": pick_fixed("nowhere")}})
    eventually(lambda: team.clusters() == [])
    hub.create(web(team, "rival"))
    rival = hub.create(team.placement(pick_fixed(b.name), "rival"))
    team.wait("NoClusters", "uses 1 of its quota of 1", name="rival")
    hub.delete(rival)
    hub.patch(placed, {"spec": {"policy": pick_fixed(a.name)}})
    ctl.must("rollout", "resume", "web", "-n", team.name)
    team.wait()
    hub.patch(placed, {"spec": {"policy": pick_fixed(b.name)}})
    eventually(lambda: team.clusters() == [b.name])
    team.wait()
    wait_used(team, tenant, "1")


def test_an_undo_keeps_to_the_quota(hub_only, hub):
    team, (cluster,) = Team(hub_only), simulated(hub_only, "a")
    tenant, ctl = team.onboard(quota={"cpu": "3"}), against(hub_only.sandbox.kubeconfig())
    hub.create(web(team, cpu="3"))
    hub.create(team.placement(pick_fixed(cluster.name)))
    team.wait()
    hub.apply(web(team, cpu="1"))
    ctl.must("wait", "web", "-n", team.name)
    hub.create(web(team, "rival"))
    hub.create(team.placement(pick_fixed(cluster.name), "rival"))
    team.wait(name="rival")
    ctl.must("rollout", "undo", "web", "-n", team.name)
    eventually(
        lambda: "uses 2 of its quota of 3" in json.dumps(hub_only.placement("web", team.name)["status"]["holds"])
    )
    hub.patch(tenant, {"spec": {"quota": {"cpu": "4"}}})
    wait_used(team, tenant, "4")


def test_an_agent_that_cannot_apply_as_the_account_is_sent_no_release(hub_only, hub):
    team, (cluster,) = Team(hub_only), simulated(hub_only, "a")
    tenant = team.onboard()
    hub.create(web(team))
    hub.create(team.placement(pick_fixed(cluster.name)))
    team.wait()
    hub.patch(tenant, {"spec": {"serviceAccountName": "deployer"}})
    eventually(lambda: assert_condition(hub.refresh(tenant), "Violated", True, message="too old"))
    hub.apply(web(team, image="web:2"))
    team.wait("RolloutNotStartedYet", "too old to apply as the account deployer")


def test_priority_taints_reservations_and_a_second_tenant_bind_pick_fixed_too(hub_only, hub):
    team, (cluster,) = Team(hub_only), simulated(hub_only, "a", capacity={"cpu": "8"})
    cluster.taint({"key": "gpu", "effect": "NoSchedule"})
    tenant = team.onboard(quota={"cpu": "2"}, maxPriority=5, serviceAccountName="deployer")
    hub.create(web(team))
    placed = hub.create(team.placement(pick_fixed(cluster.name) | {"priority": 6}))
    team.wait("NoClusters", "The priority is 6")
    hub.patch(placed, {"spec": {"policy": {"priority": 5}}})
    team.wait("NoClusters", "may not tolerate the taint gpu")
    hub.patch(tenant, {"spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}]}})
    team.wait("NoClusters", "too old to apply as the account deployer")
    cluster.taint()
    second = team.onboard("-twin")
    team.wait("NoClusters", "more than one tenant")
    for each in (tenant, second):
        eventually(lambda each=each: assert_condition(hub.refresh(each), "Valid", False, "NamespaceShared"))
    hub.delete(second)
    hub.patch(tenant, {"spec": {"serviceAccountName": None}})
    team.wait()

    spec = {"clusterName": cluster.name, "requests": {"cpu": "2"}, "key": "later", "ownerNamespace": team.name}
    booked = hub.create(kinds.CAPACITY_RESERVATION.new(Key("", team.name), spec=spec))
    eventually(lambda: "uses 1 of its quota of 2" in hub.refresh(booked)["status"]["message"])
    hub.delete(placed)
    eventually(lambda: hub.refresh(booked)["status"]["phase"] == "Available")
    wait_used(team, tenant, "2")


@pytest.mark.controls_hub
def test_two_placements_never_both_get_the_last_of_a_quota_whoever_leads(hub_only, hub, sandbox):
    team, rivals = Team(hub_only), [f"web-{number}" for number in range(6)]
    simulated(hub_only, "a")
    tenant = team.onboard(quota={"cpu": "1"})
    with hub.watch(kinds.NAMESPACED.binding, team.name) as changes:
        for number, name in enumerate(rivals):
            hub.create(web(team, name))
            hub.create(team.placement(pick_n(1, hub_only.simulated_labels), name))
            if number == 2:
                sandbox.hub_process.kill()
        sandbox.hub_process.start()
        wait_used(team, tenant, "1")
        hub.patch(tenant, {"spec": {"quota": {"cpu": "2"}}})
        wait_used(team, tenant, "2")
        consistently(lambda: sum(len(team.clusters(each)) for each in rivals) == 2)
    assert len({each["metadata"]["uid"] for _, each in changes}) == 2


def test_members_write_as_the_tenants_account_and_clean_up_without_it(fleet, hub):
    team, member = Team(fleet), fleet.members["member-2"]
    team.onboard(serviceAccountName="deployer")
    hub.create(web(team))
    placed = hub.create(team.placement(pick_fixed("member-2")))
    team.wait("ApplyFailed", f"system:serviceaccount:{team.name}:deployer")
    account = member.create(manifest("v1", "ServiceAccount", "deployer", team.name))
    subject = {"kind": "ServiceAccount", "name": "deployer", "namespace": team.name}
    grant = member.create(role_binding("deployer", team.name, "edit", subject))
    team.wait()
    member.delete(grant)
    member.delete(account)
    hub.delete(placed)
    eventually(lambda: not member.find("Deployment", "web", team.name))


def test_a_team_learns_no_name_from_another_namespace(hub_only, hub):
    team, other = Team(hub_only), Team(hub_only, f"{hub_only.name}-secret")
    simulated(hub_only, "a", capacity={"cpu": "4"})
    wanted = pick_n(1, hub_only.simulated_labels, requests={"cpu": "4"})
    hub.create(web(team))
    hub.create(team.placement(wanted))
    team.wait()
    with (
        hub.watch(kinds.NAMESPACED.binding, team.name) as bindings,
        hub.watch(kinds.NAMESPACED.placement, team.name) as placements,
    ):
        hub.create(web(other, "hidden"))
        hub.create(other.placement(wanted | {"priority": 1, "preemption": "LowerPriority"}, "hidden"))
        other.wait(name="hidden")
        team.wait("NoClusters")
    seen = json.dumps([bindings, placements, hub.list("v1/Event", team.name)])
    assert "preempted-for" in seen
    assert "hidden" not in seen
    assert other.name not in seen


def test_a_team_that_may_not_see_clusters_sees_each_one_that_is_silent(hub_only, hub, tmp_path):
    team = Team(hub_only)
    team.onboard()
    heard, *silent = (hub_only.simulate(each, answer_works=True) for each in "abcde")
    hub.create(web(team))
    hub.create(team.placement(pick_all(hub_only.simulated_labels)))
    team.wait()
    for each in silent:
        each.fall_silent()
    viewer = team.fleetctl(team.user("view"), tmp_path)

    def states():
        return {each["cluster"]: each["state"] for each in viewer.json("status", "web", "-n", team.name)["clusters"]}

    eventually(lambda: states() == {heard.name: "Ready"} | {each.name: "Unreachable" for each in silent})
