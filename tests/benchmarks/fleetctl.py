"""How long fleetctl takes to start, and to reason about a large fleet: `python -m tests.benchmarks.fleetctl`."""

import statistics
import timeit

from fleet.insight.explain import explain
from fleet.insight.status import status_of
from tests.harness.cli import fleetctl
from tests.insight.builders import NOW, WEB, binding, member, placed, state_with


def report(what, action):
    print(f"{what}: median {1000 * statistics.median(timeit.repeat(action, number=1, repeat=11)):.0f} ms")


def main():
    clusters = [f"cluster-{number}" for number in range(1000)]
    objects = [*map(member, clusters), *placed(on=clusters), *map(binding, clusters)]
    fleet = state_with(objects)
    report("fleetctl --help", lambda: fleetctl("--help"))
    report("reading 1,000 clusters and bindings", lambda: state_with(objects))
    report("status on 1,000 clusters", lambda: status_of(fleet, WEB, NOW))
    report("explain on 1,000 clusters", lambda: explain(fleet, WEB, NOW))


if __name__ == "__main__":
    main()
