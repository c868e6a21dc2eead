"""Why a workload's pods do not start, which the workload's own status does not say."""

from collections.abc import Iterable, Iterator

from fleet.api.meta import Json
from fleet.api.selectors import InvalidSelector, LabelSelector

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
_CANNOT_PULL = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_CANNOT_CREATE = ("CreateContainerConfigError", "CreateContainerError")


def pod_selector(obj: Json) -> str:
    """Empty for an object that is no workload."""
    if obj["apiVersion"] != "apps/v1" or obj["kind"] not in _WORKLOADS:
        return ""
    try:
        return str(LabelSelector.from_wire(obj["spec"]["selector"]))
    except InvalidSelector:  # Old API servers took label values that cannot be asked for.
        return ""


def pod_trouble(pods: Iterable[Json]) -> str:
    """One sentence, or none. It names no pod and holds still between a kubelet's attempts, to save status writes."""
    staying = (pod.get("status") or {} for pod in pods if not pod["metadata"].get("deletionTimestamp"))
    return min((trouble for status in staying for trouble in _troubles(status)), default="")


def _troubles(status: Json) -> Iterator[str]:
    if any(each.get("reason") == "Unschedulable" for each in status.get("conditions") or ()):
        yield "A pod fits on no node."
    for container in (*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())):
        # The kubelet's own message is left out, since it can quote a Secret.
        reason = ((container.get("state") or {}).get("waiting") or {}).get("reason")
        if reason in _CANNOT_PULL:
            yield f"A pod cannot pull the image {container['image']}."
        elif reason in _CANNOT_CREATE:
            yield f"The container {container['name']} cannot be created ({reason})."
        elif reason == "CrashLoopBackOff" or (container.get("restartCount", 0) > 1 and not container.get("ready")):
            yield f"The container {container['name']} keeps crashing."
