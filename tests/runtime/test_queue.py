import asyncio

import pytest

from fleet.runtime.queue import WorkQueue


async def drained(queue):
    keys = []
    while len(queue):
        keys.append(await queue.get())
        queue.done(keys[-1])
    return keys


def filled(keys, **options):
    queue = WorkQueue("test", **options)
    for key in keys:
        queue.add(key)
    return queue


ORDERS = {
    "first in, first out": ("b a c", {}, "b a c"),
    "repeats fold": ("a b a a", {}, "a b"),
    "the lowest value goes first": ("ccc a bb", {"order": len}, "a bb ccc"),
    "groups take turns": ("a1 a2 a3 b1 b2 c1", {"group": lambda key: key[0]}, "a1 b1 c1 a2 b2 a3"),
}


@pytest.mark.parametrize(("added", "options", "taken"), ORDERS.values(), ids=ORDERS)
async def test_order(added, options, taken):
    assert await drained(filled(added.split(), **options)) == taken.split()


async def test_a_late_group_does_not_wait_behind_a_large_one():
    queue = filled([f"a{n}" for n in range(100)], group=lambda key: key[0])
    for _ in range(10):
        queue.done(await queue.get())
    queue.add("b")
    assert "b" in (await drained(queue))[:2]


async def test_a_key_added_while_in_flight_runs_once_more_afterwards():
    queue = filled("a")
    await queue.get()
    queue.add("a")
    queue.add("a")
    assert len(queue) == 0
    queue.done("a")
    assert await drained(queue) == ["a"]


@pytest.mark.parametrize("delays", [(3600, 0), (0, 3600)])
async def test_of_two_delayed_adds_the_earlier_wins(delays):
    queue = filled("")
    for delay in delays:
        queue.add_after("a", delay)
    assert len(queue) == 0
    assert await asyncio.wait_for(queue.get(), 30) == "a"


async def test_failures_back_off_up_to_a_limit_until_forgotten():
    queue = filled("")
    delays = [queue.retry("a") for _ in range(2000)]
    assert delays[:10] == sorted(set(delays[:10]))
    assert 8 <= delays[-1] <= 10
    assert queue.retry("b") <= 0.01
    queue.forget("a")
    assert queue.retry("a") <= 0.01


async def test_a_cancelled_get_loses_no_key():
    queue = filled("")
    waiting = asyncio.create_task(queue.get())
    await asyncio.sleep(0)
    queue.add("a")
    waiting.cancel()
    await asyncio.wait([waiting])
    assert await drained(queue) == ["a"]
