"""Owner references: which Work an object belongs to, and when another may have it."""

import re
from collections.abc import Iterable

from fleet.api.kinds import APPLIED_WORK
from fleet.api.meta import Json, split_api_version


def owners_of(obj: Json) -> list[Json]:
    return obj["metadata"].get("ownerReferences") or []


def is_applied_work(owner: Json) -> bool:
    return _group_and_kind(owner) == (APPLIED_WORK.group, APPLIED_WORK.kind)


def is_same(owner: Json, other: Json) -> bool:
    return _group_and_kind(owner) == _group_and_kind(other) and all(owner.get(x) == other[x] for x in ("name", "uid"))


def _group_and_kind(owner: Json) -> tuple[str, object]:
    """Any served version names the same owner."""
    return split_api_version(str(owner.get("apiVersion")))[0], owner.get("kind")


def is_owned(obj: Json, us: Json) -> bool:
    return any(is_same(owner, us) for owner in owners_of(obj))


def other_owners(obj: Json, us: Json) -> list[Json]:
    return [owner for owner in owners_of(obj) if not is_same(owner, us)]


def objection(others: Iterable[Json], *, allow_co_ownership: bool) -> str | None:
    """Why an object cannot be ours while it has these other owners."""
    for owner in sorted(others, key=is_applied_work, reverse=True):
        if is_applied_work(owner):
            other = _owner_in_words(str(owner.get("name")))
            return f"{other} owns it, and an object can belong to only one placement at a time"
        if not allow_co_ownership:
            return f"{owner.get('kind')} {owner.get('name')} owns it; set allowCoOwnership to share it"
    return None


def owners_patch(live: Json, owners: list[Json]) -> Json:
    """A merge patch that sets the owners, unless the object has changed since it was read."""
    metadata = live["metadata"]
    return {"metadata": {"ownerReferences": owners or None, "resourceVersion": metadata["resourceVersion"]}}


def _owner_in_words(work: str) -> str:
    """A Work's name starts with its placement's, unless it was made by hand."""
    named = re.fullmatch(r"(.+?)(?:\.[0-9a-f]{8})?-(?:work|\d+|envelope-[-0-9a-f]+)", work)
    return f"the placement {named[1]}" if named else f"the Work {work}"
