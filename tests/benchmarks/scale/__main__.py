"""The hub against the API server's floor: `python -m tests.benchmarks.scale [NAME...]`. Exits 1 on a miss."""

import asyncio
import statistics
import sys
import time

import uvloop

from fleet.runtime.process import configure_logging
from tests.benchmarks.scale import extremes, features, growth
from tests.benchmarks.scale.floor import floor_seconds
from tests.benchmarks.scale.load import SMALL, WIDE
from tests.benchmarks.scale.measures import PER_BINDING, READS, WRITES, Restart, edit, measured, misses, report
from tests.benchmarks.scale.rig import rig

STORED = (*PER_BINDING, "clusterresourceplacements", "clusterresourcesnapshots", "clusterschedulingpolicysnapshots")
REFERENCE_FLOOR = 25
"""Targets in seconds are for a machine on which Wide's floor takes this long, and are scaled to the one at hand."""


async def newcomer(bench):
    await asyncio.sleep(5)
    return await bench.place(["newcomer"], 3)


async def restart(bench):
    bench.sandbox.hub_process.stop()
    restarting, started = Restart(bench), time.monotonic()
    bench.sandbox.start_hub(wait=False)
    ready_at, rewritten = await restarting.finish()
    return ready_at - started, rewritten


async def wide():
    singles = [f"single-{number}" for number in range(3)]
    async with rig() as bench:
        await bench.join(WIDE.clusters)
        await bench.create_apps([*WIDE.apps(), *singles, "newcomer", "after-restart"])
        late = asyncio.create_task(newcomer(bench))
        run = await measured(bench, bench.place(WIDE.apps(), WIDE.each_on))
        bindings, memory = WIDE.bindings + 3, bench.hub_peak_megabytes()
        one = statistics.median([(await measured(bench, bench.place([app], WIDE.each_on))).seconds for app in singles])
        edited = statistics.median([(await measured(bench, edit(bench, app))).seconds for app in singles])
        restarted, rewritten = await restart(bench)
        bench.stop_fleet()
        floor = await floor_seconds(bench.client, WIDE)

    slowness = floor / REFERENCE_FLOOR
    print(f"Wide: {run.seconds:.1f} s, floor {floor:.1f} s. One new placement {one:.2f} s, one edit {edited:.2f} s.")
    report("Wide, in floors", run.seconds / floor, 1.1)
    report("one new placement on 100 clusters, in floors", one / (floor / WIDE.placements), 1.1)
    report("one edit rolled to those 100, in floors", edited / (floor / WIDE.placements), 1.3)
    report("writes per binding", run.count(WRITES, *PER_BINDING) / bindings, 5.1)
    report(
        "status writes per placement", run.count(WRITES, "clusterresourceplacements/status") / (WIDE.placements + 1), 3
    )
    report("ms of hub CPU per binding", 1000 * run.hub_cpu / bindings, round(4 * slowness, 1))
    report("ms of API server CPU per binding", 1000 * run.server_cpu / bindings)
    report("MB of hub memory at the peak", memory, 125)
    report("seconds for a placement on 3 clusters during Wide", await late, round(5 * slowness, 1))
    report("seconds from a restart to a new placement Ready", restarted, round(4 * slowness, 1))
    report("objects rewritten by the restart", rewritten, 0)


async def small():
    async with rig() as bench:
        await bench.join(SMALL.clusters)
        await bench.create_apps(SMALL.apps())
        run = await measured(bench, bench.place(SMALL.apps(), SMALL.each_on))
        bench.stop_fleet()
        floor = await floor_seconds(bench.client, SMALL)

    print(f"Small: {run.seconds:.1f} s, floor {floor:.1f} s.")
    report("Small, in floors", run.seconds / floor, 1.25)
    report("reads per binding other than watches, by anyone", run.count(READS, "") / SMALL.bindings, 0.05)
    report("writes of Fleet's kinds per placement", run.count(WRITES, *STORED) / SMALL.placements)
    report("events per placement", run.count(WRITES, "events") / SMALL.placements)
    report("ms of hub CPU per binding", 1000 * run.hub_cpu / SMALL.bindings)
    report("ms of API server CPU per binding", 1000 * run.server_cpu / SMALL.bindings)


RUNS = {
    "wide": wide,
    "small": small,
    "features": features.all_together,
    "large": growth.large,
    "everywhere": extremes.everywhere,
    "throttled": extremes.throttled,
    "slow": extremes.slow,
}

if __name__ == "__main__":
    configure_logging()
    for name in sys.argv[1:] or ["wide", "small"]:
        uvloop.run(RUNS[name]())
    sys.exit(bool(misses))
