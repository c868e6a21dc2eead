"""Times the arithmetic of shares and a CEL selector, over 1,000 clusters: `python -m tests.benchmarks.division`."""

import random
import statistics
import sys
import timeit
from functools import partial

from fleet.model.replicas import arithmetic
from fleet.scheduler.cycle import schedule
from tests.benchmarks.scale.measures import misses, report
from tests.scheduler.builders import NOW, cluster, fleet_of, placement

_NEWER = 'semver(cluster.properties["k8s.io/k8s-version"]).isGreaterThan(semver("1.33.0"))'


def measure(what, action, target):
    median = statistics.median(timeit.repeat(action, number=1, repeat=21)) * 1000
    report(f"ms for {what}", median, target)


def main():
    rng = random.Random(0)
    seats = [arithmetic.Seat(f"c{n}", rng.randint(1, 100), capacity=rng.randint(0, 50)) for n in range(1000)]
    for mode in (arithmetic.weighted, arithmetic.by_capacity, arithmetic.packed):
        measure(f"10,000 replicas, {mode.__name__}", partial(mode, 10_000, seats, "web"), 20)
    fleet = fleet_of(*(cluster(f"c{n}", properties={"k8s.io/k8s-version": f"v1.{30 + n % 6}.1"}) for n in range(1000)))
    wanted = placement(3, require=[{"celSelector": {"expressions": [_NEWER]}}])
    fleet.set_placement(wanted.key, wanted)
    measure("a scheduling cycle with a CEL selector", lambda: schedule(wanted, fleet, NOW).abandon(), 50)


if __name__ == "__main__":
    main()
    sys.exit(bool(misses))
