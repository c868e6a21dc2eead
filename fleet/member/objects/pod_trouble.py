"""Why a workload's pods do not start, which the workload's own status does not say."""

from collections.abc import Iterable, Iterator

from fleet.api.meta import Json
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.api.times import parse_time

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_CANNOT_CREATE = ("CreateContainerConfigError", "CreateContainerError")
_RECENT_SECONDS = 600
"""Twice the longest that a kubelet waits before a restart."""


def pod_selector(obj: Json) -> str:
    """Empty for an object that is no workload."""
    if obj["apiVersion"] != "apps/v1" or obj["kind"] not in _WORKLOADS:
        return ""
    try:
        return str(LabelSelector.from_wire(obj["spec"]["selector"]))
    except InvalidSelector:  # Old API servers took label values that cannot be asked for.
        return ""


def pod_trouble(pods: Iterable[Json], now: float) -> str:
    """One sentence, or none. It names no pod and holds still between a kubelet's attempts, to save status writes."""
    staying = (pod.get("status") or {} for pod in pods if not pod["metadata"].get("deletionTimestamp"))
    unfinished = (status for status in staying if status.get("phase") not in ("Succeeded", "Failed"))
    return min((trouble for status in unfinished for trouble in _troubles(status, now)), default="")


def _troubles(status: Json, now: float) -> Iterator[str]:
    if any(each.get("reason") == "Unschedulable" for each in status.get("conditions") or ()):
        yield "A pod fits on no node."
    for container in (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())):
        # The kubelet's own message is left out, since it can quote a Secret.
        reason = ((container.get("state") or {}).get("waiting") or {}).get("reason")
        if reason in _CANNOT_PULL:
            yield f"A pod cannot pull the image {container['image']}."
        elif reason in _CANNOT_CREATE:
            yield f"The container {container['name']} cannot be created ({reason})."
        elif reason == "CrashLoopBackOff" or _is_between_crashes(container, now):
            yield f"The container {container['name']} keeps crashing."


def _is_between_crashes(container: Json, now: float) -> bool:
    ended = ((container.get("lastState") or {}).get("terminated") or {}).get("finishedAt")
    lately = ended is not None and now - parse_time(ended) < _RECENT_SECONDS
    return lately and container.get("restartCount", 0) > 1 and not container.get("ready")


def unschedulable_among(pods: Iterable[Json]) -> tuple[int, str] | None:
    """How many fit on no node, and since when one has not."""
    staying = (pod.get("status") or {} for pod in pods if not pod["metadata"].get("deletionTimestamp"))
    conditions = (each for status in staying for each in status.get("conditions") or ())
    times = [
        each["lastTransitionTime"]
        for each in conditions
        if each.get("reason") == "Unschedulable" and each.get("lastTransitionTime")
    ]
    return (len(times), min(times)) if times else None
