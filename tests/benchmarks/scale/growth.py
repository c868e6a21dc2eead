"""One hub of 1,000 clusters, grown in steps towards 100,000 bindings for as long as the machine's memory lasts."""

import asyncio
import os
import statistics
import subprocess
import sys
import time

import orjson
import psutil

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.benchmarks.scale.measures import Restart, edit, measured, misses, report
from tests.benchmarks.scale.rig import PLACEMENT, rig

CLUSTERS, EACH_ON, AT_ONCE = 1000, 100, 20
STEPS = (2_000, 10_000, 20_000, 40_000, 60_000, 80_000, 100_000)
SPARE_BYTES = 4e9
HEARTBEAT_SECONDS = 600
FIRST = "large-0000"


async def large():
    limit = int(os.environ.get("BINDINGS", STEPS[-1]))
    async with rig() as bench:
        await bench.join(CLUSTERS)
        print("| Bindings | Seconds so far | Hub MB | API server MB | Of it, live | Seconds for one edit |")
        print("|---" * 6 + "|")
        placed, seconds, edits, heard, costs = 0, 0.0, 0, time.monotonic(), {}
        for step in (each for each in STEPS if each <= limit):
            while placed < step and psutil.virtual_memory().available > SPARE_BYTES:
                if time.monotonic() - heard > HEARTBEAT_SECONDS:
                    heard = time.monotonic()
                    await bench.heartbeat()
                apps = [f"large-{placed // EACH_ON + number:04}" for number in range(AT_ONCE)]
                await bench.create_apps(apps)
                seconds += await bench.place(apps, EACH_ON)
                placed += AT_ONCE * EACH_ON
            if not edits:
                samples = await _samples(bench.client)
            rounds = range(edits + 1, (edits := edits + 3) + 1)
            edited = statistics.median([(await measured(bench, edit(bench, FIRST, n))).seconds for n in rounds])
            server = psutil.Process(bench.sandbox.api_server().pid).memory_info().rss / 1e6
            figures = (seconds, bench.hub_peak_megabytes(), server, await _live_megabytes(bench.client))
            costs[placed] = figures[:2]
            print(f"| {placed:,} | {' | '.join(f'{each:.0f}' for each in figures)} | {edited:.2f} |", flush=True)
            if placed < step:
                print("The machine has no memory for more.")
                break
        report("bindings short of what was asked for", max(each for each in STEPS if each <= limit) - placed, 0)
        report("MB of hub memory at the peak", bench.hub_peak_megabytes(), 750)
        if tenth := costs.get(placed // 10):
            for what, small, large in zip(("time", "memory"), tenth, costs[placed], strict=True):
                report(f"times the {what} for ten times the bindings", large / small, 12)
        cycles, before = bench.reconciles("scheduler"), bench.usage()
        await bench.heartbeat()
        beats = bench.usage() - before
        report("ms of hub CPU per heartbeat", 1000 * beats.hub_cpu / CLUSTERS)
        report("ms of API server CPU per heartbeat", 1000 * beats.server_cpu / CLUSTERS)
        report("scheduling cycles for a heartbeat from each cluster", bench.reconciles("scheduler") - cycles, 0)
        await _restart(bench, placed)
    command = [sys.executable, "-m", "tests.benchmarks.scale.caches"]
    if subprocess.run(command, input=orjson.dumps(samples), check=False).returncode:
        misses.append("the generated caches")


async def _live_megabytes(client):
    """What the API server's last garbage collection could not free."""
    metrics = await client.request_bytes("GET", "/metrics", accept="text/plain")
    return float(metrics.partition(b"\ngo_gc_heap_live_bytes ")[2].split()[0]) / 1e6


async def _restart(bench, bindings):
    await bench.create_apps(["after-restart"])
    process = bench.sandbox.hub_process
    process.stop()
    earlier, restarting, started = len(process.log.read_text()), Restart(bench), time.monotonic()
    process = bench.sandbox.start_hub(wait=False)
    while "Caches synced" not in process.log.read_text()[earlier:]:
        assert process.running, process.last_words()
        await asyncio.sleep(0.1)
    report(f"seconds from a start to synced, with {bindings:,} bindings", time.monotonic() - started, 60)
    report("seconds of hub CPU by then", bench.usage().hub_cpu)
    ready_at, rewritten = await restarting.finish()
    report("seconds from that start to a new placement Ready", ready_at - started)
    report("objects rewritten by the restart", rewritten, 0)
    report("MB of hub memory at the peak since", bench.hub_peak_megabytes(), 750)


async def _samples(client):
    """One placement with all that belongs to it, and the clusters, by kind."""
    family, of_first = kinds.CLUSTER_SCOPED, {"labelSelector": f"{names.PARENT_PLACEMENT}={FIRST}"}
    children = (family.policy_snapshot, family.resource_snapshot, family.binding, kinds.WORK)
    samples = {each.kind: await client.list_all(each, params=of_first) for each in children}
    samples[PLACEMENT.kind] = [await client.get(PLACEMENT, Key("", FIRST))]
    return {"placement": samples, "clusters": await client.list_all(kinds.MEMBER_CLUSTER)}
