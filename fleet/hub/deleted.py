"""Remembers for a while the placements that this process saw go."""

from fleet.api.meta import Key
from fleet.api.store import Cache
from fleet.model.views.placement import Placement
from fleet.runtime import clock

_REMEMBER_SECONDS = 300


class DeletedPlacements:
    """A placement that is merely absent proves nothing: it may be about to be restored from a backup."""

    def __init__(self, placements: Cache[Placement]) -> None:
        self._gone: dict[Key, tuple[float, bool]] = {}
        placements.on_change(self._placement_changed)

    def __contains__(self, key: Key) -> bool:
        return key in self._gone and clock.monotonic() - self._gone[key][0] < _REMEMBER_SECONDS

    def abandons(self, key: Key) -> bool:
        """Whether it asked to leave its objects behind."""
        return key in self._gone and self._gone[key][1]

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if new is not None:
            self._gone.pop(new.meta.key, None)
        elif old is not None:
            self._gone[old.meta.key] = clock.monotonic(), old.abandons
            while (oldest := next(iter(self._gone))) not in self:
                del self._gone[oldest]
