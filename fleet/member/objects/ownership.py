"""Owner references: which Work an object belongs to, and when another may have it."""

from collections.abc import Iterable

from fleet.api.kinds import APPLIED_WORK
from fleet.api.meta import Json


def owners_of(obj: Json) -> list[Json]:
    return obj["metadata"].get("ownerReferences") or []


def is_applied_work(owner: Json) -> bool:
    return (owner.get("apiVersion"), owner.get("kind")) == (APPLIED_WORK.api_version, APPLIED_WORK.kind)


def is_same(owner: Json, other: Json) -> bool:
    return all(owner.get(field) == other[field] for field in ("apiVersion", "kind", "name", "uid"))


def is_owned(obj: Json, us: Json) -> bool:
    return any(is_same(owner, us) for owner in owners_of(obj))


def other_owners(obj: Json, us: Json) -> list[Json]:
    return [owner for owner in owners_of(obj) if not is_same(owner, us)]


def objection(others: Iterable[Json], *, allow_co_ownership: bool) -> str | None:
    """Why an object cannot be ours while it has these other owners."""
    for owner in sorted(others, key=is_applied_work, reverse=True):
        if is_applied_work(owner):
            return f"the Work {owner.get('name')} owns it, and an object can belong to only one placement at a time"
        if not allow_co_ownership:
            return f"{owner.get('kind')} {owner.get('name')} owns it; set allowCoOwnership to share it"
    return None


def owners_patch(live: Json, owners: list[Json]) -> Json:
    """A merge patch that sets the owners, unless the object has changed since it was read."""
    metadata = live["metadata"]
    return {"metadata": {"ownerReferences": owners or None, "resourceVersion": metadata["resourceVersion"]}}
