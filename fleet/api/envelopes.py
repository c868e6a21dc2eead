"""Envelopes carry objects that must not take effect on the hub. A Bundle is one that holds any scope and namespace."""

from typing import Any

from fleet.api.kinds import BUNDLE, CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Json, ObjectId

ENVELOPES = (CLUSTER_SCOPED.envelope, NAMESPACED.envelope, BUNDLE)
_KINDS = frozenset((each.group, each.kind) for each in ENVELOPES)

Place = tuple[str | int, ...]


def is_envelope(id_: ObjectId) -> bool:
    return (id_.group, id_.kind) in _KINDS


def is_bundle(id_: ObjectId) -> bool:
    return (id_.group, id_.kind) == (BUNDLE.group, BUNDLE.kind)


def entries_of(envelope: Json) -> dict[Place, Any]:
    """By the path to each, whether or not it is well-formed."""
    match envelope:
        case {"kind": BUNDLE.kind, "spec": {"manifests": list(manifests)}}:
            return {("spec", "manifests", index): each for index, each in enumerate(manifests)}
        case {"data": dict(data)}:
            return {("data", key): each for key, each in sorted(data.items())}
    return {}


def fault_in(entry: Any, envelope: ObjectId) -> str | None:
    """Why an entry cannot be in this envelope."""
    if not isinstance(entry, dict) or not all(_is_text(entry.get(field)) for field in ("apiVersion", "kind")):
        return "is not an object with an apiVersion and a kind"
    metadata = entry.get("metadata") or {}
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name", ""), str):
        return "has malformed metadata"
    found = metadata.get("namespace") or ""
    if found == envelope.namespace or (is_bundle(envelope) and isinstance(found, str)):
        return None
    if not envelope.namespace:
        return f"has the namespace {found}, and belongs in a ResourceEnvelope there"
    return f"must have the envelope's namespace, {envelope.namespace}, but has {found or 'none'}"


def wrapped_in(envelope: Json) -> list[Json]:
    """The well-formed entries. The others are reported when a Work is rendered."""
    id_ = ObjectId.of(envelope)
    return [entry for entry in entries_of(envelope).values() if fault_in(entry, id_) is None]


def wrapped_ids(envelope: Json) -> list[ObjectId]:
    return list(map(ObjectId.of, wrapped_in(envelope)))


def opened(obj: Json) -> list[Json]:
    """What reaches a member of a selected object."""
    return wrapped_in(obj) if is_envelope(ObjectId.of(obj)) else [obj]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)
