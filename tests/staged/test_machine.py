from dataclasses import replace

import pytest

from fleet.api.conditions import Condition
from fleet.api.strategy import ApplyStrategy
from fleet.delivery.runs.machine import STUCK_SECONDS, advance
from fleet.hub.delivery.runs import Draft
from fleet.model.views.run import Receipt
from tests.harness.staged import APPROVAL, stage, timed
from tests.staged.model import NEW, NOW, OLD, Model, binding, policy_snapshot, true


def one_stage(clusters="abc", *, dropped=(), count=None, **fields):
    return Model([stage("one", **fields)], dict.fromkeys(clusters, "one"), dropped=dropped, count=count)


@pytest.mark.parametrize(("concurrency", "started"), [(1, "a"), (2, "ab"), ("70%", "ab"), ("1%", "a"), (9, "abc")])
def test_the_window(concurrency, started):
    model = one_stage(maxConcurrency=concurrency)
    model.step()
    assert "".join(model.bound) == started


def test_a_stuck_cluster_is_named_with_its_object_while_other_slots_move():
    model = one_stage(maxConcurrency=2)
    assert model.step().wake_at == NOW + STUCK_SECONDS
    model.bindings["a"].conditions += (Condition("Available", "False", "No", "Deployment shop/web: 0 of 2", 1),)
    model.now += STUCK_SECONDS
    model.finish("b")
    model.step()
    assert (model.reason, model.bound) == ("Stuck", ["a", "b", "c"])
    assert model.message == "Stage one is stuck on a: Deployment shop/web: 0 of 2"
    model.set_state("Stop")
    model.step()
    assert model.reason == "Stuck"
    model.finish("a")
    model.step()
    assert model.reason == "Stopping"


def test_a_timed_wait_runs_from_the_last_cluster_and_a_stop_does_not_restart_it():
    model = one_stage("a", before=[APPROVAL], after=[timed("1m")])
    model.step()
    model.now += 1000
    model.approve()
    model.step()
    model.finish("a")
    deadline = model.step().wake_at
    assert deadline == model.now + 61
    for state in ("Stop", "Run"):
        model.now += 20
        model.set_state(state)
        step = model.step()
    assert (model.reason, step.wake_at) == ("Waiting", deadline)
    model.now = deadline
    model.step()
    assert model.reason == "Succeeded"


def test_stopping_just_before_the_deletes_ends_in_stopped():
    model = one_stage("", dropped="x")
    model.progress.stages[0].conditions = true("Succeeded")
    model.set_state("Stop")
    model.step()
    assert (model.reason, model.deleted) == ("Stopped", [])


def test_a_run_that_only_empties_clusters_succeeds():
    model = one_stage("", dropped="xy", count=0)
    model.step()
    model.finish(*model.deleted)
    model.step()
    assert (model.reason, model.bindings) == ("Succeeded", {})


def test_a_cluster_that_is_selected_again_is_not_emptied():
    model = one_stage("", dropped="x")
    model.bindings["x"].state = "Bound"
    model.step()
    assert (model.reason, model.deleted) == ("Succeeded", [])


def test_an_old_copy_stays_when_its_successor_has_left():
    model = one_stage("ab", dropped="xy", count=2, maxConcurrency=2)
    model.leave("b")
    model.bindings["newcomer"] = binding("newcomer", "Scheduled")
    for _ in range(3):
        model.step()
        model.finish("a", "x", "y")
    assert (model.reason, model.deleted) == ("Succeeded", ["y"])


@pytest.mark.parametrize("fate", ["left", "evicted and chosen again"])
def test_an_old_copy_stays_when_its_successor_goes_after_its_update(fate):
    model = one_stage("a", dropped="x", count=1, after=[APPROVAL])
    model.step()
    model.finish("a")
    model.step()
    if fate == "left":
        model.leave("a")
    else:
        model.bindings["a"] = binding("a", "Scheduled")
    model.approve()
    model.step()
    assert (model.reason, model.deleted) == ("Succeeded", [])


def test_a_run_that_fails_claims_no_start_that_it_did_not_make():
    model = one_stage(before=[APPROVAL], maxConcurrency=2)
    model.step()
    model.approve()
    model.progress.clusters()[1].release = gone = NEW._replace(cluster_overrides=("gone-0",))
    world = replace(model.world(), lost={gone: "an override"}.get)
    step = advance(model.run, model.progress, world, NOW)
    assert step.progress.get("Succeeded").is_false
    assert (step.bind, [each.conditions for each in step.progress.clusters()]) == ([], [()] * 3)
    assert [each.meta.name for each in step.accept] == ["r-before-one"]


