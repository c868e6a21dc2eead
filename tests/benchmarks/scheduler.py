"""The pure cycle on 1,000 clusters: `python -m tests.benchmarks.scheduler`. Exits 1 if a target is missed."""

import random
import statistics
import sys
import time

from fleet.scheduler.admission import advance
from fleet.scheduler.cycle import schedule
from fleet.scheduler.gang import Gang
from tests.scheduler.builders import NOW, binding, cluster, fleet_of, group, labelled, placement, spread

CLUSTERS, RUNS = 1000, 15
AFFINITY = {
    "require": [labelled(env="prod")],
    "prefer": [{"weight": 50, "preference": {"propertySorter": {"name": "nodes", "sortOrder": "Descending"}}}],
}


def large_fleet(*more):
    """Nine in ten clusters match the affinity, one in twenty is tainted, and each carries ten charges."""
    rng = random.Random(1)
    clusters = [
        cluster(
            f"c{n:04}",
            {"env": "prod" if n % 10 else "dev", "zone": f"z{rng.randrange(30)}", "region": f"r{rng.randrange(5)}"},
            cpu=rng.randint(16, 64),
            properties={"nodes": rng.randint(3, 200)},
            taints=[{"key": "gpu"}] * (n % 20 == 1),
        )
        for n in range(CLUSTERS)
    ]
    charges = [binding(each.name, of=f"other{n}", cpu=1) for each in clusters for n in range(10)]
    return fleet_of(*clusters, *charges, group("apart", {"max": 1}), *more)


def cycle(wanted):
    fleet = large_fleet(wanted)
    return lambda: len(schedule(wanted, fleet, NOW).changes)


def gang(pick, cpu, **policy):
    profiles = ("default", "pack", "spread")
    members = [placement(pick, name=f"m{n}", cpu=cpu, gang="g", profile=profiles[n % 3], **policy) for n in range(20)]
    fleet = large_fleet(Gang("g", 20), *members)
    return lambda: len(advance(fleet.gangs["g"], fleet, NOW).gang.record)


CASES = {
    "PickN 100": (lambda: cycle(placement(100, **AFFINITY)), 100, 10),
    "PickN 100, with requests and pack": (lambda: cycle(placement(100, cpu=8, profile="pack", **AFFINITY)), 100, None),
    "PickN 100, spread over 30 zones": (lambda: cycle(placement(100, **spread(), **AFFINITY)), 100, 100),
    "PickAll": (lambda: cycle(placement()), 950, None),
    "A gang of 20, each on 3 clusters": (lambda: gang(3, 8, **AFFINITY), 20, 500),
    "A gang of 20 that does not fit": (lambda: gang(3, 53, groups=["apart"], **AFFINITY), 0, 500),
}


def main():
    missed = False
    for title, (prepare, expected, target) in CASES.items():
        call, times = prepare(), []
        for _ in range(RUNS):
            started = time.process_time()
            result = call()
            times.append(1000 * (time.process_time() - started))
            assert result == expected, f"{title} gave {result}"
        median = statistics.median(times)
        missed |= target is not None and median >= target
        print(f"{title:36} {median:7.1f} ms of CPU" + (f"  (target {target} ms)" if target else ""))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
