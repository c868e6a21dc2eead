import asyncio

from fleet.api.meta import Key
from fleet.hub.debouncing import Debouncer

LARGE, SMALL = Key("", "large"), Key("", "small")


async def test_changes_fold_into_one_look_and_a_small_placement_goes_first():
    woken = asyncio.Queue()
    gatherer = Debouncer({LARGE: 1000, SMALL: 0}.get, woken.put_nowait)
    for placement in (LARGE, LARGE, SMALL, LARGE, SMALL):
        gatherer.add(placement)
    assert [await woken.get(), await woken.get()] == [SMALL, LARGE]
    assert woken.empty()

    gatherer.add(SMALL)
    assert await woken.get() == SMALL
