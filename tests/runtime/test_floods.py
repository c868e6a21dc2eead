import asyncio

from fleet.api.meta import Key
from fleet.runtime.floods import CHANGES_PER_WINDOW, FloodGate

LOUD, QUIET = Key("a", "loud"), Key("a", "quiet")


def flooded(show):
    gate = FloodGate("test", show, window=0.001)
    assert sum(not gate.holds(LOUD, {"n": n}) for n in range(100)) == CHANGES_PER_WINDOW
    return gate


async def test_a_flood_ends_in_its_last_change_and_holds_up_no_other_object():
    shown = asyncio.Queue()
    gate = flooded(shown.put_nowait)
    assert not gate.holds(QUIET, {"n": 0})
    assert await shown.get() == {"n": 99}
    assert shown.empty()
    assert not gate.holds(LOUD, {"n": 100})


async def test_a_held_change_is_not_shown_after_something_newer():
    shown = []
    gate = flooded(shown.append)
    gate.forget(LOUD)
    gate.release()
    assert shown == []
