import json

import pytest

from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.insight.rows import cluster_rows, placement_rows
from fleet.insight.status import status_of
from tests.insight.builders import NOW, WEB, binding, condition, member, placed, state_with

STATES = {
    "available on the latest revision": ({}, "Ready"),
    "available on an earlier revision": ({"revision": 0}, "Updating"),
    "the member has yet to report": ({"stuck": ("Applied", "ApplyInProgress")}, "Updating"),
    "held by the budget": ({"revision": 0, "stuck": ("RolloutStarted", "RolloutNotStartedYet")}, "Held"),
    "an override fails": ({"stuck": ("Overridden", "OverriddenFailed")}, "Failed"),
    "an object is refused": ({"stuck": ("Applied", "NotAllWorkHaveBeenApplied")}, "Failed"),
    "an object is not available": ({"stuck": ("Available", "NotAllWorkAreAvailable")}, "Unavailable"),
}


def states(fleet):
    return {each["cluster"]: each["state"] for each in status_of(fleet, WEB, NOW)["clusters"]}


@pytest.mark.parametrize(("fields", "state"), STATES.values(), ids=STATES.keys())
def test_state_of_a_cluster(fields, state):
    assert states(state_with(member("a"), placed(on=["a"]), binding("a", **fields))) == {"a": state}


def test_a_step_with_no_report_yet_is_named_in_a_users_words():
    unsent = binding("a")
    del unsent["status"]["conditions"][2:]
    (cluster,) = status_of(state_with(member("a"), placed(on=["a"]), unsent), WEB, NOW)["clusters"]
    assert cluster["message"] == "Waiting for the hub to send its objects"


def test_every_binding_and_every_chosen_cluster_shows_with_the_most_urgent_first():
    fleet = state_with(
        [member("fine"), member("silent", age=600), member("dropped"), member("going"), member("new")],
        placed(on=["fine", "silent", "new"]),
        [binding("fine"), binding("silent"), binding("dropped", state="Unscheduled"), binding("going", deleting=True)],
    )
    assert list(states(fleet).items()) == [
        ("silent", "Unreachable"),
        ("new", "Pending"),
        ("dropped", "Removing"),
        ("going", "Removing"),
        ("fine", "Ready"),
    ]


def test_clusters_past_the_limit_of_stored_decisions_are_counted():
    clusters = [f"c{number}" for number in range(1005)]
    fleet = state_with(placed(on=clusters), [binding(each) for each in clusters])
    assert status_of(fleet, WEB, NOW)["states"] == {"Ready": 1005}


def test_a_cluster_that_waits_for_a_staged_run_is_held():
    staged = placed(on=["a", "b"], strategy={"type": "External"})
    assert states(state_with(staged, binding("a"), binding("b", revision=0))) == {"a": "Ready", "b": "Held"}


def test_ready_for_an_earlier_spec_is_not_shown_as_ready():
    fleet = state_with(placed(on=["a"], generation=2), binding("a"))
    for answer in (status_of(fleet, WEB, NOW), *placement_rows(fleet)):
        assert (answer["ready"], answer["reason"]) == (False, "NotObserved")
    assert states(fleet) == {"a": "Pending"}


def test_problems_name_objects_and_fields_but_no_values():
    secret = {"version": "v1", "kind": "Secret", "namespace": "web", "name": "token"}
    drift = secret | {"observedDrifts": [{"path": "/data/key", "valueInHub": "hunter2"}]}
    failure = secret | {"condition": condition("Applied", False, "FoundDrifts", "it has drifted")}
    stuck = binding("a", stuck=("Applied", "Refused"), failedPlacements=[failure], driftedPlacements=[drift])
    (cluster,) = status_of(state_with(placed(on=["a"]), stuck), WEB, NOW)["clusters"]
    assert [(each["type"], each["name"], each["fields"]) for each in cluster["problems"]] == [
        ("Failed", "token", []),
        ("Drifted", "token", ["/data/key"]),
    ]
    assert "hunter2" not in json.dumps(cluster)


def test_a_missing_placement_is_named_with_its_kind():
    with pytest.raises(FleetError, match="no ResourcePlacement team/web"):
        status_of(state_with(placed()), Key("team", "web"), NOW)


HEALTH = {
    "Ready": {},
    "Silent": {"age": 140},
    "Unreachable": {"age": 301},
    "Unhealthy": {"healthy": False},
    "Joining": {"agentStatus": []},
}


@pytest.mark.parametrize(("state", "fields"), HEALTH.items(), ids=HEALTH.keys())
def test_health_of_a_member(state, fields):
    assert [row["state"] for row in cluster_rows(state_with(member("a", **fields)), NOW)] == [state]
