"""How many objects a placement's recent revisions have lost. Each revision records it, at no write of its own."""

import orjson

from fleet.api import names
from fleet.model.views.snapshots import ResourceSnapshot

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


def note_on_next(previous: ResourceSnapshot, had: int, has: int, now: float) -> dict[str, str]:
    """The annotations of the revision after `previous`. Objects that are replaced by others are no loss."""
    drops = recent_drops(previous, now) + [(int(now), had - has)] * (has < had)
    total = sum(count for _, count in drops)
    # The brake holds such a revision. Once it is confirmed or undone, the count starts afresh.
    if not drops or is_much(total, has + total):
        return {}
    return {names.RECENT_DROPS: orjson.dumps(drops).decode()}
