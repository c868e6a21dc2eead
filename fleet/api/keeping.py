"""Which objects stay on a member when Fleet would delete them, as far as one object can tell. Pure."""

from enum import StrEnum
from typing import NamedTuple

from fleet.api import names
from fleet.api.directives import setting
from fleet.api.meta import Json, split_api_version


class Reason(StrEnum):
    """The values of the annotation `fleetctl.dev/kept-reason`."""

    REQUESTED = "KeepRequested"
    BOUND_CLAIM = "BoundClaim"
    VOLUME = "PersistentVolume"
    HOLDS_DATA = "HoldsData"
    HOLDS_WORKLOAD = "HoldsWorkload"
    HAS_INSTANCES = "HasInstances"
    ONLY_COMPARED = "OnlyCompared"
    HISTORY_BROKEN = "HistoryBroken"
    WANTED = "WantedByAnother"
    RESERVED = "ReservedNamespace"


UNDECIDED = (Reason.HISTORY_BROKEN, Reason.WANTED)
"""Nobody has asked for such an object to go, so no annotation can allow it."""


class Forecast(NamedTuple):
    """That an object stays or may stay."""

    certain: bool
    """False if it depends on what is on the member."""
    reason: Reason
    why: str
    """Follows "stays" or "may stay" in a sentence."""


_CLAIM, _VOLUME, _NAMESPACE = ("", "PersistentVolumeClaim"), ("", "PersistentVolume"), ("", "Namespace")
_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
_WORKLOADS = frozenset(
    {("", "Pod"), ("", "ReplicationController"), ("batch", "Job"), ("batch", "CronJob")}
    | {("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")}
)
_BY_KIND = {
    _VOLUME: Forecast(True, Reason.VOLUME, "because it is a volume"),
    _CLAIM: Forecast(False, Reason.BOUND_CLAIM, "if it is bound"),
    _NAMESPACE: Forecast(False, Reason.HOLDS_DATA, "if it holds data, or a workload that Fleet did not place"),
    _CRD: Forecast(False, Reason.HAS_INSTANCES, "if it has instances that Fleet did not place"),
}


def forecast(manifest: Json, namespace: Json | None = None, *, report_diff: bool = False) -> Forecast | None:
    """What becomes of a manifest's object when it is no longer placed. None if it is deleted.

    `namespace` is the manifest of its Namespace, and `report_diff` says that the placement only compares it.
    """
    if _kind_of(manifest) == _NAMESPACE and names.is_reserved(str((manifest.get("metadata") or {}).get("name"))):
        return Forecast(True, Reason.RESERVED, "because it is a reserved namespace")
    if asks_to_stay(manifest):
        return Forecast(True, Reason.REQUESTED, f"because of its annotation {names.KEEP}")
    if allows_deletion(manifest, namespace):
        return None
    by_kind = _BY_KIND.get(_kind_of(manifest))
    if report_diff and not (by_kind and by_kind.certain):
        return Forecast(False, Reason.ONLY_COMPARED, "unless the placement applied it before it turned to ReportDiff")
    return by_kind


def reason_to_stay(live: Json, namespace: Json | None = None) -> Reason | None:
    """For an object as a member has it. What a Namespace or a CRD holds is not considered."""
    if (found := forecast(live, namespace)) is None:
        return None
    return found.reason if found.certain or (found.reason is Reason.BOUND_CLAIM and _is_bound(live)) else None


def asks_to_stay(obj: Json) -> bool:
    """A value that is neither "true" nor "false", such as "yes", was hardly meant to allow a deletion."""
    return setting(obj, names.KEEP) not in (None, "false")


def allows_deletion(obj: Json, namespace: Json | None = None) -> bool:
    """The object's own annotation counts before its Namespace's."""
    own = setting(obj, names.KEEP)
    return bool((setting(namespace, names.KEEP) if own is None and namespace else own) == "false")


def is_workload(obj: Json) -> bool:
    return _kind_of(obj) in _WORKLOADS


def _is_bound(obj: Json) -> bool:
    """A claim names its volume a moment before its phase says so."""
    named, phase = (obj.get("spec") or {}).get("volumeName"), (obj.get("status") or {}).get("phase")
    return bool(named) or phase in ("Bound", "Lost")


def _kind_of(obj: Json) -> tuple[str, str]:
    return split_api_version(obj.get("apiVersion", ""))[0], obj.get("kind", "")
