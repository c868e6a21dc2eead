"""Bounds the requests in flight, and shares them fairly."""

import asyncio
from collections import deque
from collections.abc import Hashable
from contextvars import ContextVar

from fleet.runtime import clock

flow: ContextVar[Hashable] = ContextVar("flow", default=None)
"""On whose behalf the current task sends requests. A controller sets it to the key, or the key's group."""

_BUSY_SECONDS = 1.0


class Slots:
    """A semaphore whose waiting flows take turns, so that one with a thousand requests delays another by one."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: dict[Hashable, deque[asyncio.Future[None]]] = {}
        self._last_full = -_BUSY_SECONDS

    @property
    def busy(self) -> bool:
        """Whether all slots were taken a moment ago. Load comes in bursts, so the present instant says little."""
        return not self._free or clock.monotonic() - self._last_full < _BUSY_SECONDS

    async def __aenter__(self) -> None:
        if self._free:
            self._free -= 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(flow.get(), deque()).append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The slot had just been handed to us.
                self._release()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._release()

    def _release(self) -> None:
        if not self._free:
            self._last_full = clock.monotonic()
        while self._waiting:
            first = next(iter(self._waiting))
            turns = self._waiting.pop(first)
            turn = turns.popleft()
            if turns:
                self._waiting[first] = turns
            if not turn.cancelled():
                turn.set_result(None)
                return
        self._free += 1
