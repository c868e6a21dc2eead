import asyncio

from fleet.runtime.slots import Slots, flow


async def queue_up(slots, served, name):
    async def request():
        flow.set(name)
        async with slots:
            served.append(name)

    task = asyncio.create_task(request())
    await asyncio.sleep(0)
    return task


async def test_a_flow_with_many_requests_delays_another_by_one():
    slots, served = Slots(1), []
    async with slots:
        tasks = [await queue_up(slots, served, name) for name in "aaaab"]
        assert slots.busy
    await asyncio.gather(*tasks)
    assert "".join(served) == "abaaa"


async def test_no_slot_is_lost_to_a_cancelled_request():
    slots, served = Slots(1), []
    async with slots:
        early, late, last = [await queue_up(slots, served, name) for name in "abc"]
        early.cancel()
    late.cancel()  # It has been handed the slot, and has yet to run.
    await asyncio.wait_for(last, 5)
    assert served == ["c"]
