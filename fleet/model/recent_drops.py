"""How many objects a placement's recent revisions have lost. Each revision records it, at no write of its own."""

from collections.abc import Set

import orjson

from fleet.api import names
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import ObjectId
from fleet.model.views.snapshots import ResourceSnapshot, Revision, number_in

WINDOW_SECONDS = 600
"""The brake adds losses up over this long."""
_FEW_OBJECTS = 10


def is_much(dropped: int, out_of: int) -> bool:
    return dropped > _FEW_OBJECTS and 2 * dropped > out_of


def recent_drops(master: ResourceSnapshot, now: float) -> list[tuple[int, int]]:
    """Pairs of a time and a count, up to this revision."""
    try:
        drops = [(int(at), int(count)) for at, count in orjson.loads(master.meta.annotations[names.RECENT_DROPS])]
    except (KeyError, ValueError, TypeError):
        return []
    return [(at, count) for at, count in drops if at > now - WINDOW_SECONDS]


def large_drops(master: ResourceSnapshot) -> int:
    return number_in(master.meta.annotations, names.LARGE_DROPS) or 0


def note_on_next(previous: Revision, objects: Set[ObjectId], now: float) -> dict[str, str]:
    """The annotations of the revision after `previous`. Objects that are replaced by others are no loss."""
    had, has, dropped = len(previous.identities), len(objects), previous.identities - objects
    drops = recent_drops(previous.master, now) + [(int(now), had - has)] * (has < had)
    total = sum(count for _, count in drops)
    too_many = is_much(total, has + total)
    is_large = too_many or is_much(len(dropped), had) or any(not has or is_namespace(each) for each in dropped)
    notes = {names.LARGE_DROPS: str(count)} if (count := large_drops(previous.master) + is_large) else {}
    # The brake holds a revision that has lost too many. Once it is confirmed or undone, the count starts afresh.
    return notes | ({names.RECENT_DROPS: orjson.dumps(drops).decode()} if drops and not too_many else {})


def is_namespace(id_: ObjectId) -> bool:
    return (id_.group, id_.kind) == (NAMESPACE.group, NAMESPACE.kind)
