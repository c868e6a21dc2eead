"""The rules of the remaining kinds, and the served versions of all of them."""

import pytest

from fleet.api import kinds
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.models import KINDS
from fleet.api.openapi import structural_schema
from tests.harness.admission import ACCEPTED, assert_verdict, cases, new
from tests.harness.builders import selector


def twins(role):
    return (getattr(CLUSTER_SCOPED, role), getattr(NAMESPACED, role))


MEMBERS, BUDGETS, EVICTIONS = (kinds.MEMBER_CLUSTER,), (kinds.DISRUPTION_BUDGET,), (kinds.EVICTION,)
STRATEGIES, RUNS, APPROVALS = twins("strategy"), twins("run"), twins("approval")

APPROVAL, WAIT = {"type": "Approval"}, {"type": "TimedWait", "waitTime": "1h30m"}
RUN = {"placementName": "absent", "stagedRolloutStrategyName": "absent"}
REQUEST = {"parentStageRollout": "absent", "targetStage": "canary"}
EVICTION = {"placementName": "absent", "clusterName": "east"}


def tainted(*taints):
    return {"identity": {"kind": "User", "name": "agent"}, "taints": [t | {"effect": "NoSchedule"} for t in taints]}


def stage(**fields):
    return {"stages": [{"name": "canary", **fields}]}


NO_WAIT = "AfterStageTaskType is Approval, waitTime is not allowed"
BAD_AMOUNT = (
    "If supplied value is String should match regex '^(100|[0-9]{1,2})%$' "
    "or If supplied value is Integer must be greater than or equal to 0"
)

CREATIONS = {
    "taints": (MEMBERS, tainted({"key": "a.b/c"}, {"key": "a.b/c", "value": "d"}, {"key": "e", "value": ""}), ACCEPTED),
    "an illegal taint key": (
        MEMBERS,
        tainted({"key": "key@1"}),
        "name part must consist of alphanumeric characters, '-', '_' or '.', "
        "and must start and end with an alphanumeric character",
    ),
    "an empty taint key": (MEMBERS, tainted({"key": ""}), "must be a label key"),
    "an illegal taint value": (MEMBERS, tainted({"key": "a", "value": "-"}), "must be a label value"),
    "a taint twice": (MEMBERS, tainted({"key": "a"}, {"key": "a"}), "taints must be unique"),
    "tasks": (STRATEGIES, stage(beforeStageTasks=[APPROVAL], afterStageTasks=[APPROVAL, WAIT]), ACCEPTED),
    "a percentage at once": (STRATEGIES, stage(maxConcurrency="1%"), ACCEPTED),
    "none at once": (STRATEGIES, stage(maxConcurrency=0), "maxConcurrency must be at least 1"),
    "0% at once": (STRATEGIES, stage(maxConcurrency="0%"), "should match"),
    "a timed approval after": (STRATEGIES, stage(afterStageTasks=[WAIT | APPROVAL]), NO_WAIT),
    "a timed approval before": (STRATEGIES, stage(beforeStageTasks=[WAIT | APPROVAL]), NO_WAIT),
    "a wait without a time": (
        STRATEGIES,
        stage(afterStageTasks=[{"type": "TimedWait"}]),
        "AfterStageTaskType is TimedWait, waitTime is required",
    ),
    "a wait before": (STRATEGIES, stage(beforeStageTasks=[WAIT]), "BeforeStageTaskType cannot be TimedWait"),
    "a budget of none": (BUDGETS, {"maxUnavailable": 0}, ACCEPTED),
    "a budget of all": (BUDGETS, {"minAvailable": "100%"}, ACCEPTED),
    "both bounds": (
        BUDGETS,
        {"maxUnavailable": 1, "minAvailable": 1},
        "Both MaxUnavailable and MinAvailable cannot be specified",
    ),
    "a negative budget": (BUDGETS, {"maxUnavailable": -1}, BAD_AMOUNT),
    "a budget over 100%": (BUDGETS, {"minAvailable": "101%"}, BAD_AMOUNT),
    "a quoted number": (BUDGETS, {"minAvailable": "1"}, BAD_AMOUNT),
}


