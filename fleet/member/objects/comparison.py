"""The spec hash, and the differences between a manifest and a live object."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from fleet.api.canonical import json_hash
from fleet.api.meta import Json, without_empty
from fleet.member.objects.bodies import SERVER_METADATA, is_secret
from fleet.member.objects.redaction import REDACTED, may_hold_secret_data

_MAX_DIFFERENCES = 100
_IGNORED_METADATA = SERVER_METADATA | {"name", "namespace", "generateName"}
_UNHASHED = ("kubernetes.io/", "k8s.io/", "kubernetes-fleet.io/")
# Each cluster's own controllers write these, so two copies of one object differ in them.
_SYSTEM_KEYS = (
    "kubernetes.io/metadata.name",
    "kubernetes.io/service-account.uid",
    "kubernetes.io/legacy-token-",
    *(f"{owner}.kubernetes.io/" for owner in ("batch", "deployment", "endpoints", "kubectl", "pv", "volume")),
    *(f"{owner}.kubernetes.io/" for owner in ("autoscaling.alpha", "control-plane.alpha", "volume.beta")),
)
_ABSENT = object()


class Difference(NamedTuple):
    path: str
    in_hub: str = ""
    in_member: str = ""

    def to_wire(self) -> Json:
        return without_empty({"path": self.path, "valueInHub": self.in_hub, "valueInMember": self.in_member})


MISSING_OBJECT = (Difference("/", "(the whole object)"),)


def is_hashed(key: str) -> bool:
    """Whether this label or annotation counts towards the spec hash."""
    return not any(domain in key for domain in _UNHASHED)


def spec_hash(manifest: Json) -> str:
    return json_hash(normalized(manifest, is_hashed))


def normalized(obj: Json, keep: Callable[[str], bool]) -> Json:
    metadata = {field: value for field, value in obj["metadata"].items() if field not in _IGNORED_METADATA}
    metadata |= {"finalizers": [], "managedFields": [], "ownerReferences": []}
    for field in ("labels", "annotations"):
        metadata[field] = {key: value for key, value in (metadata.get(field) or {}).items() if keep(key)}
    result = {field: value for field, value in obj.items() if field != "status"} | {"metadata": metadata}
    for template in (("spec", "template"), ("spec", "jobTemplate", "spec", "template")):
        result = _without(result, *template, "metadata", "creationTimestamp")
    return result


def _without(obj: Any, field: str, *deeper: str) -> Any:
    if not isinstance(obj, dict) or field not in obj:
        return obj
    if deeper:
        return obj | {field: _without(obj[field], *deeper)}
    return {name: value for name, value in obj.items() if name != field}


def differences(manifest: Json, hub_side: Json, live: Json) -> tuple[Difference, ...]:
    """How `live` differs from `hub_side`, which is the manifest itself or the result of a dry run of it."""
    stated = {*(manifest["metadata"].get("labels") or ()), *(manifest["metadata"].get("annotations") or ())}

    def is_compared(key: str) -> bool:
        if is_hashed(key) or key.startswith("app.kubernetes.io/"):
            return True
        return key in stated and not key.startswith(_SYSTEM_KEYS) and "kubernetes-fleet.io/" not in key

    walk = _walk("", normalized(hub_side, is_compared), normalized(live, is_compared))
    found = tuple(Difference(path, render(hub), render(member)) for path, hub, member in islice(walk, _MAX_DIFFERENCES))
    return tuple(_redacted(each, manifest, live) for each in found) if is_secret(manifest) else found


def _walk(path: str, hub: Any, member: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(hub, dict) and isinstance(member, dict):
        for key in sorted(hub.keys() | member.keys()):
            step = key.replace("~", "~0").replace("/", "~1")
            yield from _walk(f"{path}/{step}", hub.get(key, _ABSENT), member.get(key, _ABSENT))
    elif isinstance(hub, list) and isinstance(member, list):
        for surplus in hub[len(member) :]:
            yield f"{path}/{len(member)}", surplus, _ABSENT
        for index, pair in enumerate(zip(hub, member, strict=False)):
            yield from _walk(f"{path}/{index}", *pair)
        for surplus in member[len(hub) :]:
            yield f"{path}/-", _ABSENT, surplus
    elif hub != member or isinstance(hub, bool) != isinstance(member, bool):
        yield path, hub, member


def render(value: Any) -> str:
    """As Go's `%v` prints it."""
    if value is _ABSENT:
        return ""
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{' '.join(map(render, value))}]"
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{render(value[key])}' for key in sorted(value))}]"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _redacted(difference: Difference, *secrets: Json) -> Difference:
    path, *values = difference
    if path.startswith(("/data", "/stringData")) or any(may_hold_secret_data(each, secrets) for each in values):
        return Difference(path, *(each and REDACTED for each in values))
    return difference
