"""Taking and printing measurements."""

import time

from fleet.api import kinds
from fleet.api.meta import Key

WRITES, READS = ("POST", "PUT", "PATCH", "APPLY", "DELETE"), ("GET", "LIST")
PER_BINDING = ("works", "clusterresourcebindings")
misses = []


def report(label, value, target=None):
    missed = target is not None and value > target
    misses.extend([label] * missed)
    print(f"{value:8.2f}  {label}{'' if target is None else f' (at most {target})'}{'  MISSED' * missed}", flush=True)


async def measured(bench, action):
    before = bench.usage()
    seconds = await action
    usage = bench.usage() - before
    await bench.until_quiet()
    return usage._replace(seconds=seconds)


async def edit(bench, app, revision=1):
    started = time.monotonic()
    await bench.client.patch(kinds.CONFIG_MAP, Key(app, "settings"), {"data": {"key": str(revision)[-1] * 1000}})
    await bench.until_ready([app], str(revision))
    return time.monotonic() - started
