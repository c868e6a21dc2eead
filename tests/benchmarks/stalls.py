"""How long other controllers wait for one piece of work: `python -m tests.benchmarks.stalls`. Exits 1 on a miss.

Waits are counted in the CPU that the hub uses meanwhile, so that other processes on the machine do not add to them.
"""

import asyncio
import base64
import gc
import random
import sys
import threading
import time
from functools import partial
from itertools import chain, pairwise

import httpx
import psutil
import uvloop

from fleet.api.kinds import BUNDLE
from fleet.bundling.parts import pack, placement_of
from fleet.descheduling.preemption import choosing_victims
from fleet.scheduler.admission import advancing
from fleet.scheduler.cycle import schedule
from fleet.scheduler.gang import Gang
from tests.benchmarks.scale.measures import misses, report
from tests.benchmarks.scale.rig import PLACEMENT, rig
from tests.benchmarks.scheduler import AFFINITY, CLUSTERS, large_fleet
from tests.harness import config_map
from tests.scheduler.builders import NOW, binding, cluster, fleet_of, placement

TARGET_MS = 100


def longest_step(steps):
    gc.collect()
    gc.freeze()
    moments = [time.process_time() for _ in chain([None], steps, [None])]
    return max(later - earlier for earlier, later in pairwise(moments))


def gang():
    members = [placement(3, name=f"m{n}", cpu=53, gang="g", groups=["apart"], **AFFINITY) for n in range(20)]
    fleet = large_fleet(Gang("g", 20), *members)
    return longest_step(advancing(fleet.gangs["g"], fleet, NOW))


def preemption(*, is_allowed=True):
    """100,000 bindings fill every cluster."""
    names = [f"c{n:04}" for n in range(CLUSTERS)]
    owners = [placement(CLUSTERS, name=f"low{n}", cpu="1") for n in range(100)]
    copies = [binding(name, of=each.key.name, cpu="1") for each in owners for name in names]
    urgent = placement(3, name="urgent", cpu="4", priority=5, preemption="LowerPriority")
    fleet = fleet_of(*(cluster(name, cpu="100") for name in names), *owners, *copies, urgent)
    return longest_step(choosing_victims(urgent, schedule(urgent, fleet, NOW), fleet, NOW, (), lambda *_: is_allowed))


def bundle():
    """A real hub stores and sends 2,000 objects, and then an edit of one, while its health check is asked."""
    noise = random.Random(0)
    maps = [
        config_map(f"m{n}", "default", {"k": base64.b64encode(noise.randbytes(3750)).decode()}) for n in range(2000)
    ]
    return max(uvloop.run(waits_while_placing(maps, [config_map("m0", "default", {"k": "edited"}), *maps[1:]])))


async def waits_while_placing(*versions):
    waits, done = [], threading.Event()
    async with rig() as bench, asyncio.timeout(60):
        await bench.join(3)
        asking = asyncio.create_task(asyncio.to_thread(ask_until, bench.sandbox.hub_process, done, waits))
        try:
            for revision, objects in enumerate(versions):
                for part in pack("large", objects):
                    await bench.client.apply(BUNDLE, part)
                await bench.client.apply(PLACEMENT, placement_of("large"))
                await bench.until_ready(["large"], str(revision))
        finally:
            done.set()
            await asking
    return waits


def ask_until(hub, done, waits):
    process = psutil.Process(hub.pid)
    with httpx.Client(trust_env=False, timeout=60) as client:
        while not done.wait(0.005):
            before = sum(process.cpu_times()[:2])
            client.get(f"http://{hub.health_address}/healthz").raise_for_status()
            waits.append(sum(process.cpu_times()[:2]) - before)


CASES = {
    "a gang of 20 that does not fit on 1,000 clusters": gang,
    "a preemption among 100,000 bindings": preemption,
    "a preemption that budgets refuse": partial(preemption, is_allowed=False),
    "a Bundle of 10 MB": bundle,
}

if __name__ == "__main__":
    for label, measure in CASES.items():
        report(f"ms, the longest wait during {label}", 1000 * measure(), TARGET_MS)
    sys.exit(bool(misses))
