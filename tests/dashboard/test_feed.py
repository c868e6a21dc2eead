import random

import orjson
import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.dashboard import cells
from fleet.dashboard.cells import Cells
from fleet.dashboard.patches import merge_patch
from fleet.runtime.errors import Forbidden, Unreachable
from tests.dashboard.generated import GeneratedHub, feed_of, waiting_run
from tests.harness.builders import manifest
from tests.harness.objects import override, rule
from tests.insight.builders import NOW, WEB, binding, condition, member, placed, settings, stored

FAILING = ("Applied", "NotAllWorkHaveBeenApplied")
PATCHES = {
    "nothing for what is equal": ({"a": {"b": [1]}}, {"a": {"b": [1]}}, {}),
    "one leaf of many": ({"a": {"b": 1, "c": 2}}, {"a": {"b": 1, "c": 3}}, {"a": {"c": 3}}),
    "null for what has gone": ({"a": 1, "b": 2}, {"b": None}, {"a": None, "b": None}),
    "a list as a whole": ({"a": [1, 2]}, {"a": [1]}, {"a": [1]}),
    "a new and empty table": ({}, {"a": {}}, {"a": {}}),
}


@pytest.mark.parametrize(("old", "new", "patch"), PATCHES.values(), ids=PATCHES.keys())
def test_a_patch_holds(old, new, patch):
    assert merge_patch(old, new) == patch


def fleet_of_two():
    hub = GeneratedHub(member("a"), member("b"), placed(on=["a", "b"]), binding("a"), binding("b"))
    feed = feed_of(hub)
    feed.refresh()
    return hub, feed


def test_a_changed_binding_is_sent_as_one_cell():
    hub, feed = fleet_of_two()
    before = feed.state
    hub.put(binding("b", stuck=FAILING))
    feed.refresh()
    assert merge_patch(before, feed.state) == {"grid": {"web": {"cells": {"b": "Failed:1:"}}}}


def test_a_binding_that_stays_is_shown_over_one_that_goes():
    hub, feed = fleet_of_two()
    hub.put(stored(binding("a", deleting=True), name="web-old", uid="old"))
    feed.refresh()
    assert feed.state["grid"]["web"]["cells"]["a"] == "Ready:1:"


@pytest.mark.parametrize("seed", range(4))
def test_cells_kept_up_by_changes_equal_cells_worked_out_afresh(seed):
    chance, hub, clusters = random.Random(seed), GeneratedHub(), "abcd"
    kept = Cells(hub.fleet)
    for step in range(80):
        key, name = chance.choice([WEB, Key("team", "web")]), chance.choice(clusters)
        strategy = {"type": chance.choice(["External", "RollingUpdate"])}
        objects = [
            member(name, age=chance.choice([0, 280, 600])),
            binding(name, key=key, revision=chance.choice([None, 0, 1]), stuck=chance.choice([None, FAILING])),
            binding(name, key=key, state=chance.choice(["Bound", "Unscheduled"])),
            *placed(on=chance.sample(clusters, 3), key=key, generation=step, strategy=strategy),
            stored(override("label", settings(), rule())),
        ]
        objects[4]["metadata"]["annotations"][names.PLACEMENT_GENERATION] = "1000"
        chance.choice([hub.put, hub.put, hub.put, hub.remove])(chance.choice(objects))
        now = NOW + chance.choice([0, 30])
        if chance.random() < 0.6:
            assert kept.rows(now) == Cells(hub.fleet).rows(now)


def test_the_page_is_loading_until_every_row_is_known(monkeypatch):
    feed = feed_of(GeneratedHub(member("a"), placed(on=["a"])))
    with monkeypatch.context() as patched:
        patched.setattr(cells, "_SLICE_SECONDS", -1)
        feed.refresh()
    assert feed.state["loading"]
    feed.refresh()
    assert not feed.state["loading"]


def test_a_lost_hub_freezes_what_is_shown_and_dates_it():
    hub, feed = fleet_of_two()
    before, shown = feed.state, feed.detail(WEB, None)
    hub.now += 3600
    hub.troubles = dict.fromkeys((kinds.MEMBER_CLUSTER, kinds.CLUSTER_SCOPED.binding), Unreachable("No answer."))
    feed.refresh()
    assert (feed.state["grid"], feed.state["clusters"]) == (before["grid"], before["clusters"])
    assert feed.state["gaps"]["grid"] == {"since": NOW}
    assert [each["cause"] for each in feed.state["notices"]] == ["Lost"]
    assert feed.detail(WEB, shown) is shown
    assert feed.detail(Key("", "other"), shown) is None


