"""Runs that start themselves."""

import json

import pytest

from tests.harness import Refused, assert_condition, deployment, eventually, pick_all, pick_n
from tests.harness.builders import placement
from tests.harness.cli import assert_explained
from tests.harness.in_process import against
from tests.harness.objects import override, rule
from tests.harness.releases import DEADLINE, Released, canary, production
from tests.harness.staged import APPROVAL, Staged, evict, stage, verdict

IMAGE = "/spec/template/spec/containers/0/image"


@pytest.mark.parametrize("namespaced", [False, True])
def test_each_change_goes_out_and_a_bad_one_comes_back(fleet, namespaced):
    app = Released(fleet, namespaced=namespaced).by_pipeline(canary(), production(), revisionHistoryLimit=1)
    app.wait()
    app.push(2)
    app.must("wait")
    assert app.images() == ["2"] * 3

    app.stages(canary(progressDeadline=DEADLINE), production())
    with fleet.members["member-2"].watch("Deployment", app.name) as changes:
        app.push("broken")
        failure = app.ctl("wait")
        assert (failure.returncode, "Revision 2 has failed: member-1 was not available" in failure.stderr) == (3, True)
        app.wait("RolledBack", "The fleet is back on revision 1")
        app.reaches("2", "2", "2")
    assert "broken" not in json.dumps(changes)

    # As a GitOps tool does at each sync.
    app.push("broken")
    fleet.hub.patch(app.placement(), {"metadata": {"annotations": None}})
    app.stages(canary(), production())
    app.push(3)
    app.must("wait")
    eventually(lambda: list(app.runs()) == [4])
    assert [each["outcome"] for each in app.placement()["status"]["rollout"]["attempts"]][-2:] == [
        "RolledBack",
        "Succeeded",
    ]


@pytest.mark.parametrize("change", ["added", "deleted"])
def test_a_rollback_brings_the_earlier_overrides_back(fleet, hub, change):
    app, web = Released(fleet), deployment("web", fleet.name)
    if change == "deleted":
        app.push("broken")
        mend = hub.create(override("image", web, rule(("replace", IMAGE, "web:1"))))
    app.by_pipeline(canary(), production()).wait()
    app.stages(canary(progressDeadline=DEADLINE), production())
    hub.delete(mend) if change == "deleted" else hub.create(
        override("image", web, rule(("replace", IMAGE, "web:broken")))
    )
    app.reaches("broken", "1", "1")
    app.wait("RolledBack", "The change of overrides to revision 0 has failed")
    app.reaches("1", "1", "1")


def test_a_newer_change_starts_again_from_the_first_stage(fleet, hub):
    app = Released(fleet).by_pipeline(canary(after=[APPROVAL]), production())
    app.approve(1)
    app.wait()
    app.push(2)
    app.wait("WaitingForApproval", f"{app.name}-2")
    app.push(3)
    app.wait("WaitingForApproval", f"{app.name}-3")
    assert app.images() == ["3", "1", "1"]
    assert_condition(app.runs()[2], "Succeeded", False, "UpdateRunSuperseded", "a newer change")
    assert_explained(app.ctl("approve", run=2), "superseded")
    assert_explained(app.ctl("run", "start", "--strategy", app.name), "pipeline")

    # Revision 1 never succeeded, so the canary goes further back.
    app.must("rollout", "undo")
    app.reaches("1", "1", "1")
    app.wait("RolledBack", "Revision 2 was undone")
    app.must("rollout", "retry")
    app.approve(4)
    app.wait()
    assert app.images() == ["3"] * 3


def test_with_stop_the_failed_copy_stays_and_a_first_release_has_nowhere_to_go(fleet):
    app = Released(fleet)
    app.push("broken")
    app.by_pipeline(canary(progressDeadline="2s"), production(), on_failure="Stop")
    app.wait("RolloutFailed", "Revision 0 has failed and goes no further")
    assert_explained(app.ctl("rollout", "undo"), "no earlier release")
    fleet.hub.patch(app.placement(), {"spec": {"strategy": {"pipeline": {"onFailure": "Rollback"}}}})
    app.must("rollout", "retry")
    app.wait("RolledBack", "The failed copy stays on member-1")
    assert app.images() == ["broken", None, None]


def test_a_pipeline_says_what_it_lacks_and_starts_once_it_has_it(fleet):
    app = Released(fleet).by_pipeline()
    app.wait("PipelineBlocked", f"the strategy {app.name} does not exist")
    app.stages(canary())
    app.wait("PipelineBlocked", "no stage matches member-2, member-3")
    app.stages(canary(), production())
    app.wait()
    assert list(app.runs()) == [1]


