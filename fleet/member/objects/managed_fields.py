"""What an object's `managedFields` tell us, so that an object nobody has touched needs no request."""

from typing import Any

import orjson

from fleet.api.meta import Json
from fleet.member.objects.merging import is_built_in

FIELD_MANAGER = "work-api-agent"


def _entries(live: Json) -> list[Json]:
    return live["metadata"].get("managedFields") or []


def _is_ours(entry: Json) -> bool:
    return entry.get("manager") == FIELD_MANAGER and not entry.get("subresource")


def _union(*field_sets: Json) -> Json:
    result: Json = {}
    for fields in field_sets:
        for name, children in fields.items():
            if name not in result:
                result[name] = children
            else:
                # A field with no children is itself a member of the set, which `.` says once it has some.
                both = result[name], children
                result[name] = _union(*(each or {".": {}} for each in both)) if any(both) else {}
    return result


def _field_set(live: Json, *, ours: bool) -> Json:
    return _union(*(entry.get("fieldsV1") or {} for entry in _entries(live) if _is_ours(entry) == ours))


def our_metadata_keys(live: Json, field: str) -> set[str]:
    """The labels, annotations or finalizers that the agent wrote and nobody has changed since."""
    names = _field_set(live, ours=True).get("f:metadata", {}).get(f"f:{field}", {})
    return {name[2:] if name.startswith("f:") else orjson.loads(name[2:]) for name in names if name != "."}


def is_managed_by_us_alone(live: Json) -> bool:
    return all(entry.get("manager") in (FIELD_MANAGER, "before-first-apply") for entry in _entries(live))


def as_one_applier(live: Json) -> list[Json] | None:
    """`managedFields` with the agent's creates and patches counted as applies, or None if they already are.

    To the API server those are two managers. An apply would conflict with the other, and never remove its fields.
    """
    ours = [entry for entry in _entries(live) if _is_ours(entry)]
    if all(entry.get("operation") == "Apply" for entry in ours):
        return None
    newest = max(ours, key=lambda entry: entry.get("time") or "")
    merged = newest | {"operation": "Apply", "fieldsV1": _field_set(live, ours=True)}
    return [merged, *(entry for entry in _entries(live) if not _is_ours(entry))]


def is_intact(wanted: Json, live: Json, *, applied_before: bool) -> bool:
    """True only if applying `wanted` would change nothing. False proves nothing.

    If this very manifest was `applied_before`, a value that is still ours is what the server made of it, even if it
    reads differently: `0.5` CPUs come back as `500m`.
    """
    ours = _field_set(live, ours=True)
    return _Inspection(is_built_in(wanted), applied_before).holds(wanted, live, ours, _field_set(live, ours=False))


class _Inspection:
    def __init__(self, omits_empty: bool, trusts_ours: bool) -> None:
        self._omits_empty, self._trusts_ours = omits_empty, trusts_ours

    def holds(self, wanted: Any, live: Any, ours: Json | None, theirs: Json | None) -> bool:
        if wanted == live:
            return True
        if live is None:
            return self._omits_empty and wanted in ([], {})
        if isinstance(wanted, dict) and isinstance(live, dict):
            replaced_whole = theirs == {} and not ours
            return not replaced_whole and all(
                self._child_holds(f"f:{field}", value, live.get(field), ours, theirs) for field, value in wanted.items()
            )
        members = [name for name in {**(ours or {}), **(theirs or {})} if name != "."]
        if members and isinstance(wanted, list) and isinstance(live, list):
            return self._list_holds(wanted, live, members, ours, theirs)
        return self._trusts_ours and ours == {} and live != []

    def _child_holds(self, name: str, wanted: Any, live: Any, ours: Json | None, theirs: Json | None) -> bool:
        return self.holds(wanted, live, (ours or {}).get(name), (theirs or {}).get(name))

    def _list_holds(
        self, wanted: list[Any], live: list[Any], members: list[str], ours: Json | None, theirs: Json | None
    ) -> bool:
        """Every wanted element is there, in order. Others may stand between them."""
        keys = {name: orjson.loads(name[2:]) for name in members if name.startswith("k:")}

        def matches(item: Any, candidate: Any) -> bool:
            if item == candidate:
                return True
            name = _shared_key(item, candidate, keys)
            return name is not None and self._child_holds(name, item, candidate, ours, theirs)

        remaining = iter(live)
        return all(any(matches(item, candidate) for candidate in remaining) for item in wanted)


def _shared_key(wanted: Any, live: Any, keys: dict[str, Json]) -> str | None:
    """The wanted element may leave a part of its key, such as a port's protocol, to the server's default."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        for name, key in keys.items():
            if all(live.get(field) == value == wanted.get(field, value) for field, value in key.items()):
                return name
    return None
