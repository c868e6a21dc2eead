"""A full pass over 100,000 bindings: `python -m tests.benchmarks.descheduler_pass`. Exits 1 if a target is missed.

It runs the hub's own rounds on its own caches, filled directly. The policy is a dry run, so no API server is needed.
"""

import asyncio
import gc
import random
import sys
import time

from fleet.api import names
from fleet.api.meta import Key
from fleet.descheduling.journal import Journal
from fleet.hub.context import Hub
from fleet.hub.descheduling.rounds import Rounds
from fleet.hub.descheduling.wakeups import Wakeups
from fleet.hub.informers import Informers
from fleet.hub.settings import Settings
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.placement import Placement
from fleet.runtime.manager import Manager
from tests.descheduling.world import policy, running
from tests.scheduler import builders

CLUSTERS, ZONES, BINDINGS, GROUP_SIZE = 1000, 10, 100_000, 10
CPU_TARGET, STALL_TARGET = 2.0, 0.1


def fill(hub, copies, tainted):
    """Every placement has an affinity, a hard spread and a group. Its copies are spread evenly."""
    rng, view = random.Random(1), hub.state.scheduler_view
    for n in range(CLUSTERS):
        labels, taints = {"env": "prod", "zone": f"z{n % ZONES}"}, [{"key": "retiring"}] * (n < tainted)
        member = builders.member(f"c{n}", labels, taints=taints, age=builders.NOW - time.time())
        member["spec"]["identity"] = {}
        hub.clusters.put(MemberCluster.of(member))
    for n in range(BINDINGS // copies):
        name, group, first = f"p{n}", f"g{n // GROUP_SIZE}", rng.randrange(CLUSTERS)
        metadata = {"name": name, "labels": {"tier": "web"}, "finalizers": [names.SCHEDULER_FINALIZER]}
        hub.placements.of(Key("", name)).put(Placement.of({"metadata": metadata, "spec": {"resourceSelectors": []}}))
        rules = {"require": [builders.labelled(env="prod")], "groups": [group], **builders.spread()}
        builders.put(view, builders.group(group, {"max": GROUP_SIZE}))
        builders.put(view, builders.placement(copies, name=name, **rules))
        for step in range(copies):
            builders.put(view, running(f"c{(first + step) % CLUSTERS}", of=name))


async def measure(copies, tainted):
    manager, journal = Manager(), Journal()
    hub = Hub(None, manager, Informers(None, manager), Settings())
    fill(hub, copies, tainted)
    gc.collect()
    gc.freeze()
    wakeups = Wakeups(hub.state.scheduler_view, lambda _: (), lambda: None)
    rounds = Rounds(hub, wakeups, journal)
    rounds.policies["moves"] = policy(dryRun=True, placementSelector={"matchLabels": {"tier": "web"}})
    wakeups.touch(hub.state.scheduler_view.placements)
    started = last = time.process_time()
    running_round, stall = asyncio.create_task(rounds.run()), 0.0
    while not running_round.done():
        await asyncio.sleep(0)
        stall, last = max(stall, time.process_time() - last), time.process_time()
    await running_round
    proposed = sum(move.phase == "Proposed" for moves in journal.open.values() for move in moves)
    assert bool(proposed) == bool(tainted)
    return last - started, stall, proposed


def main():
    missed = False
    for copies, tainted in ((100, 0), (100, 1), (10, 0), (10, 1)):
        cpu, stall, proposed = asyncio.run(measure(copies, tainted))
        missed |= cpu >= CPU_TARGET or stall >= STALL_TARGET
        print(
            f"{BINDINGS // copies:6} placements on {copies:3} clusters each, {proposed:3} moves: "
            f"{cpu:.2f} s of CPU, and other controllers wait {1000 * stall:.0f} ms at most"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
