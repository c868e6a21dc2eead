"""What an object becomes when a manifest is applied to it, as far as that can be known without a server. Pure."""

from typing import Any

from fleet.api import kinds
from fleet.api.meta import Json, ObjectId
from fleet.api.quantity import parse_quantity
from fleet.api.secrets import encoded
from fleet.member.objects.merging import is_built_in, three_way_patch
from fleet.planning.digests import is_secret
from fleet.planning.hub_copy import copied
from fleet.planning.inputs import is_among

_REMOVABLE_METADATA = ("labels", "annotations", "finalizers")
_AUTHORED_METADATA = ("name", "namespace", *_REMOVABLE_METADATA)
_QUANTITY_MAPS = ("requests", "limits", "hard", "capacity", "max", "min", "default", "defaultRequest", "overhead")
_STRING_MAPS = ("labels", "annotations", "data", "binaryData", "matchLabels", "selector", "nodeSelector", "parameters")
_DEFAULTS_IN_LISTS = (
    *(("protocol", "TCP"), ("apiGroup", "rbac.authorization.k8s.io"), ("scope", "*"), ("apiVersion", "v1")),
    *(("kind", "PersistentVolumeClaim"), ("volumeMode", "Filesystem"), ("status", {"phase": "Pending"})),
    ("creationTimestamp", None),
)
_ONE_REPLICA = (("apps", "Deployment"), ("apps", "StatefulSet"))


def authored(obj: Json, id_: ObjectId) -> Json:
    """A copy of a manifest as the server takes it, under the identity `id_`."""
    obj = {field: value for field, value in copied(obj).items() if field != "status"}
    given = obj["metadata"] | {"namespace": id_.namespace}
    obj["metadata"] = {field: given[field] for field in _AUTHORED_METADATA if given.get(field)}
    obj["apiVersion"] = f"{id_.group}/{id_.version}".lstrip("/")
    if is_secret(id_) and (plain := obj.pop("stringData", None)):
        added = {key: encoded(value or "") for key, value in plain.items()}
        obj["data"] = (obj.get("data") or {}) | added
    return obj


def patch_for(wanted: Json, live: Json, last: Json) -> Json:
    """The merge patch that an apply amounts to. Empty if it changes nothing."""
    if is_built_in(wanted):
        wanted = _as_live(wanted, live, last, "")
    metadata = {field: value for field, value in (last.get("metadata") or {}).items() if field in _REMOVABLE_METADATA}
    last = {field: value for field, value in last.items() if field != "status"} | {"metadata": metadata}
    return three_way_patch(last, wanted, live)


def patched(live: Any, patch: Any) -> Any:
    """By a JSON merge patch, which replaces lists whole."""
    if not isinstance(patch, dict):
        return patch
    live = live if isinstance(live, dict) else {}
    result = live | {field: patched(live.get(field), value) for field, value in patch.items()}
    return {field: value for field, value in result.items() if field not in patch or patch[field] is not None}


def with_common_defaults(obj: Json) -> Json:
    """In place: those of the server's defaults that overrides commonly patch."""
    id_ = ObjectId.of(obj)
    if is_among(id_, [kinds.NAMESPACE]):
        obj["metadata"]["labels"] = obj["metadata"].get("labels", {}) | {"kubernetes.io/metadata.name": id_.name}
    elif (id_.group, id_.kind) in _ONE_REPLICA and isinstance(obj.get("spec"), dict):
        obj["spec"] = {"replicas": 1} | obj["spec"]
    return obj


def _as_live(wanted: Any, live: Any, last: Any, parent: str) -> Any:
    """`wanted`, spelt as in `live` wherever the server would store the same."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        last = last if isinstance(last, dict) else {}
        result = {}
        for field, value in wanted.items():
            if parent in _QUANTITY_MAPS and _same_quantity(value, live.get(field)):
                result[field] = live[field]
            elif field in live or parent in _STRING_MAPS or not _is_dropped(value, last.get(field, ...)):
                result[field] = _as_live(value, live.get(field), last.get(field), field)
        return result
    if isinstance(wanted, list) and isinstance(live, list) and len(wanted) == len(live):
        lasts = last if isinstance(last, list) and len(last) == len(live) else [None] * len(live)
        items = [_as_live(*each, "") for each in zip(wanted, live, lasts, strict=True)]
        # A list that is replaced whole gets its defaults again.
        return live if _is_within(items, live, any_extras=last == wanted) else items
    return wanted


def _is_dropped(value: Any, last: Any) -> bool:
    """The server leaves out empty values, and false or 0 in some fields: an earlier apply shows which."""
    return value in ([], "") or (not value and last in (value, None))


def _is_within(part: Any, whole: Any, *, any_extras: bool) -> bool:
    """Whether `whole` is `part` with more fields: with any, or only with well-known defaults."""
    if isinstance(part, dict) and isinstance(whole, dict):
        extras = [(field, value) for field, value in whole.items() if field not in part]
        inner = (_is_within(value, whole.get(field), any_extras=any_extras) for field, value in part.items())
        return all(inner) and (any_extras or all(extra in _DEFAULTS_IN_LISTS for extra in extras))
    if isinstance(part, list) and isinstance(whole, list) and len(part) == len(whole):
        return all(_is_within(*pair, any_extras=any_extras) for pair in zip(part, whole, strict=True))
    return bool(part == whole)


def _same_quantity(left: Any, right: Any) -> bool:
    try:
        return parse_quantity(str(left)) == parse_quantity(str(right))
    except ValueError:
        return False
