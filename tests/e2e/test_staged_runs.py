"""Staged runs on simulated clusters."""

import time

import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.times import format_time, parse_time
from fleet.model.views.run import TARGET_RUN
from tests.harness import builders, condition, consistently, eventually, pick_all, pick_fixed, pick_n, states
from tests.harness.staged import (
    APPROVAL,
    EXTERNAL,
    SUCCEEDED,
    Staged,
    evict,
    restored,
    stage,
    timed,
    verdict,
    warning,
)

DONE = {"Started": "True/ClusterUpdatingStarted", "Succeeded": "True/ClusterUpdatingSucceeded"}


@pytest.fixture
def staged(hub_only):
    return Staged(hub_only)


def stage_status(run, index):
    return run["status"]["stagesStatus"][index]


def test_a_run_goes_through_its_stages_and_outlives_changes_to_the_fleet(staged, hub):
    staged.join(a="canary", b="prod", c="prod", d="prod")
    staged.set_up(
        stage("canary", after=[APPROVAL]), stage("nobody", after=[APPROVAL]), stage("prod", before=[APPROVAL])
    )
    run = staged.run(state="Initialize")
    planned = staged.wait(run, "InitializedSuccessfully")
    assert list(states(planned)) == ["Initialized"]
    assert planned["metadata"]["finalizers"] == [names.RUN_FINALIZER]
    assert set(staged.revisions().values()) == {None}

    staged.set_state(run, "Run")
    request = staged.request(run, "after-canary")
    assert request["metadata"]["labels"]["kubernetes-fleet.io/taskType"] == "afterStage"
    staged.join(e="prod")
    staged.clusters["a"].label({"stage": "prod"})
    staged.clusters["b"].label({"stage": "elsewhere"})
    hub.force_delete(staged.clusters["c"].object)
    staged.clusters["d"].taint({"key": "drain", "effect": "NoSchedule"})
    eventually(lambda: staged.revisions() == {"a": 0, "b": None, "d": None, "e": None})
    staged.approve(request)
    staged.approve(staged.request(run, "before-prod"))

    done = staged.wait(run, "Succeeded")
    assert staged.revisions() == {"a": 0, "b": 0, "d": 0, "e": None}
    assert states(stage_status(done, 0)) == states(done["status"]["deletionStageStatus"]) == SUCCEEDED
    assert states(stage_status(done, 1))["Succeeded"] == "True/StageUpdatingSkippedNoClusters"
    assert stage_status(done, 1)["clusters"] == []
    assert [states(each) for each in stage_status(done, 2)["clusters"]] == [DONE] * 3
    assert condition(stage_status(done, 2)["clusters"][1], "Succeeded")["message"].startswith("Skipped: ")
    assert states(hub.refresh(request))["ApprovalAccepted"] == "True/ApprovalRequestApprovalAccepted"

    hub.delete(run)
    eventually(lambda: not hub.find("ClusterStagedUpdateRun", run["metadata"]["name"]))
    assert not hub.find("ClusterApprovalRequest", request["metadata"]["name"])
    assert staged.revisions()["b"] == 0


def test_a_run_may_be_applied_before_all_that_it_needs(hub_only, hub, name):
    staged = Staged(hub_only, namespace=name)
    staged.join(a="all")
    hub_only.app()
    run = staged.run()
    assert f"the placement {name} does not exist" in warning(hub, run, "UpdateRunWaitingToInitialize")
    policy, selectors = pick_all(hub_only.simulated_labels), [builders.selector("ConfigMap", "settings")]
    hub_only.place(policy, namespace=name, selectors=selectors, strategy=EXTERNAL)
    patch = {"op": "add", "path": "/data/key", "value": "overridden"}
    rules = [{"clusterSelector": {"clusterSelectorTerms": []}, "jsonPatchOverrides": [patch]}]
    spec = {"resourceSelectors": selectors, "policy": {"overrideRules": rules}}
    for scope in ("Namespaced", "Cluster"):
        placement = {"placement": {"name": name, "scope": scope}}
        hub.create(kinds.NAMESPACED.override.new(Key(name, scope.lower()), spec=spec | placement))
    staged.strategy(stage("all", after=[APPROVAL]))
    staged.approve(staged.request(run, "after-all"))

    (cluster,) = stage_status(staged.wait(run, "Succeeded"), 0)["clusters"]
    assert cluster["resourceOverrideSnapshots"] == [{"name": "namespaced-0", "namespace": name}]
    (work,) = staged.clusters["a"].works()
    assert work["spec"]["workload"]["manifests"][0]["data"] == {"key": "overridden"}

    staged.edit("next")
    late = staged.wait(staged.run("late", "Initialize"), "InitializedSuccessfully")
    hub.delete(("ResourceOverride", "namespaced", name))
    eventually(lambda: not hub.find("ResourceOverride", "namespaced", name))
    staged.set_state(late, "Run")
    staged.wait(late, "Failed", f"needs the override snapshot {name}/namespaced-0, which was deleted")
    assert staged.revisions() == {"a": 0}


