"""Whether a live object is ready for use. Messages hold no counts, so that progress alone causes no status write."""

from collections.abc import Callable
from typing import NamedTuple

from fleet.api.meta import Json
from fleet.model.health_rules import NOT_OBSERVED, HealthRule, State, is_behind


class Availability(NamedTuple):
    available: bool
    reason: str
    message: str = ""
    has_failed: bool = False
    """Waiting will not help."""
    is_running: bool = False
    """It is meant to end, and has not. A later wave waits for that."""


BEING_DELETED = "The object is being deleted on the member; it will be created again once it is gone."
AVAILABLE = Availability(True, "Available")
NOT_TRACKABLE = Availability(True, "NotTrackable", "Fleet cannot tell when this object is ready.")

_AT_ONCE = {
    "v1": {"Namespace", "Secret", "ConfigMap", "ServiceAccount", "LimitRange", "ResourceQuota"},
    "rbac.authorization.k8s.io/v1": {"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"},
    "networking.k8s.io/v1": {"NetworkPolicy", "IngressClass"},
    "storage.k8s.io/v1": {"CSIDriver", "CSINode", "CSIStorageCapacity", "StorageClass"},
    "apps/v1": {"ControllerRevision"},
    "scheduling.k8s.io/v1": {"PriorityClass"},
}


def availability(obj: Json, health_rule: HealthRule | None = None) -> Availability:
    if obj["metadata"].get("deletionTimestamp"):
        return _available_if(False, BEING_DELETED)
    if health_rule:
        verdict = health_rule.judge(obj)
        return _available_if(verdict.state is State.CURRENT, verdict.message)._replace(
            has_failed=verdict.state is State.FAILED
        )
    if obj["kind"] in _AT_ONCE.get(obj["apiVersion"], ()):
        return AVAILABLE
    status = obj.get("status")
    rule = _RULES.get((obj["apiVersion"], obj["kind"]), _by_conditions)
    return rule(obj, status if isinstance(status, dict) else {})


def job_ending(obj: Json) -> Availability | None:
    """None unless it is a Job that has finished."""
    status = (obj.get("status") or {}) if (obj["apiVersion"], obj["kind"]) == ("batch/v1", "Job") else {}
    if (failed := _condition(status, "Failed")).get("status") == "True":
        return failure(f"The Job has failed{_cause(failed)}.")
    return NOT_TRACKABLE if _condition(status, "Complete").get("status") == "True" else None


def failure(message: str) -> Availability:
    return _available_if(False, message)._replace(has_failed=True)


def _available_if(available: object, message: str) -> Availability:
    return AVAILABLE if available else Availability(False, "ManifestNotAvailableYet", message)


def _condition(status: Json, type_: str) -> Json:
    conditions = status.get("conditions")
    listed = conditions if isinstance(conditions, list) else ()
    return next((each for each in listed if isinstance(each, dict) and each.get("type") == type_), {})


def _is_observed(obj: Json, status: Json) -> bool:
    return bool(status.get("observedGeneration", 0) == obj["metadata"].get("generation", 0))


def _equal(status: Json, *pairs: tuple[str, str]) -> bool:
    return all(status.get(one, 0) == status.get(other, 0) for one, other in pairs)


def _deployment(obj: Json, status: Json) -> Availability:
    counts = [status.get(f"{which}Replicas", 0) for which in ("available", "updated", "unavailable")]
    replicas = obj["spec"].get("replicas", 1)
    done = _is_observed(obj, status) and counts == [replicas, replicas, 0]
    message = "Not all of the Deployment's replicas are updated and available."
    is_late = (
        _is_observed(obj, status) and _condition(status, "Progressing").get("reason") == "ProgressDeadlineExceeded"
    )
    return (
        failure(f"{message} It has passed its progress deadline.")
        if is_late and not done
        else _available_if(done, message)
    )


def _stateful_set(obj: Json, status: Json) -> Availability:
    replicas, strategy = obj["spec"].get("replicas", 1), obj["spec"].get("updateStrategy") or {}
    if strategy.get("type") == "OnDelete":
        is_updated = True
    elif partition := (strategy.get("rollingUpdate") or {}).get("partition"):
        is_updated = status.get("updatedReplicas", 0) >= replicas - partition
    else:
        is_updated = _equal(status, ("currentReplicas", "updatedReplicas"), ("currentRevision", "updateRevision"))
    done = _is_observed(obj, status) and status.get("availableReplicas", 0) == replicas and is_updated
    return _available_if(done, "Not all of the StatefulSet's replicas are updated and available.")


