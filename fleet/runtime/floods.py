"""Bounds how often one object's changes reach the controllers."""

import asyncio
from collections import Counter
from collections.abc import Callable

from fleet.api.meta import Json, Key
from fleet.runtime import metrics

CHANGES_PER_WINDOW = 5


class FloodGate:
    """Lets a few changes of each object through in each window. Of the rest, the last is shown when the window ends."""

    def __init__(self, resource: str, show: Callable[[Json], None], window: float = 1.0) -> None:
        self._resource, self._show, self._window = resource, show, window
        self._changes = Counter[Key]()
        self._held: dict[Key, Json] = {}

    def holds(self, key: Key, obj: Json) -> bool:
        """Count a change. If the answer is False, the caller shows it."""
        if not self._changes:
            asyncio.get_running_loop().call_later(self._window, self._end_window)
        self._changes[key] += 1
        if self._changes[key] <= CHANGES_PER_WINDOW:
            return False
        self._held[key] = obj
        metrics.HELD_BACK.labels(self._resource, key.namespace).inc()
        return True

    def forget(self, key: Key) -> None:
        """Something newer has arrived."""
        self._held.pop(key, None)

    def release(self, only: Key | None = None) -> None:
        for key in [only] if only else list(self._held):
            if obj := self._held.pop(key, None):
                self._show(obj)

    def _end_window(self) -> None:
        self._changes.clear()
        self.release()
