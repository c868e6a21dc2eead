"""The fields that Fleet sets when it creates an object, and leaves to the member from then on. Pure."""

from collections.abc import Iterable
from typing import Any

from fleet.api.directives import Pointer, children, member_fields, resolve
from fleet.api.kinds import CLAIM
from fleet.api.meta import Json
from fleet.member.objects.bodies import is_secret

TTL = "ttlSecondsAfterFinished"
REPLICAS: Pointer = ("spec", "replicas")


def left_fields(manifest: Json, *, autoscaled: bool) -> list[Pointer]:
    spec = manifest["spec"] if isinstance(manifest.get("spec"), dict) else {}
    implied = ["replicas"] * autoscaled
    if (manifest["apiVersion"], manifest["kind"]) == (CLAIM.api_version, CLAIM.kind):
        # These cannot be unset, and a manifest from 0.1.0 may have had the hub's.
        implied += [field for field in ("storageClassName", "volumeName") if field not in spec]
    if withheld_ttl(manifest) is not None:
        implied.append(TTL)
    named = list(member_fields(manifest).values())
    if is_secret(manifest):
        named = [("data", *each[1:]) if each[0] == "stringData" else each for each in named]
    return [*named, *(("spec", field) for field in implied)]


def withheld_ttl(manifest: Json) -> Any:
    """A Job gets its TTL only once its outcome is on record, or it could vanish unseen."""
    is_job = (manifest["apiVersion"], manifest["kind"]) == ("batch/v1", "Job")
    return next(iter(resolve(manifest, ("spec", TTL))), None) if is_job else None


def with_members_values(manifest: Json, live: Json, pointers: Iterable[Pointer]) -> Json:
    """A manifest that agrees with `live` in these fields, so that applying it changes none of them."""
    for pointer in pointers:
        manifest = _taken(manifest, live, pointer)
    return manifest


def _taken(ours: Any, theirs: Any, pointer: Pointer) -> Any:
    if not pointer:
        return theirs
    if ours is None:
        return (_taken(type(theirs)(), theirs, pointer) or None) if isinstance(theirs, dict | list) else None
    if isinstance(ours, list) and isinstance(theirs, list):
        return _taken_in_list(ours, theirs, pointer)
    if not isinstance(ours, dict):
        return ours
    result, theirs = dict(ours), theirs if isinstance(theirs, dict) else {}
    for key in {*children(ours, pointer[0]), *children(theirs, pointer[0])}:
        result[key] = _taken(ours.get(key), theirs.get(key), pointer[1:])
        if result[key] is None:
            del result[key]
    return result


def _taken_in_list(ours: list[Any], theirs: list[Any], pointer: Pointer) -> list[Any]:
    """An element that the member does not have yet keeps the manifest's values."""
    segment, result = pointer[0], list(ours)
    by_name = {name: each for each in theirs if (name := _name_of(each))}
    matched = [theirs[int(index)] for index in children(theirs, segment)]
    for position, index in enumerate(map(int, children(ours, segment))):
        name = _name_of(ours[index])
        if (twin := by_name.get(name) if name else next(iter(matched[position:]), None)) is not None:
            result[index] = _taken(ours[index], twin, pointer[1:])
    return result if pointer[1:] else result + [each for each in matched if each not in result]


def _name_of(element: Any) -> str:
    return str(element.get("name") or "") if isinstance(element, dict) else ""