def transition(old, to, *, allowed):
    verdict = ACCEPTED if allowed else f"invalid state transition: cannot transition from {old} to {to}"
    return RUNS, RUN | {"state": old}, {"state": to}, verdict


INDEX = "resourceSnapshotIndex"
UPDATES = {
    "a run's placement": (RUNS, RUN, {"placementName": "b"}, "placementName is immutable"),
    "a run's strategy": (RUNS, RUN, {"stagedRolloutStrategyName": "b"}, "stagedRolloutStrategyName is immutable"),
    "a run's revision changed": (RUNS, RUN | {INDEX: "1"}, {INDEX: "2"}, f"{INDEX} is immutable"),
    "a run's revision added": (RUNS, RUN, {INDEX: "2"}, f"{INDEX} is immutable"),
    "a run's revision removed": (RUNS, RUN | {INDEX: "1"}, {INDEX: None}, f"{INDEX} is immutable"),
    "a run's empty revision removed": (RUNS, RUN | {INDEX: ""}, {INDEX: None}, ACCEPTED),
    "start": transition("Initialize", "Run", allowed=True),
    "stop": transition("Run", "Stop", allowed=True),
    "resume": transition("Stop", "Run", allowed=True),
    "stop before starting": transition("Initialize", "Stop", allowed=False),
    "plan while running": transition("Run", "Initialize", allowed=False),
    "plan while stopped": transition("Stop", "Initialize", allowed=False),
    "an approval left alone": (APPROVALS, REQUEST, REQUEST, ACCEPTED),
    "an approval's stage": (APPROVALS, REQUEST, {"targetStage": "b"}, "The spec field is immutable"),
    "an eviction left alone": (EVICTIONS, EVICTION, EVICTION, ACCEPTED),
    "an eviction's placement": (EVICTIONS, EVICTION, {"placementName": "b"}, "The PlacementName field is immutable"),
    "an eviction's cluster": (EVICTIONS, EVICTION, {"clusterName": "b"}, "The ClusterName field is immutable"),
}


@cases(("resources", "spec", "verdict"), CREATIONS)
def test_creating(hub, name, resources, spec, verdict):
    for kind in resources:
        assert_verdict(verdict, hub.create, new(kind, name, spec=spec))


@cases(("resources", "spec", "change", "verdict"), UPDATES)
def test_updating(hub, name, resources, spec, change, verdict):
    for kind in resources:
        assert_verdict(verdict, hub.patch, hub.create(new(kind, name, spec=spec)), {"spec": change})


def test_the_strategy_in_the_status_of_a_run_is_checked_too(hub, name):
    run = hub.create(new(CLUSTER_SCOPED.run, name, spec=RUN))
    status = {"stagedUpdateStrategySnapshot": stage(maxConcurrency=0)}
    assert_verdict("maxConcurrency must be at least 1", hub.patch_status, run, status)


