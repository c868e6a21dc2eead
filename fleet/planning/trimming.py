"""The parts of a hub's object that a plan keeps. Pure."""

from contextlib import suppress
from typing import Any

import orjson

from fleet.api import names
from fleet.api.meta import Json, ObjectId, without_empty
from fleet.model.selection.authorship import drop_choices_of_hub, is_made_by_hub
from fleet.planning.inputs import (
    PLACEMENTS,
    SCHEDULING,
    is_among,
)


def health_in(status: Json) -> Json:
    """What a copy's health is read from. Messages and the rest of the status quote values, which may be secret."""
    failed = sorted({each["condition"]["type"] for each in status.get("failedPlacements") or ()})
    return without_empty(
        {
            "conditions": [each | {"message": ""} for each in status.get("conditions") or ()],
            "history": status.get("history"),
            "failedPlacements": [{"condition": {"type": each}} for each in failed],
        }
    )


def trimmed(obj: Json) -> Json:
    """In place, without what is bulky and of no use to a plan."""
    metadata, made_by_hub = obj["metadata"], is_made_by_hub(obj)
    drop_choices_of_hub(obj)
    for field in ("managedFields", "resourceVersion", "generation"):
        metadata.pop(field, None)
    if made_by_hub:
        metadata["managedFields"] = [{"manager": "kube-controller-manager"}]
    (metadata.get("annotations") or {}).pop(names.KUBECTL_LAST_APPLIED, None)
    if not metadata.get("annotations"):
        metadata.pop("annotations", None)
    if not is_among(ObjectId.of(obj), SCHEDULING) and (status := obj.pop("status", None)):
        division = is_among(ObjectId.of(obj), PLACEMENTS) and status.get("rollout", {}).get("division", {})
        if division and "failedOver" in division:
            obj["status"] = {"rollout": {"division": {"failedOver": division["failedOver"]}}}
    return obj


def last_applied(obj: Json) -> Json | None:
    """From the largest server-side apply, as by Flux, or else from kubectl's annotation."""
    metadata = obj["metadata"]
    applies = [
        each.get("fieldsV1") or {}
        for each in metadata.get("managedFields") or ()
        if each.get("operation") == "Apply" and not each.get("subresource")
    ]
    if applies:
        owned: Json = _owned(max(applies, key=lambda fields: len(orjson.dumps(fields))), obj)
        return owned
    with suppress(orjson.JSONDecodeError):
        last = orjson.loads((metadata.get("annotations") or {}).get(names.KUBECTL_LAST_APPLIED, ""))
        return last if isinstance(last, dict) else None
    return None


def _owned(fields: Json, value: Any) -> Any:
    """The part of `value` that a set of managed fields names. A field that the server dropped is None."""
    inner = {name: each for name, each in fields.items() if name != "."}
    if isinstance(value, dict) and fields:
        return {name[2:]: _owned(each, value.get(name[2:])) for name, each in inner.items()}
    if isinstance(value, list) and fields:
        keyed = [(orjson.loads(name[2:]), each) for name, each in inner.items() if name[0] in "kv"]
        return [_owned(each, item) for item in value for key, each in keyed if _has_key(item, key)]
    return value


def _has_key(item: Any, key: Any) -> bool:
    return key.items() <= item.items() if isinstance(key, dict) and isinstance(item, dict) else bool(key == item)