def test_unwritten_progress_outlasts_a_stop_but_not_another_status_or_run():
    model = one_stage()
    stored = model.progress
    draft = Draft("r", stored, model.step().progress)
    assert draft.continues("r", stored.copy())
    assert not draft.continues("r", model.progress)
    assert not draft.continues("namesake", stored)


def test_a_momentary_state_of_the_policy_fails_nothing():
    model = one_stage()
    model.policy = None
    assert not model.step().bind
    model.policy = replace(policy_snapshot(), conditions=())
    model.step()
    assert model.bound == ["a"]


def test_an_edit_by_the_scheduler_is_no_preemption():
    model = one_stage()
    model.step()
    model.bindings["a"].conditions = ()
    assert [each.cluster for each in model.step().announce] == ["a"]
    assert model.reason == "Progressing"


def test_a_cluster_that_the_scheduler_holds_keeps_its_turn():
    model = one_stage()
    model.objections["a"] = "its gang is incomplete"
    assert not model.step().bind
    assert (model.bound, model.message) == ([], "Updating stage one; a waits because its gang is incomplete")


@pytest.mark.parametrize(
    ("state", "conditions", "announced"),
    [("Bound", (), ["a"]), ("Bound", true("RolloutStarted"), []), ("Scheduled", (), [])],
    ids=["never announced", "announced", "not bound"],
)
def test_a_held_cluster_is_sent_what_an_earlier_run_gave_it_so_that_it_can_report(state, conditions, announced):
    model = one_stage()
    model.bindings["a"] = binding("a", state, conditions)
    model.objections["a"] = "the member has yet to report"
    assert [each.cluster for each in model.step().announce] == announced


def test_a_cluster_bound_just_before_a_kill_is_followed_by_a_stop():
    model = one_stage()
    model.step(lose_status=True)
    model.set_state("Stop")
    model.step()
    assert model.reason == "Stopping"


UPSETS = {
    "placement web was deleted": lambda m: setattr(m, "placement", None),
    "made again": lambda m: setattr(
        m.run.meta, "annotations", Receipt("r", "r", "earlier").to_patch(m.run.meta)["metadata"]["annotations"]
    ),
    "apply strategy of web": lambda m: setattr(m.placement, "apply_strategy", ApplyStrategy("ReportDiff")),
    "policy of web has changed": lambda m: setattr(m.policy, "index", 1),
    "the policy of web": lambda m: setattr(m.policy, "number_of_clusters", 4),
    "status was edited": lambda m: m.progress.stages.clear(),
    "b needs its snapshot, which was deleted": lambda m: setattr(m, "lost", "its snapshot"),
    "the run other has pre-empted it on a": lambda m: m.rebind("a", OLD, by="other"),
    "another writer has pre-empted it": lambda m: m.rebind("a", OLD, by="r"),
}


@pytest.mark.parametrize(("message", "change"), UPSETS.items(), ids=UPSETS)
def test_what_fails_a_run(message, change):
    model = one_stage(count=3)
    model.step()
    model.finish("a")
    change(model)
    model.step()
    assert (model.reason, model.bound) == ("Failed", ["a"])
    assert message in model.progress.get("Succeeded").message


def test_a_request_for_another_stage_fails_the_run():
    model = one_stage(before=[APPROVAL])
    model.step()
    model.approvals["r-before-one"].stage = "two"
    model.step()
    assert model.progress.stages[0].get("Succeeded").reason == "StageUpdatingFailed"


@pytest.mark.parametrize(("asked", "bound"), [(True, ["a"]), (False, [])])
def test_an_unmarked_request_counts_only_if_the_run_has_asked(asked, bound):
    model = one_stage(before=[APPROVAL])
    model.step(lose_status=not asked)
    request = model.approvals["r-before-one"]
    request.meta.annotations, request.conditions = {}, true("Approved")
    model.step()
    assert model.bound == bound


@pytest.mark.parametrize(
    ("reason", "tolerated", "outcome"),
    [("ClusterUnreachable", 1, "Succeeded"), ("ClusterUnreachable", 0, "Failed"), ("RemovalHeld", 1, "Progressing")],
)
def test_a_cluster_that_is_out_of_contact_has_the_same_deadline(reason, tolerated, outcome):
    model = one_stage("ab", progressDeadline="1m", maxFailures=tolerated)
    model.objections, model.hold_reason = {"a": "it is away"}, reason
    model.step()
    model.now += 62
    for _ in range(3):
        model.step()
        model.finish("b")
    assert model.reason == outcome