def test_what_may_not_be_read_is_unknown_and_the_rest_is_live():
    hub = GeneratedHub(member("a"), placed(on=["a"]))
    hub.troubles = {kinds.CLUSTER_SCOPED.binding: Forbidden(403, "No.")}
    feed = feed_of(hub)
    feed.refresh()
    assert "grid" not in feed.state
    assert feed.state["gaps"]["grid"] == {"since": None}
    assert feed.state["notices"] == [{"cause": "Forbidden", "message": "No.", "kinds": ["clusterresourcebindings"]}]
    assert (list(feed.state["clusters"]), list(feed.state["placements"])) == (["a"], ["web"])
    assert not feed.state["loading"]


def test_no_value_of_a_placed_object_is_in_the_state():
    placement, policy, revision = placed(on=["a"])
    revision["spec"]["selectedResources"].append(manifest("v1", "Secret", "login", "web", data={"key": "hunter2"}))
    drift = {"path": "/data/key", "valueInHub": "hunter2", "valueInMember": "hunter3"}
    drifted = binding("a", driftedPlacements=[{"kind": "Secret", "name": "login", "observedDrifts": [drift]}])
    feed = feed_of(GeneratedHub(member("a"), placement, policy, revision, drifted))
    feed.refresh()
    sent = orjson.dumps([feed.state, feed.detail(WEB, None)])
    assert b"Ready:1:drift" in sent
    assert b"/data/key" in sent
    assert b"hunter" not in sent


NOT_PENDING = {
    "granted": lambda _, request: request.update(status={"conditions": [condition("Approved")]}),
    "of an earlier run": lambda _, request: request["metadata"].update(annotations={"fleetctl.dev/run-uid": "old"}),
    "of a failed run": lambda run, _: run["status"]["conditions"].append(condition("Succeeded", False)),
}


@pytest.mark.parametrize("change", NOT_PENDING.values(), ids=NOT_PENDING.keys())
def test_an_approval_is_no_longer_offered_once_it_is(change):
    objects = waiting_run("web", ["a"], ["b"])
    feed = feed_of(hub := GeneratedHub(objects))
    feed.refresh()
    assert [each["stage"] for each in feed.state["runs"]["web-run"]["approvals"]] == ["prod"]
    change(*objects)
    hub.put(objects)
    feed.refresh()
    assert feed.state["runs"]["web-run"]["approvals"] == []


def shown_run(objects):
    feed = feed_of(GeneratedHub(objects))
    feed.refresh()
    return feed.state["runs"]["web-run"]


def test_a_wait_beyond_the_calendar_is_shown():
    run, _ = objects = waiting_run("web", ["a"], ["b"])
    task, waiting = {"type": "TimedWait"}, condition("Progressing", False, "StageUpdatingWaiting")
    run["status"]["stagesStatus"][0] |= {"conditions": [waiting], "afterStageTaskStatus": [task]}
    stage = {"name": "canary", "afterStageTasks": [task | {"waitTime": f"{10**20}h"}]}
    run["status"]["stagedUpdateStrategySnapshot"] = {"stages": [stage]}
    assert shown_run(objects)["stages"][0]["waitingFor"] == ["timed wait until 9999-12-31T23:59:59Z"]


def test_a_run_whose_status_cannot_be_read_says_so():
    run, _ = objects = waiting_run("web", ["a"], ["b"])
    run["status"]["stagesStatus"][0]["startTime"] = "0000-01-01T00:00:00Z"
    assert shown_run(objects)["message"] == "Its status cannot be read"


@pytest.mark.parametrize(("reported", "shown"), [("1500m", 1.5), ("1e100", 1e100)])
def test_capacity_is_a_number_whatever_a_member_reports(reported, shown):
    feed = feed_of(GeneratedHub(member("a", cpu=reported)))
    feed.refresh()
    sizes = {part: amount["size"] for part, amount in feed.state["capacity"]["a"]["cpu"].items()}
    assert sizes == {"allocatable": shown, "placed": 0, "reserved": 0, "other": 0, "free": shown}
