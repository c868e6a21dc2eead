import asyncio
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from fleet.api.errors import FleetError
from fleet.runtime.controller import Controller, for_each
from fleet.runtime.errors import Conflict
from fleet.runtime.queue import WorkQueue


@asynccontextmanager
async def running(reconcile, keys, workers=2):
    queue = WorkQueue("test")
    for key in keys:
        queue.add(key)
    task = asyncio.create_task(Controller("test", queue, reconcile, workers).run())
    async with asyncio.timeout(30):
        yield queue
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


OUTCOMES = {
    "a lost race is routine": (Conflict(409, "stale"), ["debug"]),
    "an expected failure is a warning": (FleetError("refused"), ["warning"]),
    "a bug is an error": (KeyError("bug"), ["error"]),
    "a request to look again is no failure": (0.0, []),
}


@pytest.mark.parametrize(("first", "levels"), OUTCOMES.values(), ids=OUTCOMES)
async def test_a_key_comes_again(first, levels):
    outcomes, again = [first], asyncio.Event()

    async def reconcile(_):
        if not outcomes:
            return again.set()
        if isinstance(outcome := outcomes.pop(), Exception):
            raise outcome
        return outcome

    with capture_logs() as logs:
        async with running(reconcile, "a"):
            await again.wait()
    assert [each["log_level"] for each in logs] == levels


async def test_workers_are_bounded_and_never_share_a_key():
    started, finish = asyncio.Queue(), {key: asyncio.Event() for key in "abc"}

    async def reconcile(key):
        started.put_nowait(key)
        await finish[key].wait()

    async with running(reconcile, "ab") as queue:
        assert [await started.get(), await started.get()] == ["a", "b"]
        queue.add("a")
        queue.add("c")
        await asyncio.sleep(0)
        assert len(queue) == 1
        finish["b"].set()
        assert await started.get() == "c"
        finish["a"].set()
        assert await started.get() == "a"


async def test_for_each_finishes_every_item_a_few_at_a_time_before_it_raises():
    active, peaks = set(), []

    async def act(item):
        active.add(item)
        peaks.append(len(active))
        await asyncio.sleep(0)
        active.remove(item)
        if item in (1, 5):
            raise FleetError(f"item {item}")

    with pytest.raises(FleetError, match="item 1"):
        await for_each(range(10), act, at_once=3)
    assert (len(peaks), max(peaks)) == (10, 3)