def test_a_running_placement_takes_a_pipeline_without_a_run_and_a_policy_edit_starts_one(fleet, hub):
    app = Released(fleet).place({}, pick_n(1, {"env": "prod"}))
    app.wait()
    app.stages(production(before=[APPROVAL]))
    hub.patch(app.placement(), {"spec": {"strategy": {"type": "External", "pipeline": {"strategyName": app.name}}}})
    app.wait()
    assert app.runs() == {}
    hub.patch(app.placement(), {"spec": {"policy": {"numberOfClusters": 2}}})
    app.wait("WaitingForApproval")
    assert app.images().count("1") == 1
    app.approve(1)
    app.reaches(None, "1", "1")


def pipeline_on_simulated(hub_only, *stages, policy=None):
    staged = Staged(hub_only)
    staged.join(a="canary", b="prod")
    strategy = {"type": "External", "pipeline": {"strategyName": staged.name}}
    staged.set_up(*stages, policy=policy, strategy=strategy)
    return staged


def run_of(staged, number):
    return eventually(lambda: staged.hub.find(staged.family.run, f"{staged.name}-{number}"))


def test_a_cluster_that_joins_gets_what_succeeded_last_and_waits_for_no_approval(hub_only):
    staged = pipeline_on_simulated(hub_only, stage("canary"), stage("prod", before=[APPROVAL]))
    staged.approve(staged.request(run_of(staged, 1), "before-prod"))
    hub_only.wait_ready()
    staged.edit("new")
    request = staged.request(run_of(staged, 2), "before-prod")
    staged.join(c="prod")
    eventually(lambda: staged.revisions() == {"a": 1, "b": 0, "c": 0})
    staged.approve(request)
    hub_only.wait_ready()
    assert staged.revisions() == {"a": 1, "b": 1, "c": 1}
    assert not staged.hub.find(staged.family.run, f"{staged.name}-3")


def test_a_stage_whose_clusters_were_all_skipped_proves_nothing(hub_only):
    staged = Staged(hub_only)
    staged.join(a="canary", b="prod", silent="a")
    strategy = {"type": "External", "pipeline": {"strategyName": staged.name}}
    staged.set_up(stage("canary"), stage("prod"), strategy=strategy)
    canary_ = staged.clusters["a"]
    (work,) = eventually(canary_.works)
    canary_.taint({"key": "gone", "effect": "NoSchedule"})
    verdict(staged.hub, evict(hub_only, "a"))
    eventually(lambda: "deletionTimestamp" in staged.hub.refresh(work)["metadata"])
    canary_.release(staged.hub.refresh(work))
    hub_only.wait_for("Ready", False, "PipelineBlocked", "Stage canary proves nothing")
    assert staged.revisions() == {"b": None}
    staged.join(c="canary")
    hub_only.wait_ready()
    assert staged.revisions() == {"b": 0, "c": 0}


def test_a_stage_goes_on_past_as_many_failures_as_it_allows(hub_only):
    staged = Staged(hub_only)
    staged.join(a="all", b="all", silent="a")
    staged.set_up(stage("all", progressDeadline="2s", maxFailures="50%"))
    (ran,) = staged.wait(staged.run(), "Succeeded")["status"]["stagesStatus"]
    assert [each["conditions"][-1]["status"] for each in ran["clusters"]] == ["False", "True"]


def test_runs_by_hand_say_when_they_are_superseded_stopped_or_have_gone_back(hub_only, sandbox):
    staged, ctl = Staged(hub_only), against(sandbox.kubeconfig("hub"))
    staged.join(a="one", b="two")
    staged.set_up(stage("one", after=[APPROVAL]), stage("two"), policy=pick_all(hub_only.simulated_labels))
    request = staged.request(old := staged.run("old"), "after-one")
    staged.set_state(old, "Stop")
    staged.wait(old, "Stopped")
    staged.approve(request)
    shown = ctl.must("run", "status", old["metadata"]["name"]).stdout
    assert ("Stopped" in shown, "Waiting" in shown, "approval" in shown) == (True, False, False)

    staged.strategy(stage("one"), stage("two"))
    staged.edit("new")
    staged.wait(staged.run("new"), "Succeeded")
    staged.wait(old, "Superseded", f"the run {staged.name}-new, which is newer and has finished")

    staged.wait(staged.run("back", resourceSnapshotIndex="0"), "Succeeded")
    why = f"Revision 0 runs on purpose: the run {staged.name}-back went back to it"
    eventually(lambda: why in ctl.must("status", staged.name).stdout)


def test_a_pipeline_needs_the_external_strategy(hub, name):
    with pytest.raises(Refused, match="pipeline needs the strategy type External"):
        hub.create(placement(name, strategy={"pipeline": {"strategyName": "canary"}}), dry_run=True)
