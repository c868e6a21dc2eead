"""Finds the objects whose replicas can be divided, and reads and writes those numbers."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from fleet.api import names
from fleet.api.directives import resolve, setting
from fleet.api.kinds import AUTOSCALER, CRD
from fleet.api.meta import Json, ObjectId, split_api_version
from fleet.api.pod_requests import requests_of, total_of
from fleet.api.pods import pod_templates
from fleet.model.views.shares import Share, workload_name
from fleet.scheduler.amounts import UNIT

REPLICAS = "spec.replicas"
_BOUNDS = ("spec.minReplicas", "spec.maxReplicas")
_BUILT_IN = {("apps", "Deployment"), ("apps", "StatefulSet")}

ScalePaths = Mapping[tuple[str, str, str], str]
"""By the group, version and kind of each custom kind that has a scale subresource: where its replicas are."""


class Workload(NamedTuple):
    name: str
    replicas: int | None
    """For an autoscaler, its minimum. None if the object gives no number."""
    max_replicas: int | None = None
    path: str = ""
    requests: tuple[tuple[str, int], ...] = ()
    """Of one pod."""


def scale_paths_of(crd: Json) -> dict[tuple[str, str, str], str]:
    match crd:
        case {
            "kind": CRD.kind,
            "spec": {"group": str(group), "names": {"kind": str(kind)}, "versions": list(versions)},
        }:
            found = ((each, resolve(each, ("subresources", "scale", "specReplicasPath"))) for each in versions)
            return {(group, str(each.get("name")), kind): str(path[0]).lstrip(".") for each, path in found if path}
    return {}


def may_be_divided(id_: ObjectId, paths: ScalePaths) -> bool:
    return bool(_paths_in(id_, paths))


def workloads_among(objects: Iterable[Json], paths: ScalePaths) -> list[Workload]:
    """One that an autoscaler among them scales is not divided itself."""
    candidates = [each for each in objects if may_be_divided(ObjectId.of(each), paths)]
    scaled = {target for each in candidates if (target := scale_target(each))}
    exempt = {_name(each) for each in candidates if is_exempt(each)}
    wanted = (each for each in candidates if _name(each) not in scaled | exempt and scale_target(each) not in exempt)
    return sorted((_workload(each, paths) for each in wanted), key=lambda each: each.name)


def is_exempt(obj: Json) -> bool:
    return bool(setting(obj, names.DIVIDE) == "false")


def scale_target(obj: Json) -> str:
    """For an autoscaler, the name of the workload that it scales."""
    match obj:
        case {"kind": AUTOSCALER.kind, "spec": {"scaleTargetRef": {"kind": str(kind), "name": str(name)} as target}}:
            group, _ = split_api_version(str(target.get("apiVersion", "")))
            return workload_name(ObjectId(group, "", kind, ObjectId.of(obj).namespace, name))
    return ""


def forget_numbers(obj: Json, paths: ScalePaths) -> None:
    """In place. Two objects that are equal after this differ by scaling alone."""
    for path in _paths_in(ObjectId.of(obj), paths):
        _put(obj, path, "divided")


def numbers_in(obj: Json, share: Share) -> list[Any]:
    return [resolve(obj, tuple(path.split("."))) for path in _paths_of(share)]


def give(obj: Json, share: Share) -> None:
    """In place."""
    for path, number in zip(_paths_of(share), (share.replicas, share.max_replicas), strict=False):
        _put(obj, path, number)


def _paths_of(share: Share) -> tuple[str, ...]:
    return (share.path or REPLICAS,) if share.max_replicas is None else _BOUNDS


def _paths_in(id_: ObjectId, paths: ScalePaths) -> tuple[str, ...]:
    if (id_.group, id_.kind) == (AUTOSCALER.group, AUTOSCALER.kind):
        return _BOUNDS
    path = REPLICAS if (id_.group, id_.kind) in _BUILT_IN else paths.get((id_.group, id_.version, id_.kind))
    return (path,) if path else ()


def _workload(obj: Json, paths: ScalePaths) -> Workload:
    places = _paths_in(ObjectId.of(obj), paths)
    numbers = [next((x for x in resolve(obj, tuple(path.split("."))) if _is_count(x)), None) for path in places]
    if places == _BOUNDS:
        low, high = numbers
        return Workload(_name(obj), None if high is None else 1 if low is None else low, high)
    requests = total_of(requests_of(each["spec"]) for each in pod_templates(obj))
    amounts = tuple(sorted((name, int(amount * UNIT)) for name, amount in requests.items() if amount > 0))
    return Workload(_name(obj), numbers[0], None, "" if places[0] == REPLICAS else places[0], amounts)


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31


def _name(obj: Json) -> str:
    return workload_name(ObjectId.of(obj))


def _put(obj: Json, path: str, value: int | str | None) -> None:
    """Malformed content stays as it is, for the member to refuse."""
    *parents, field = path.split(".")
    for parent in parents:
        if not isinstance(obj := obj.setdefault(parent, {}), dict):
            return
    obj[field] = value
