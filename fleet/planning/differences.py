"""How objects differ, with nothing secret in the answer. Pure."""

from collections.abc import Iterator, Mapping
from typing import Any

from fleet.api.meta import Json, ObjectId
from fleet.manifests.documents import FieldPath, dotted
from fleet.model.selection.rules import order
from fleet.planning.digests import is_secret

MASK = "(secret)"
_ABSENT: Any = object()


def object_changes(before: Mapping[ObjectId, Json], after: Mapping[ObjectId, Json]) -> list[Json]:
    changed = [id_ for id_ in before.keys() | after.keys() if before.get(id_) != after.get(id_)]
    return [object_change(id_, before.get(id_), after.get(id_)) for id_ in sorted(changed, key=order)]


def object_change(id_: ObjectId, before: Json | None, after: Json | None, *, fields: bool = True) -> Json:
    action = "create" if before is None else "delete" if after is None else "update"
    identity = {"apiVersion": (after or before or {})["apiVersion"], "kind": id_.kind}
    change: Json = {"action": action, **identity, "namespace": id_.namespace, "name": id_.name}
    if action == "update" and fields:
        change["fields"] = [_field(is_secret(id_), *each) for each in _differences(before, after, ())]
    return change


def _field(secret: bool, path: FieldPath, before: Any, after: Any) -> Json:
    hidden = secret and path[:2] != ("metadata", "labels") and path[0] not in ("type", "immutable")
    values = {"before": before, "after": after}
    return {"path": dotted(path)} | {
        side: MASK if hidden else each for side, each in values.items() if each is not _ABSENT
    }


def _differences(before: Any, after: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any, Any]]:
    if before == after:
        return
    if (old := _entries(before, after)) is None or (new := _entries(after, before)) is None:
        yield path, before, after
        return
    inner = [
        each
        for step in old | new
        for each in _differences(old.get(step, _ABSENT), new.get(step, _ABSENT), (*path, step))
    ]
    yield from inner or [(path, before, after)]


def _entries(value: Any, other: Any) -> dict[Any, Any] | None:
    """A map's entries, or the items of a list that has kept its length. An absent map is an empty one."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return dict(enumerate(value))
    return {} if value is _ABSENT and isinstance(other, dict) and other else None