@pytest.mark.controls_hub
@pytest.mark.long
def test_a_restart_keeps_the_deadline_and_the_request_and_a_waiting_run_writes_nothing(staged, hub, hub_process):
    staged.join(a="canary", b="prod", silent=["b"])
    staged.set_up(stage("canary", after=[timed("1h"), APPROVAL]), stage("prod"))
    run = staged.run()
    waiting, request = staged.wait(run, "Waiting", "after-stage"), staged.request(run, "after-canary")

    def writes():
        return {
            name: count for name, count in hub.writes().items() if name.startswith(("clusterstaged", "clusterappr"))
        }

    before = writes()
    hub_process.kill()
    hub_process.start()
    consistently(lambda: hub.refresh(run) == waiting)
    assert writes() == before
    assert hub.refresh(request) == request

    staged.set_state(run, "Stop")
    stopped = staged.wait(run, "Stopped")
    since = [condition(stage_status(each, 0), "Progressing")["lastTransitionTime"] for each in (waiting, stopped)]
    assert since[0] == since[1]
    staged.approve(request)
    # As if the hour had passed while it was stopped.
    condition(stage_status(stopped, 0), "Progressing")["lastTransitionTime"] = format_time(parse_time(since[0]) - 3601)
    hub.patch_status(run, stopped["status"])
    assert "ApprovalAccepted" not in states(hub.refresh(request))
    staged.set_state(run, "Run")
    staged.wait(run, "Progressing", "prod")

    hub_process.kill()
    staged.set_state(run, "Stop")
    hub_process.start()
    staged.wait(run, "Stopping")
    staged.answer("b")
    staged.wait(run, "Stopped")
    staged.set_state(run, "Run")
    staged.wait(run, "Succeeded")


@pytest.mark.controls_hub
@pytest.mark.long
def test_a_large_run_repeats_no_write_however_often_the_hub_is_killed(staged, hub, hub_process):
    staged.join(**{f"c{n:02}": "prod" if n else "canary" for n in range(20)})
    staged.set_up(stage("canary", after=[APPROVAL]), stage("prod", maxConcurrency=2))

    def kill_once(reached):
        eventually(reached)
        hub_process.kill()
        hub_process.start()

    def updated():
        return list(staged.revisions().values()).count(0)

    with hub.watch("ClusterApprovalRequest", labels={TARGET_RUN: f"{staged.name}-r"}) as requests:
        run = staged.run()
        kill_once(lambda: staged.fleet.children("ClusterResourceSnapshot"))
        kill_once(updated)
        staged.approve(staged.request(run, "after-canary"))
        for count in (2, 11, 20):
            kill_once(lambda count=count: updated() >= count)
        done = staged.wait(run, "Succeeded")
    assert [change for change, _ in requests].count("ADDED") == 1
    assert [states(each) for each in stage_status(done, 1)["clusters"]] == [DONE] * 19
    assert [each["metadata"]["generation"] for each in staged.fleet.bindings().values()] == [2] * 20
    assert len(staged.fleet.children("ClusterResourceSnapshot")) == 1


def test_an_approval_counts_only_for_the_run_that_asked(staged, hub):
    staged.join(a="all")
    staged.set_up(stage("all", before=[APPROVAL]))
    first = staged.run()
    staged.wait(first, "Waiting")
    old = staged.request(first, "before-all")
    hub.delete(first)
    eventually(lambda: not hub.find("ClusterStagedUpdateRun", first["metadata"]["name"]))
    leftover = hub.create(restored(old))
    staged.approve(leftover)

    run = staged.run()
    staged.wait(run, "Waiting")
    request = staged.request(run, "before-all")
    assert request["metadata"]["uid"] != leftover["metadata"]["uid"]
    staged.approve(request, observedGeneration=0)
    assert "observedGeneration 1" in warning(hub, request, "ApprovalIgnored")
    assert staged.revisions() == {"a": None}
    hub.delete(request)
    staged.approve(staged.request(run, "before-all"))
    staged.wait(run, "Succeeded")


def test_a_stuck_run_names_the_object_and_a_preempted_one_the_other_run(staged, hub):
    staged.join(a="all", b="all", silent=["a"])
    staged.set_up(stage("all"))
    first = staged.run("first")
    staged.answer("a", available=False)
    status = staged.wait(first, "Progressing")["status"]
    status["stagesStatus"][0]["clusters"][0]["conditions"][0]["lastTransitionTime"] = format_time(time.time() - 301)
    hub.patch_status(first, status)
    staged.wait(first, "Stuck", f"{staged.name}-a: ConfigMap {staged.name}/settings")
    assert staged.revisions() == {"a": 0, "b": None}

    staged.edit("mended")
    second = staged.run("second")
    failed = staged.wait(first, "Failed", f"the run {second['metadata']['name']} has pre-empted it")
    assert states(stage_status(failed, 0)["clusters"][0])["Succeeded"] == "False/ClusterUpdatingFailed"
    staged.answer("a", 1)
    staged.wait(second, "Succeeded")
    assert staged.revisions() == {"a": 1, "b": 1}


