"""How far a placement has come on each of its clusters, read from every binding and not from the placement's status."""

from collections import Counter
from enum import StrEnum

from fleet.api.conditions import UNKNOWN, WAITING_FOR_WAVE, Condition, find
from fleet.api.kinds import family_of
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.times import format_time
from fleet.model.health import availability_of, health_of, tells_of_trouble
from fleet.model.state import FleetState
from fleet.model.status.clusters import ClusterStatus, cluster_statuses
from fleet.model.status.facts import Facts, Snapshotted, read_facts
from fleet.model.status.ready import has_failed, has_latest_release
from fleet.model.status.rollout import ON_PURPOSE
from fleet.model.views.binding import Availability, Binding
from fleet.model.views.holds import HeldChange
from fleet.model.views.placement import Placement
from fleet.model.views.shares import Share, workload_id
from fleet.model.views.snapshots import index_in
from fleet.scheduler.annotations import PREEMPTED


class State(StrEnum):
    """The most urgent first, which also puts a cause before the waiting that it brings about."""

    FAILED = "Failed"
    UNREACHABLE = "Unreachable"
    UNAVAILABLE = "Unavailable"
    UPDATING = "Updating"
    HELD = "Held"
    PENDING = "Pending"
    REMOVING = "Removing"
    READY = "Ready"


URGENCY = {state.value: position for position, state in enumerate(State)}
_AWAITED = {
    "RolloutStarted": "Waiting for its rollout to start",
    "Overridden": "Waiting for the hub to apply its overrides",
    "WorkSynchronized": "Waiting for the hub to send its objects",
    "Applied": "Waiting for the member to apply its objects",
    "Available": "Waiting for its objects to become available",
    "DiffReported": "Waiting for the member to compare its objects",
}
_PROBLEMS = {
    "failedPlacements": "Failed",
    "driftedPlacements": "Drifted",
    "diffedPlacements": "Differs",
    "warnedPlacements": "Warning",
}


def facts_of(fleet: FleetState, placement: Placement, now: float, snapshotted: Snapshotted | None = None) -> Facts:
    return read_facts(fleet, placement, snapshotted or Snapshotted(placement.meta.generation), placement.holds, now)


def stored_ready(placement: Placement) -> Condition:
    """The hub's word, unless that is about an earlier spec."""
    unseen = Condition("Ready", UNKNOWN, "NotObserved", "The hub has yet to report on the current spec")
    if placement.meta.terminating:
        unseen = Condition("Ready", "False", "Terminating", "The placement is being deleted")
    return find(placement.conditions, "Ready", placement.meta.generation) or unseen


def reported_revision(placement: Placement, status: Json | None = None) -> int | None:
    index = (placement.status.unpack() if status is None else status).get("observedResourceIndex", "")
    return int(index) if index.isascii() and index.isdigit() else None


def identity_of(key: Key) -> Json:
    return {"kind": family_of(key.namespace).placement.kind, "namespace": key.namespace, "name": key.name}


def headline(placement: Placement) -> Json:
    ready = stored_ready(placement)
    return identity_of(placement.meta.key) | {"ready": ready.is_true, "reason": ready.reason, "message": ready.message}


def latest_revision(facts: Facts) -> int | None:
    return facts.revision.index if facts.revision else reported_revision(facts.placement) if facts.is_partial else None


def status_of(fleet: FleetState, key: Key, now: float) -> Json:
    placement = fleet.placement(key)
    facts = facts_of(fleet, placement, now)
    clusters = deliveries(fleet, facts)
    return headline(placement) | {
        "revision": latest_revision(facts),
        "objects": facts.revision and len(facts.revision.ids),
        "misplaced": list(facts.misplaced),
        "paused": placement.is_paused,
        "awaitingRebalance": [name for name, back_since in placement.rollout.division.failed_over if back_since],
        "states": dict(Counter(each["state"] for each in clusters)),
        "clusters": clusters,
    }


def deliveries(fleet: FleetState, facts: Facts) -> list[Json]:
    """One for each binding, and for each chosen cluster that has none yet. The most urgent come first."""
    progress = cluster_statuses(facts)
    followed = {each.binding.meta.name: each for each in progress if each.binding}
    holds = {cluster: each for each in facts.holds for cluster in each.clusters}
    rows = [
        _with_hold(
            _row(b.cluster, b, *_state(fleet, facts, b, followed.get(b.meta.name))), b, facts, holds.get(b.cluster)
        )
        for b in facts.bindings
    ]
    bound = {each.cluster for each in facts.bindings if each.is_selected}
    rows += [
        _row(each.cluster, None, State.PENDING, "NoBinding", "It has been chosen, and has no binding yet")
        for each in progress
        if each.cluster not in bound
    ]
    return sorted(rows, key=lambda row: (URGENCY[row["state"]], row["cluster"]))


