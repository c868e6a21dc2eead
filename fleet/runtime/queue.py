"""A queue of keys: one key is never worked twice at once, repeats fold, and failures back off."""

import asyncio
import heapq
import itertools
import random
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from fleet.runtime import clock, metrics

K = TypeVar("K", bound=Hashable)

_FIRST_BACKOFF, _MAX_BACKOFF = 0.01, 10.0


class WorkQueue(Generic[K]):
    """First in, first out, unless told otherwise.

    With `order`, the lowest value goes first, as computed when the key is queued. With `group`, the groups take turns,
    so that one with a thousand keys does not hold up one with three.
    """

    def __init__(
        self, name: str, *, order: Callable[[K], Any] | None = None, group: Callable[[K], Hashable] | None = None
    ) -> None:
        self._order, self._group = order, group
        self._heap: list[tuple[Any, int, float, K]] = []
        self._arrivals = itertools.count()
        self._round = 0
        self._last_round_of: dict[Hashable, int] = {}
        self._dirty: set[K] = set()
        self._processing: set[K] = set()
        self._timers: dict[K, asyncio.TimerHandle] = {}
        self._failures: dict[K, int] = {}
        self._not_empty = asyncio.Event()
        self._adds, self._retries = metrics.QUEUE_ADDS.labels(name), metrics.QUEUE_RETRIES.labels(name)
        self._waits = metrics.QUEUE_WAIT.labels(name)
        metrics.QUEUE_DEPTH.labels(name).set_function(self.__len__)

    def __len__(self) -> int:
        return len(self._heap)

    def group_of(self, key: K) -> Hashable:
        return self._group(key) if self._group else key

    def add(self, key: K) -> None:
        if key not in self._dirty:
            self._dirty.add(key)
            if key not in self._processing:
                self._push(key)

    def add_after(self, key: K, seconds: float) -> None:
        """Of two delayed adds the earlier wins."""
        loop = asyncio.get_running_loop()
        when = loop.time() + max(seconds, 0.0)
        if timer := self._timers.get(key):
            if timer.when() <= when:
                return
            timer.cancel()
        # The event loop may fire a timer up to a millisecond early.
        self._timers[key] = loop.call_later(max(seconds, 0.0) + 0.002, self._fire, key)

    def retry(self, key: K) -> float:
        """Queue the key after a delay that doubles with each failure in a row. Returns the delay."""
        failures = self._failures[key] = self._failures.get(key, 0) + 1
        delay = min(_FIRST_BACKOFF * 2.0 ** min(failures - 1, 20), _MAX_BACKOFF) * random.uniform(0.8, 1)
        self._retries.inc()
        self.add_after(key, delay)
        return delay

    def forget(self, key: K) -> None:
        self._failures.pop(key, None)

    async def get(self) -> K:
        """The caller must call `done` with the key."""
        while not self._heap:
            self._not_empty.clear()
            await self._not_empty.wait()
        rank, _, queued_at, key = heapq.heappop(self._heap)
        if self._group:
            self._round = rank
            if not self._heap:
                self._last_round_of.clear()
        self._waits.observe(clock.monotonic() - queued_at)
        self._dirty.remove(key)
        self._processing.add(key)
        return key

    def done(self, key: K) -> None:
        self._processing.remove(key)
        if key in self._dirty:
            self._push(key)

    def _fire(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    def _push(self, key: K) -> None:
        if self._group:
            group = self._group(key)
            rank = self._last_round_of[group] = max(self._round, self._last_round_of.get(group, -1) + 1)
        else:
            rank = self._order(key) if self._order else 0
        heapq.heappush(self._heap, (rank, next(self._arrivals), clock.monotonic(), key))
        self._adds.inc()
        self._not_empty.set()