def test_bad_input_is_explained_and_changes_no_binding(staged, hub, name):
    staged.join(a="one", b="two")
    staged.set_up(stage("one"), stage("two"))
    staged.fleet.place(pick_fixed("nowhere"), name=f"{name}-rolling", selectors=[builders.selector("Namespace", name)])
    strategies = {
        f"no stage matches {name}-b": [stage("one")],
        f"{name}-a is in two stages, one and all": [stage("one"), stage("all", {})],
        "2 stages named one": [stage("one"), stage("one", {"stage": "two"})],
    }
    runs = {
        f"revision 7 of {name} does not exist": staged.run("index", resourceSnapshotIndex="7"),
        "set its spec.strategy.type to External": staged.run("rolling", placementName=f"{name}-rolling"),
    }
    for number, (message, stages) in enumerate(strategies.items()):
        hub.create(kinds.CLUSTER_SCOPED.strategy.new(Key("", f"{name}-{number}"), spec={"stages": stages}))
        runs[message] = staged.run(number, stagedRolloutStrategyName=f"{name}-{number}")
    for message, run in runs.items():
        assert list(staged.wait(run, "InitializedFailed", message)["status"]) == ["conditions"]
    assert [each["metadata"]["generation"] for each in staged.fleet.bindings().values()] == [1, 1]
    assert not staged.fleet.children("ClusterResourceSnapshot")


def test_history_is_kept_for_an_unfinished_run_and_a_restored_run_does_nothing(staged, hub, name):
    staged.join(a="all")
    staged.set_up(stage("all"), revisionHistoryLimit=1)
    planned = staged.wait(staged.run("planned", "Initialize"), "InitializedSuccessfully")
    staged.edit("one")
    finished = staged.wait(staged.run("finished"), "Succeeded")
    assert staged.revisions() == {"a": 1}
    staged.set_state(planned, "Run")
    staged.wait(planned, "Succeeded")
    assert staged.revisions() == {"a": 0}
    staged.edit("two")
    staged.wait(staged.run("last"), "Succeeded")
    eventually(lambda: len(staged.fleet.children("ClusterResourceSnapshot")) == 1)
    pruned = staged.run("pruned", resourceSnapshotIndex="0")

    staged.edit("never released")
    backups = {"Succeeded": hub.refresh(finished), "InitializedFailed": planned}
    for reason, backup in backups.items():
        hub.delete(backup)
        eventually(lambda backup=backup: not hub.find(backup["kind"], backup["metadata"]["name"]))
        copy = restored(backup)
        copy["spec"]["state"] = "Run"
        staged.wait(hub.create(copy), reason, "restored without its status")
    staged.wait(pruned, "InitializedFailed", f"revision 0 of {name} was pruned; choose one of 2")
    assert staged.revisions() == {"a": 2}


def test_switching_to_external_disturbs_nothing_and_only_a_run_empties_a_cluster(staged, hub, name):
    staged.join(a="all", b="all")
    staged.set_up(stage("all"), policy=pick_n(2, staged.fleet.simulated_labels), strategy={})
    placement, bindings = staged.fleet.wait_ready(), staged.fleet.bindings()
    works = [cluster.works() for cluster in staged.clusters.values()]
    hub.patch(placement, {"spec": {"strategy": EXTERNAL}})
    staged.wait(staged.run("same"), "Succeeded")
    assert staged.fleet.bindings() == bindings
    assert [cluster.works() for cluster in staged.clusters.values()] == works

    outdated = staged.wait(staged.run("outdated", "Initialize"), "InitializedSuccessfully")
    hub.patch(placement, {"spec": {"policy": {"numberOfClusters": 0}}})
    staged.wait(outdated, "Failed", f"the policy of {name} has changed")
    eventually(lambda: not staged.revisions())
    assert len(staged.fleet.children("ClusterResourceBinding")) == 2
    done = staged.wait(staged.run("empty"), "Succeeded")
    assert [states(each) for each in done["status"]["deletionStageStatus"]["clusters"]] == [DONE] * 2
    assert not staged.fleet.children("ClusterResourceBinding")


def test_a_cluster_evicted_during_its_update_is_skipped(staged, hub):
    staged.join(a="all", b="all", silent=["a"])
    staged.set_up(stage("all"))
    run = staged.run()
    staged.wait(run, "Progressing")
    assert verdict(hub, evict(staged.fleet, "a"))["status"] == "True"
    first, _ = stage_status(staged.wait(run, "Succeeded"), 0)["clusters"]
    assert condition(first, "Succeeded")["message"].startswith("Skipped: ")


def test_a_run_starts_no_member_of_a_gang_before_the_others_are_placed(staged, hub, name):
    staged.join(a="all")
    hub.create(kinds.GANG.new(Key("", name), spec={"minMembers": 2}))
    policy = pick_n(1, staged.fleet.simulated_labels, gang=name)
    staged.set_up(stage("all"), policy=policy)
    run = staged.run()
    eventually(lambda: "gang" in warning(hub, run, "UpdateRunWaitingToInitialize"))
    assert not staged.clusters["a"].works()
    staged.fleet.place(policy, name=f"{name}-2", selectors=[builders.selector("Namespace", name)], strategy=EXTERNAL)
    staged.wait(run, "Succeeded")
