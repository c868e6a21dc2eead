"""Shares the one event loop between long work and everything else."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

from fleet.api.steps import Result, Steps
from fleet.runtime import clock

Item = TypeVar("Item")
_SLICE_SECONDS = 0.005


async def sliced(items: Iterable[Item]) -> AsyncIterator[Item]:
    """Lets other tasks run every few milliseconds."""
    deadline = clock.monotonic() + _SLICE_SECONDS
    for item in items:
        if clock.monotonic() > deadline:
            await asyncio.sleep(0)
            deadline = clock.monotonic() + _SLICE_SECONDS
        yield item


async def in_slices(steps: Steps[Result]) -> Result:
    results: list[Result] = []

    def to_the_end() -> Steps[None]:
        results.append((yield from steps))

    async for _ in sliced(to_the_end()):
        pass
    return results[0]
