"""How objects differ, with nothing secret in the answer. Pure."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

from fleet.api import names
from fleet.api.directives import ON_IMMUTABLE_CHANGE, member_fields, resolve, setting, wave_of
from fleet.api.keeping import Forecast, forecast
from fleet.api.kinds import AUTOSCALER, NAMESPACE
from fleet.api.meta import Json, ObjectId
from fleet.manifests.documents import FieldPath, dotted
from fleet.member.objects.manifest import JOB_KIND, Identity, scaled_by
from fleet.member.objects.member_fields import REPLICAS
from fleet.model.selection.rules import order
from fleet.planning.digests import is_secret

MASK = "(secret)"
_ABSENT: Any = object()


def object_changes(
    before: Mapping[ObjectId, Json],
    after: Mapping[ObjectId, Json],
    *,
    compares: bool,
    wanted: Mapping[ObjectId, Forecast] = MappingProxyType({}),
) -> list[Json]:
    """On a member. `compares` says that the objects were placed under ReportDiff, and `wanted` which are shared."""
    changes = []
    for id_ in sorted((x for x in before.keys() | after.keys() if before.get(x) != after.get(x)), key=order):
        changes.append(object_change(id_, before.get(id_), after.get(id_)))
        namespace = before.get(ObjectId("", "", NAMESPACE.kind, "", id_.namespace))
        stays = [] if id_ in after else [wanted.get(id_), forecast(before[id_], namespace, report_diff=compares)]
        if stay := max(filter(None, stays), key=lambda each: each.certain, default=None):
            changes[-1]["stays"] = {"certain": stay.certain, "reason": stay.reason.value, "why": stay.why}
        elif id_ in after and (notes := list(_notes(id_, before.get(id_), after))):
            changes[-1]["notes"] = notes
    return changes


def _notes(id_: ObjectId, old: Json | None, after: Mapping[ObjectId, Json]) -> Iterator[str]:
    """How a member treats this change."""
    new = after[id_]
    if wave := wave_of(new):
        yield f"in wave {wave}"
    if old is None:
        return
    left = member_fields(new)
    if resolve(old, REPLICAS) != resolve(new, REPLICAS):
        targets = (scaled_by(each) for other, each in after.items() if other.kind == AUTOSCALER.kind)
        left |= {"/spec/replicas": REPLICAS} if Identity.of(new) in targets else {}
    if unwritten := [text for text, pointer in left.items() if resolve(old, pointer) != resolve(new, pointer)]:
        yield f"{', '.join(unwritten)} stays as the member has it"
    if setting(new, names.RECREATE) == ON_IMMUTABLE_CHANGE:
        yield "deleted and created again if the change is to an immutable field"
    elif (id_.group, id_.kind) == JOB_KIND:
        yield "may run again"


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