OVERRIDE = {"policy": {"overrideRules": [{"overrideType": "Delete"}]}}
CLUSTER_OVERRIDE = OVERRIDE | {"clusterResourceSelectors": [selector("Node", "a", selectionScope="NamespaceOnly")]}
NAMESPACED_OVERRIDE = OVERRIDE | {"resourceSelectors": [selector("Secret", "a")]}
POLICY_SNAPSHOT = {"policy": {"placementType": "PickAll"}, "policyHash": "eA=="}
PLACEMENT = {
    "resourceSelectors": [selector("Namespace", "absent", selectionScope="NamespaceOnly")],
    "revisionHistoryLimit": 3,
    "statusReportingScope": "ClusterScopeOnly",
    "strategy": {
        "type": "External",
        "deleteStrategy": {"propagationPolicy": "Abandon"},
        "reportBackStrategy": {"type": "Mirror", "destination": "WorkAPI"},
    },
}
SPECS = {
    **dict.fromkeys(twins("placement"), PLACEMENT),
    **dict.fromkeys(twins("policy_snapshot"), POLICY_SNAPSHOT),
    **dict.fromkeys(STRATEGIES, stage(maxConcurrency=2, beforeStageTasks=[APPROVAL])),
    CLUSTER_SCOPED.override: CLUSTER_OVERRIDE,
    NAMESPACED.override: NAMESPACED_OVERRIDE,
    CLUSTER_SCOPED.override_snapshot: {"overrideSpec": CLUSTER_OVERRIDE, "overrideHash": "eA=="},
    NAMESPACED.override_snapshot: {"overrideSpec": NAMESPACED_OVERRIDE, "overrideHash": "eA=="},
    kinds.DISRUPTION_BUDGET: {"minAvailable": 1},
}
"""For the kinds whose rules forbid setting every field at once."""
KUBEFLEET_KINDS = {kind.resource: kind for kind in KINDS if not kind.resource.group.endswith("fleetctl.dev")}


def filled(schema):
    """A value that sets every field of the schema."""
    if "properties" in schema:
        return {field: filled(child) for field, child in schema["properties"].items()}
    if "items" in schema:
        return [filled(schema["items"])]
    if "enum" in schema:
        return schema["enum"][-1]
    if schema.get("format") == "date-time":
        return "2026-01-02T03:04:05Z"
    if schema.get("type") == "object":
        return {"a": filled(schema.get("additionalProperties", {}))}
    return {"string": "a", "boolean": True}.get(schema.get("type"), 1)


def example(resource, name):
    schemas = structural_schema(KUBEFLEET_KINDS[resource].model)["properties"]
    fields = {field: filled(schemas[field]) for field in schemas.keys() - {"apiVersion", "kind", "metadata", "status"}}
    return new(resource, name, **fields | ({"spec": SPECS[resource]} if resource in SPECS else {}))


@pytest.mark.parametrize("resource", list(KUBEFLEET_KINDS), ids=str)
def test_every_version_returns_what_was_sent(hub, name, resource):
    for version in KUBEFLEET_KINDS[resource].versions:
        sent = example(resource, name) | {"apiVersion": f"{resource.group}/{version}"}
        returned = hub.create(sent, dry_run=True, fieldValidation="Strict")
        assert returned | {"metadata": None} == sent | {"metadata": None}


def test_an_update_through_v1_drops_nothing(hub, name):
    stored = hub.create(new(CLUSTER_SCOPED.placement, name, spec=PLACEMENT))
    hub.patch((f"{kinds.PLACEMENT_GROUP}/v1/ClusterResourcePlacement", name), {"spec": {"revisionHistoryLimit": 4}})
    assert hub.refresh(stored)["spec"] == PLACEMENT | {"revisionHistoryLimit": 4}


@pytest.mark.parametrize("resource", [*MEMBERS, *RUNS, *twins("placement"), *twins("override")], ids=str)
def test_a_name_that_goes_into_a_label_has_at_most_63_characters(hub, resource):
    assert_verdict(ACCEPTED, hub.create, example(resource, "a" * 63))
    assert_verdict("metadata.name max length is 63", hub.create, example(resource, "a" * 64))


@pytest.mark.parametrize(("cluster", "warned"), [("a" * 50, False), ("a" * 51, True), ("a.b", True)])
def test_a_member_name_that_cannot_join_gets_a_warning(hub, cluster, warned):
    member = new(kinds.MEMBER_CLUSTER, cluster, spec=tainted())
    response = hub._send("POST", hub.path(kinds.MEMBER_CLUSTER), member, query={"dryRun": "All"})
    assert ("at most 50 characters and no dots" in response.headers.get("Warning", "")) == warned