def _state(fleet: FleetState, facts: Facts, binding: Binding, progress: ClusterStatus | None) -> tuple[State, str, str]:
    silence = _silence(fleet, binding.cluster) if binding.cluster in facts.silent_clusters else ""
    if binding.awaits_decision or (facts.placement.meta.terminating and not binding.meta.terminating):
        return State.REMOVING, "Deleting", "It has been deleted, and the hub has yet to remove its objects"
    if binding.meta.terminating:
        return State.REMOVING, "Deleting", silence or "Its objects are being removed"
    if not binding.is_selected:
        driver = "a staged run" if facts.placement.external else "the rollout"
        return State.REMOVING, "Unscheduled", f"It is no longer chosen, and waits for {driver} to remove it"
    if silence:
        return State.UNREACHABLE, "ClusterUnreachable", silence
    if progress is None:
        return State.PENDING, "SchedulePending", "The scheduler has yet to place it under the current policy"
    last = progress.conditions[-1]
    if last.type != "RolloutStarted" and has_failed(last):
        return State.UNAVAILABLE if last.type == "Available" else State.FAILED, last.reason, last.message
    if last.type == "RolloutStarted" and last.is_false:
        return State.HELD, last.reason, last.message
    if facts.placement.external and not has_latest_release(facts, binding):
        return State.HELD, "RolloutControlledByExternalController", _why_behind(facts, binding)
    if progress.done:
        return State.READY, last.reason, ""
    return State.UPDATING, last.reason, last.message or _AWAITED.get(last.type, "Waiting for the member")


def _why_behind(facts: Facts, binding: Binding) -> str:
    if rejection := facts.placement.rollout.rejection:
        return f"It does not get revision {rejection.edition.revision}, which is rejected"
    if binding.has_run and ON_PURPOSE in stored_ready(facts.placement).message:
        return "A staged run has taken it back to this revision"
    return "Waiting for a staged run to update it"


def _with_hold(row: Json, binding: Binding, facts: Facts, hold: HeldChange | None) -> Json:
    row["health"] = health_of(binding, silent=binding.cluster in facts.silent_clusters).value
    if hold is None or (binding.meta.terminating and not binding.awaits_decision):
        return row
    # A binding that a rolling update holds says why itself, and sooner than the placement's status does.
    if row["reason"] != "RolloutNotStartedYet":
        waits = f"{hold.in_words}: {hold.message}"
        said = "" if row["state"] in (State.REMOVING, State.HELD) else row["message"]
        row["message"] = ". ".join(filter(None, (said, waits)))
    return row | {
        "hold": {field: value for field, value in hold.to_wire().items() if field not in ("clusters", "objects")}
    }


def _silence(fleet: FleetState, name: str) -> str:
    cluster = fleet.cluster(name)
    return f"No heartbeat since {format_time(cluster.heartbeat)}" if cluster and cluster.heartbeat else "No heartbeat"


def _row(cluster: str, binding: Binding | None, state: State, reason: str, message: str) -> Json:
    release = binding.release if binding else None
    return {
        "cluster": cluster,
        "binding": binding and binding.meta.name,
        "state": state.value,
        "reason": reason,
        "message": message,
        "health": None,
        "starting": state is State.UNAVAILABLE and binding is not None and _is_starting(binding),
        "hold": None,
        "revision": index_in(release.snapshot) if release and release.snapshot else None,
        "overrides": [*release.cluster_overrides, *map(str, release.resource_overrides)] if release else [],
        "problems": _problems(binding) if binding else [],
        "shares": [share_row(each) for each in binding.shares] if binding else [],
        "preemptedFor": binding.meta.annotations.get(PREEMPTED) if binding else None,
    }


def _is_starting(binding: Binding) -> bool:
    """It has a new release, and the member sees nothing wrong with it so far."""
    reports = [each["condition"] for each in (binding.problems or {}).get("failedPlacements") or ()]
    is_fine = all(x.get("reason") == "ManifestNotAvailableYet" and not tells_of_trouble(x["message"]) for x in reports)
    return bool(reports) and is_fine and availability_of(binding) is not Availability.LOST


def share_row(share: Share) -> Json:
    id_ = workload_id(share.workload)
    identity = {"kind": id_.kind, "namespace": id_.namespace, "name": id_.name}
    return identity | {"replicas": share.replicas, "maxReplicas": share.max_replicas}


def _problems(binding: Binding) -> list[Json]:
    # The lists have no generation of their own, and are written together with this condition.
    if not binding.problems or binding.fresh("Overridden") is None:
        return []
    return [_problem(type_, each) for field, type_ in _PROBLEMS.items() for each in binding.problems.get(field, ())]


def _problem(type_: str, entry: Json) -> Json:
    """Names the fields that differ and leaves out their values, which may be secret."""
    id_, condition = ObjectId.from_wire(entry), entry.get("condition") or {}
    waits = condition.get("reason") == WAITING_FOR_WAVE
    differences = entry.get("observedDrifts") or entry.get("observedDiffs") or ()
    fields = [each["path"] for each in differences]
    return {
        "type": "Unavailable" if condition.get("type") == "Available" else "Waiting" if waits else type_,
        "group": id_.group,
        "kind": id_.kind,
        "namespace": id_.namespace,
        "name": id_.name,
        "reason": condition.get("reason", ""),
        "message": condition.get("message") or "The object is missing on the member." * (fields == ["/"]),
        "fields": fields,
    }
