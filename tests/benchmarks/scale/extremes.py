"""Loads at the edges: one placement on 2,000 clusters, and an API server that refuses most requests."""

import orjson

from fleet.api.meta import Key
from tests.benchmarks.scale.load import Load
from tests.benchmarks.scale.measures import PER_BINDING, WRITES, measured, report
from tests.benchmarks.scale.rig import PLACEMENT, rig


async def everywhere():
    async with rig() as bench:
        await bench.join(2000)
        await bench.create_apps(["everywhere"])
        run = await measured(bench, bench.place(["everywhere"], None))
        status = (await bench.client.get(PLACEMENT, Key("", "everywhere")))["status"]
        cycles = bench.reconciles("scheduler")
        await bench.heartbeat()
        report("seconds until PickAll is Ready on 2,000 clusters", run.seconds)
        report("clusters missing from its summary", 2000 - status["summary"]["available"], 0)
        report("MB in its status", len(orjson.dumps(status)) / 1e6, 1)
        report("scheduling cycles for a heartbeat from each", bench.reconciles("scheduler") - cycles, 0)


async def throttled():
    load = Load("throttled", 5, 100, 100)
    # Administrators are exempt from this limit, so only the hub meets it.
    async with rig("--max-mutating-requests-inflight=4") as bench:
        await bench.join(load.clusters)
        await bench.create_apps(load.apps())
        run = await measured(bench, bench.place(load.apps(), load.each_on))
        report(f"seconds for {load.bindings} bindings when the server takes 4 writes at a time", run.seconds)
        report("writes tried per binding, refused ones included", run.count(WRITES, *PER_BINDING) / load.bindings)
        report("MB of hub memory at the peak", bench.hub_peak_megabytes(), 140)
