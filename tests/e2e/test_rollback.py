"""Rolling updates that come back, and `fleetctl rollout`."""

import json

import pytest

from tests.harness import deployment, eventually, pick_n
from tests.harness.cli import assert_explained
from tests.harness.objects import override, rolling, rule
from tests.harness.releases import DEADLINE, Released, canary, production
from tests.harness.staged import evict, stage, verdict

GUARDED = {"rollingUpdate": {"progressDeadline": DEADLINE, "onFailure": "Rollback"}}


def guard(app):
    app.wait()
    app.hub.patch(app.placement(), {"spec": {"strategy": GUARDED}})
    app.wait()
    return app


@pytest.mark.parametrize("namespaced", [False, True])
def test_a_rolling_update_that_misses_its_deadline_comes_back(fleet, namespaced):
    app = guard(Released(fleet, namespaced=namespaced).place(rolling(1), revisionHistoryLimit=1))
    app.push("broken")
    app.wait("RolledBack", "Revision 1 has failed: member-1 was not available within 4s")
    app.wait("RolledBack", "The fleet is back on revision 0")
    app.reaches("1", "1", "1")
    assert_explained(app.ctl("rollout", "undo"), "taken back already")
    app.must("rollout", "retry")
    app.reaches("broken", "1", "1")
    app.reaches("1", "1", "1")


def test_an_override_that_cannot_be_applied_is_rolled_back(fleet, hub):
    app = guard(Released(fleet).place(rolling(1)))
    hub.create(override("bad", deployment("web", app.name), rule(("replace", "/spec/no/such", 1))))
    app.wait("RolledBack", "The fleet is back on revision 0")
    eventually(lambda: not any("resourceOverrideSnapshots" in each["spec"] for each in fleet.bindings().values()))
    assert [each["outcome"] for each in json.loads(app.must("history", "-o", "json"))] == ["Succeeded"]


def test_diff_shows_what_an_override_changes_on_a_cluster(fleet, hub):
    app = guard(Released(fleet).place(rolling(1)))
    image = "/spec/template/spec/containers/0/image"
    hub.create(override("bad", deployment("web", app.name), rule(("replace", image, "web:broken"))))
    app.wait("RolledBack")
    assert '"web:1" -> "web:broken"' in app.must("diff", "--cluster", "member-1")


def test_undo_holds_until_the_content_changes_and_history_tells_the_story(fleet):
    app = Released(fleet).place(rolling(1))
    app.wait()
    assert_explained(app.ctl("rollout", "undo"), "no earlier release")
    assert_explained(app.ctl("rollout", "retry"), "no release has failed")
    for tag in (2, 3):
        app.push(tag, annotations={"kubernetes.io/change-cause": f"release {tag}"})
        app.must("wait")
    assert "to revision 1" in app.must("rollout", "undo")
    app.reaches("2", "2", "2")
    assert_explained(app.ctl("rollout", "undo", "--to-revision", 7), "no revision 7; choose --to-revision from 1, 0")
    app.must("rollout", "undo", "--to-revision", 0)
    app.reaches("1", "1", "1")
    app.wait("RolledBack", "Revision 2 was undone. The fleet is back on revision 0")

    rows = json.loads(app.must("history", "-o", "json"))
    assert [(each["outcome"], each["changeCause"], len(each["clusters"])) for each in rows] == [
        ("Restored", "", 3),
        ("Succeeded", "release 2", 0),
        ("Undone", "release 3", 0),
    ]
    assert "~Deployment/web" in app.must("history").splitlines()[-1]
    app.push(4)
    app.must("wait")


@pytest.mark.parametrize("kind", ["rolling update", "pipeline"])
def test_a_pause_outlasts_a_sync_and_lets_repair_and_failover_go_on(fleet, hub, kind):
    app, policy = Released(fleet), pick_n(2)
    app.by_pipeline(stage("all", {}), policy=policy) if kind == "pipeline" else app.place(rolling(1), policy)
    app.wait()
    app.must("rollout", "pause")
    app.push(2)
    stored = app.wait("Paused", "rollout resume")
    hub.patch(stored, {"metadata": {"annotations": None}})

    first, _ = sorted(fleet.bindings())
    fleet.members[first].delete(("Deployment", "web", app.name))
    eventually(lambda: app.images().count("1") == 2)
    before = fleet.bindings()[first]["metadata"]["uid"]
    assert verdict(hub, evict(fleet, first))["status"] == "True"
    eventually(lambda: before not in [each["metadata"]["uid"] for each in fleet.bindings().values()])
    eventually(lambda: app.wait("Paused")["status"]["summary"]["available"] == 2)
    assert "2" not in app.images()

    app.must("rollout", "resume")
    app.must("wait")
    eventually(lambda: app.images().count("2") == 2)


def test_an_undo_goes_only_to_what_has_succeeded_and_leaves_the_apply_strategy(fleet, hub):
    app = Released(fleet)
    app.push("broken")
    app.place(rolling("100%")).reaches("broken", "broken", "broken")
    app.push(2)
    app.must("wait")
    assert_explained(app.ctl("rollout", "undo"), "no earlier release is known to have succeeded", "from 0")
    hub.patch(app.placement(), {"spec": {"strategy": {"applyStrategy": {"type": "ServerSideApply"}}}})
    app.wait()
    assert_explained(app.ctl("rollout", "undo"), "only its apply strategy has changed")


def test_production_can_be_taken_off_a_release_that_never_passed(fleet, hub):
    app = Released(fleet).by_pipeline(canary(progressDeadline=DEADLINE), production())
    app.wait()
    app.stages(canary(progressDeadline=DEADLINE), production(afterStageTasks=[{"type": "Approval"}]))
    app.push(2)
    app.wait("WaitingForApproval")
    app.push("broken")
    app.wait("RolledBack", "never passed all stages stays on member-2, member-3")
    app.must("rollout", "undo")
    app.reaches("1", "1", "1")
