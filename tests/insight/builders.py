"""The objects that a hub would hold for a placement called `web`."""

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.model.stores import state_of
from tests.harness import builders
from tests.scheduler import builders as scheduling

NOW = scheduling.NOW
WEB = Key("", "web")
STAGES = ("RolloutStarted", "Overridden", "WorkSynchronized", "Applied", "Available")


def condition(type_, status=True, reason="", message="", generation=1):
    stamp = {"observedGeneration": generation, "lastTransitionTime": format_time(NOW)}
    return {"type": type_, "status": str(status), "reason": reason or type_, "message": message} | stamp


def stored(obj, **metadata):
    name = obj["metadata"]["name"]
    obj["metadata"] |= {"uid": f"uid-{name}", "generation": 1, "resourceVersion": "1"} | metadata
    return obj


def member(name, labels=None, **fields):
    obj = scheduling.member(name, labels, **fields) | {"apiVersion": kinds.MEMBER_CLUSTER.api_version}
    obj["spec"]["identity"] = {"kind": "User", "name": name}
    return stored(obj)


def settings(value="1"):
    return builders.config_map("settings", "web", {"key": value})


def placed(policy=None, on=(), *, key=WEB, ready=True, generation=1, **spec):
    """A placement with its snapshots. The scheduler has chosen the clusters `on`."""
    family, parent = kinds.family_of(key.namespace), {names.PARENT_PLACEMENT: key.name, names.IS_LATEST: "true"}
    placement = builders.placement(key.name, policy, namespace=key.namespace, **spec)
    placement["status"] = {"conditions": [condition("Ready", ready, "Ready" if ready else "RolloutInProgress")]}
    count = str((policy or {}).get("numberOfClusters", 0))
    policy_snapshot = family.policy_snapshot.new(
        Key(key.namespace, f"{key.name}-0"),
        metadata={
            "labels": parent | {names.POLICY_INDEX: "0"},
            "annotations": {names.PLACEMENT_GENERATION: "1", names.NUMBER_OF_CLUSTERS: count},
        },
        spec={"policy": policy},
        status={
            "observedCRPGeneration": 1,
            "conditions": [condition("Scheduled")],
            "targetClusters": [{"clusterName": name, "selected": True} for name in on][:1000],
        },
    )
    revision = family.resource_snapshot.new(
        Key(key.namespace, f"{key.name}-1-snapshot"),
        metadata={"labels": parent | {names.RESOURCE_INDEX: "1"}},
        spec={"selectedResources": [builders.namespace("web"), settings()]},
    )
    placement = stored(placement, finalizers=[names.SCHEDULER_FINALIZER], generation=generation)
    return [placement, stored(policy_snapshot), stored(revision)]


def binding(cluster, *, key=WEB, state="Bound", revision=1, stuck=None, deleting=False, **status):
    """`stuck` is the first condition that is not True: its type, reason and message."""
    passed = STAGES[: STAGES.index(stuck[0])] if stuck else STAGES
    conditions = [*map(condition, passed), *([condition(stuck[0], False, *stuck[1:])] if stuck else [])]
    spec = {
        "targetCluster": cluster,
        "state": state,
        "schedulingPolicySnapshotName": f"{key.name}-0",
        "resourceSnapshotName": "" if revision is None else f"{key.name}-{revision}-snapshot",
        "clusterDecision": {"clusterName": cluster, "selected": True},
        "applyStrategy": {},
    }
    metadata = {"labels": {names.PARENT_PLACEMENT: key.name}, "finalizers": [names.WORK_FINALIZER]}
    metadata |= {"deletionTimestamp": format_time(NOW)} if deleting else {}
    name = Key(key.namespace, f"{key.name}-{cluster}")
    kind = kinds.family_of(key.namespace).binding
    return stored(kind.new(name, metadata=metadata, spec=spec, status={"conditions": conditions} | status))


def state_with(*things):
    return state_of((obj for each in things for obj in (each if isinstance(each, list) else [each])), NOW)
