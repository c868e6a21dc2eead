"""Loads at the edges: one placement on 2,000 clusters, and an API server that refuses requests or is slow."""

import orjson

from fleet.api.meta import Key
from tests.benchmarks.scale.load import Load
from tests.benchmarks.scale.measures import PER_BINDING, WRITES, measured, report
from tests.benchmarks.scale.rig import PLACEMENT, rig
from tests.faults import answers
from tests.faults.proxy import Proxy
from tests.faults.scraping import sample

STRAINED = Load("strained", 5, 100, 100)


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
    # Administrators are exempt from this limit, so only the hub meets it.
    async with rig("--max-mutating-requests-inflight=4") as bench:
        await _place_under_strain(bench, "takes 4 writes at a time", most_tries=10)
        assert sample(bench.sandbox.hub_process, "rest_client_requests_total", code="429"), "nothing was refused"


async def slow():
    async with rig() as bench:
        with Proxy(bench.sandbox) as proxy:
            bench.sandbox.start_hub(server=proxy.url)
            rule = proxy.inject(answers.delay(1), lambda call: call.is_write)
            await _place_under_strain(bench, "takes a second for each write", most_tries=7)
            assert rule.hits, "nothing was delayed"


async def _place_under_strain(bench, strain, most_tries):
    await bench.join(STRAINED.clusters)
    await bench.create_apps(STRAINED.apps())
    run = await measured(bench, bench.place(STRAINED.apps(), STRAINED.each_on))
    report(f"seconds for {STRAINED.bindings} bindings when the server {strain}", run.seconds)
    report("writes tried per binding", run.count(WRITES, *PER_BINDING) / STRAINED.bindings, most_tries)
    report("MB of hub memory at the peak", bench.hub_peak_megabytes(), 140)
