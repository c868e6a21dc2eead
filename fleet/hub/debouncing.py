"""A look at a placement costs in proportion to its bindings, so the changes of a large one are debounced."""

import asyncio
from collections.abc import Callable

from fleet.api.meta import Key

_SECONDS_PER_BINDING, _LONGEST = 0.0003, 1.0


class Debouncer:
    def __init__(self, size_of: Callable[[Key], int], wake: Callable[[Key], None]) -> None:
        self._size_of, self._wake = size_of, wake
        self._waiting: set[Key] = set()

    def add(self, placement: Key) -> None:
        """The more placements are changing, the longer each waits, which bounds the CPU that all their looks take."""
        if placement not in self._waiting:
            self._waiting.add(placement)
            seconds = min(self._size_of(placement) * len(self._waiting) * _SECONDS_PER_BINDING, _LONGEST)
            asyncio.get_running_loop().call_later(seconds, self._release, placement)

    def _release(self, placement: Key) -> None:
        self._waiting.remove(placement)
        self._wake(placement)
