"""Envelopes carry objects that must not take effect on the hub."""

from typing import Any

from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED, PLACEMENT_GROUP
from fleet.api.meta import Json, ObjectId

_KINDS = (CLUSTER_SCOPED.envelope.kind, NAMESPACED.envelope.kind)


def is_envelope(id_: ObjectId) -> bool:
    return id_.group == PLACEMENT_GROUP and id_.kind in _KINDS


def fault_in(entry: Any, namespace: str) -> str | None:
    """Why an entry cannot be in an envelope of this namespace, which is empty for a cluster envelope."""
    if not isinstance(entry, dict) or not all(_is_text(entry.get(field)) for field in ("apiVersion", "kind")):
        return "is not an object with an apiVersion and a kind"
    metadata = entry.get("metadata") or {}
    if not isinstance(metadata, dict) or not isinstance(metadata.get("name", ""), str):
        return "has malformed metadata"
    found = metadata.get("namespace") or ""
    if found == namespace:
        return None
    if not namespace:
        return f"has the namespace {found}, and belongs in a ResourceEnvelope there"
    return f"must have the envelope's namespace, {namespace}, but has {found or 'none'}"


def wrapped_ids(envelope: Json) -> list[ObjectId]:
    """The well-formed entries. The others are reported when a Work is rendered."""
    namespace, data = ObjectId.of(envelope).namespace, envelope.get("data")
    entries = data.values() if isinstance(data, dict) else ()
    return [ObjectId.of(entry) for entry in entries if fault_in(entry, namespace) is None]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)
