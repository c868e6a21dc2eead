"""Taking and printing measurements."""

import time

from fleet.api import kinds
from fleet.api.meta import Key

WRITES, READS = ("POST", "PUT", "PATCH", "APPLY", "DELETE"), ("GET", "LIST")
PER_BINDING = ("works", "clusterresourcebindings")
_NEW_PLACEMENTS_WRITES = 3 * 5 + 3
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
    return usage._replace(seconds=seconds, requests=bench.kube.requests() - before.requests)


class Restart:
    """Make it while the hub is down, and `finish` it with one new placement."""

    def __init__(self, bench):
        self._bench, self._requests, self._versions = bench, bench.kube.requests(), self._placement_versions(bench)

    async def finish(self):
        """Returns when that placement was Ready, and how many other objects were written."""
        bench = self._bench
        await bench.place(["after-restart"], 3)
        ready_at = time.monotonic()
        await bench.until_quiet()
        snapshots = "clusterresourcesnapshots", "clusterschedulingpolicysnapshots"
        written = bench.usage().since(self._requests).count(WRITES, *PER_BINDING, *snapshots) - _NEW_PLACEMENTS_WRITES
        return ready_at, written + len(self._versions - self._placement_versions(bench))

    @staticmethod
    def _placement_versions(bench):
        return {(each.meta.key, each.meta.resource_version) for each in bench.placements.values()}


async def edit(bench, app, revision=1):
    started = time.monotonic()
    await bench.client.patch(kinds.CONFIG_MAP, Key(app, "settings"), {"data": {"key": str(revision)[-1] * 1000}})
    await bench.until_ready([app], str(revision))
    return time.monotonic() - started
