"""When this process heard of each edit, revision and deletion. The stored times are coarse, and of another clock."""

from collections.abc import Callable
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.model.objects import FleetObjects
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import ResourceSnapshot

_REMEMBER_SECONDS = 300


class Deletion(NamedTuple):
    seen_at: float
    stamp: float
    """Its deletionTimestamp."""
    has_brake: bool
    gone_at: float | None


class Arrivals:
    def __init__(self, objects: FleetObjects, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.edits: dict[Key, float] = {}
        """Of each live placement's present spec."""
        self.revisions: dict[Key, float] = {}
        """By the key of the master."""
        self.deletions: dict[Key, Deletion] = {}
        """Of the placements that are terminating, and of those that went in the last few minutes."""
        objects.placements.on_change(self._placement_changed)
        objects.resource_snapshots.on_change(self._snapshot_changed)

    def saw_go(self, placement: Key, now: float) -> bool:
        """A placement that is merely absent proves nothing: it may be about to be restored from a backup."""
        gone_at = deletion.gone_at if (deletion := self.deletions.get(placement)) else None
        return gone_at is not None and now - gone_at < _REMEMBER_SECONDS

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if (placement := new or old) is None:
            return
        key, now = placement.meta.key, self._clock()
        if new is not None and not new.meta.terminating:
            self.deletions.pop(key, None)
            if old is None or old.meta.generation != new.meta.generation:
                self.edits[key] = now
            return
        self.edits.pop(key, None)
        seen_at = known.seen_at if old and (known := self.deletions.get(key)) else now
        self.deletions[key] = Deletion(
            seen_at, placement.meta.deleted or now, placement.has_brake, None if new else now
        )
        if new is None:
            for stale in [x for x, each in self.deletions.items() if each.gone_at and not self.saw_go(x, now)]:
                del self.deletions[stale]

    def _snapshot_changed(self, old: ResourceSnapshot | None, new: ResourceSnapshot | None) -> None:
        if old is None and new is not None and new.part is None:
            self.revisions[new.meta.key] = self._clock()
        elif old is not None and new is None:
            self.revisions.pop(old.meta.key, None)
