"""The status of a workload on the hub, from its statuses on the members."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from fleet.api.meta import Json, ObjectId
from fleet.api.times import format_time
from fleet.api.wording import listed

AGGREGATED = "Aggregated"
"""The condition by which admission tells that the hub cluster's own controllers must leave the status alone."""
_LATE = "ProgressDeadlineExceeded"
_OF_DAEMON_SETS = ("currentNumberScheduled", "desiredNumberScheduled", "numberMisscheduled", "numberReady")
_REQUIRED = {"Deployment": (), "StatefulSet": ("replicas", "availableReplicas"), "DaemonSet": _OF_DAEMON_SETS}


class Report(NamedTuple):
    cluster: str
    status: Json
    is_current: bool
    """Its controller has observed what the hub's object asks for now."""
    is_available: bool


def is_summed(id_: ObjectId) -> bool:
    return id_.group == "apps" and id_.kind in _REQUIRED


def is_aggregated(obj: Json) -> bool:
    return any(each.get("type") == AGGREGATED for each in _conditions(obj.get("status") or {}))


def summed_status(original: Json, reports: Sequence[Report], behind: Sequence[str], failure: str, now: float) -> Json:
    """`behind` are the clusters that lack the hub's object as it is. `failure` says why they will not get it."""
    old, generation, kind = original.get("status") or {}, original["metadata"].get("generation", 0), original["kind"]
    counts = Counter(dict.fromkeys(_REQUIRED.get(kind, ()), 0))
    for report in reports:
        counts.update({name: value for name, value in report.status.items() if _is_count(name, value)})
    late = [x.cluster for x in reports if x.is_current and any(c.get("reason") == _LATE for c in _conditions(x.status))]
    failure = failure or (f"It has passed its progress deadline on {listed(late)}." if late else "")
    # Tools compare the counts with the spec, which a sum can reach before a cluster has started any pod.
    is_seen = old.get("observedGeneration") == generation and is_aggregated(original)
    starting = [x.cluster for x in reports if not x.is_available and not is_seen]
    waiting = sorted({*behind, *starting, *(each.cluster for each in reports if not each.is_current)})
    # They look at a failure only in a status that is of the present generation.
    is_over = bool(reports) and (not waiting or (bool(failure) and kind == "Deployment"))
    observed = generation if is_over else min(generation - 1, old.get("observedGeneration", 0))
    summary = f"Waiting for {listed(waiting)}." if waiting else f"The sum of {len(reports)} clusters."
    conditions = [(AGGREGATED, "True", "SummedByFleet", summary)]
    if kind == "Deployment":
        conditions += _of_deployment(reports, failure, is_done=is_over and all(x.is_available for x in reports))
    stamped = [_stamped(*each, _conditions(old), now) for each in conditions]
    required = _REQUIRED.get(kind, tuple(counts))
    status: Json = {name: value for name, value in counts.items() if value or name in required}
    return status | ({"observedGeneration": observed} if observed > 0 else {}) | {"conditions": stamped}


def _of_deployment(reports: Sequence[Report], failure: str, *, is_done: bool) -> list[tuple[str, str, str, str]]:
    def has_minimum(report: Report) -> bool:
        return any(
            (each.get("type"), each.get("status")) == ("Available", "True") for each in _conditions(report.status)
        )

    lacking = [each.cluster for each in reports if not has_minimum(each)]
    if lacking or not reports:
        available = (
            "False",
            "MinimumReplicasUnavailable",
            f"Too few replicas are available on {listed(lacking) or 'any cluster'}.",
        )
    else:
        available = "True", "MinimumReplicasAvailable", "Every cluster has its minimum of replicas."
    if failure:
        progressing = "False", _LATE, failure
    elif is_done:
        progressing = "True", "NewReplicaSetAvailable", "It is rolled out on every cluster."
    else:
        progressing = "True", "ReplicaSetUpdated", "It is being rolled out."
    return [("Available", *available), ("Progressing", *progressing)]


def _is_count(name: str, value: Any) -> bool:
    return type(value) is int and value >= 0 and ("replicas" in name.lower() or "number" in name.lower())


def _conditions(status: Json) -> list[Json]:
    found = status.get("conditions")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _stamped(type_: str, status: str, reason: str, message: str, before: list[Json], now: float) -> Json:
    same = next((each for each in before if (each.get("type"), each.get("status")) == (type_, status)), {})
    fields = {"type": type_, "status": status, "reason": reason, "message": message}
    return same | fields | {"lastTransitionTime": same.get("lastTransitionTime") or format_time(now)}