def _daemon_set(obj: Json, status: Json) -> Availability:
    pairs = ("numberAvailable", "desiredNumberScheduled"), ("currentNumberScheduled", "updatedNumberScheduled")
    done = _is_observed(obj, status) and _equal(status, *pairs)
    return _available_if(done, "Not all of the DaemonSet's pods are updated and available.")


def _service(obj: Json, status: Json) -> Availability:
    type_ = obj["spec"].get("type") or "ClusterIP"
    if type_ == "LoadBalancer":
        first, *_ = (status.get("loadBalancer") or {}).get("ingress") or [{}]
        return _available_if(first.get("ip") or first.get("hostname"), "The Service's load balancer has no address.")
    if type_ in ("ClusterIP", "NodePort"):
        return _available_if((obj["spec"].get("clusterIPs") or [""])[0], "The Service has no cluster IP.")
    return NOT_TRACKABLE


def _crd(_: Json, status: Json) -> Availability:
    done = all(_condition(status, type_).get("status") == "True" for type_ in ("Established", "NamesAccepted"))
    return _available_if(done, "The CRD is not established, or its names are not accepted.")


def _disruption_budget(obj: Json, status: Json) -> Availability:
    allowed = _condition(status, "DisruptionAllowed")
    expected = ("True", "SufficientPods") if status.get("disruptionsAllowed", 0) > 0 else ("False", "InsufficientPods")
    done = _is_observed(obj, status) and (allowed.get("status"), allowed.get("reason")) == expected
    return _available_if(done, "The PodDisruptionBudget has not been evaluated.")


def _job(obj: Json, _: Json) -> Availability:
    return job_ending(obj) or NOT_TRACKABLE._replace(is_running=True)


def _pod(obj: Json, status: Json) -> Availability:
    # A pod that has done its work is not Ready, and never will be.
    if status.get("phase") == "Succeeded":
        return NOT_TRACKABLE
    if status.get("phase") == "Failed":
        return failure(f"The object has failed{_cause(status)}.")
    is_finite = (obj.get("spec") or {}).get("restartPolicy", "Always") != "Always"
    return _by_conditions(obj, status)._replace(is_running=is_finite)


def _claim(_: Json, status: Json) -> Availability:
    if status.get("phase") == "Lost":
        return failure("The claim is Lost: its volume does not exist. Delete it on the member to get an empty one.")
    return NOT_TRACKABLE


def _by_conditions(obj: Json, status: Json) -> Availability:
    ready, stalled, reconciling = (_condition(status, each) for each in ("Ready", "Stalled", "Reconciling"))
    if any(is_behind(obj, each) for each in (status, ready)):
        return _available_if(False, NOT_OBSERVED)
    if stalled.get("status") == "True" and not is_behind(obj, stalled):
        return failure(f"The object reports Stalled=True{_cause(stalled)}.")
    if reconciling.get("status") == "True":
        return _available_if(False, f"The object reports Reconciling=True{_cause(reconciling)}.")
    if ready.get("status") in ("True", "False", "Unknown"):
        return _available_if(ready["status"] == "True", f"The object reports Ready={ready['status']}{_cause(ready)}.")
    return NOT_TRACKABLE


def _cause(condition: Json) -> str:
    return f" ({str(condition['reason'])[:200]})" if condition.get("reason") else ""


_RULES: dict[tuple[str, str], Callable[[Json, Json], Availability]] = {
    ("apps/v1", "Deployment"): _deployment,
    ("apps/v1", "StatefulSet"): _stateful_set,
    ("apps/v1", "DaemonSet"): _daemon_set,
    ("v1", "Service"): _service,
    ("v1", "Pod"): _pod,
    ("v1", "PersistentVolumeClaim"): _claim,
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"): _crd,
    ("policy/v1", "PodDisruptionBudget"): _disruption_budget,
    ("batch/v1", "Job"): _job,
}
