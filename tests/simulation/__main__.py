"""`make simulate`: exits 1 if an invariant is broken."""

import argparse
import secrets
import sys
import time

from tests.simulation.invariants import Violation
from tests.simulation.run import simulate


def main():
    parser = argparse.ArgumentParser(prog="make simulate")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    parser.add_argument("--actions", type=int, default=100_000)
    flags = parser.parse_args()
    print(f"Seed {flags.seed}", flush=True)
    started = time.process_time()
    try:
        changes = simulate(flags.seed, flags.actions)
    except Violation as violation:
        sys.exit("\n".join([str(violation), *violation.__notes__]))
    seconds = time.process_time() - started
    for (action, cause), count in sorted(changes.items()):
        print(f"{count:8,} {action} ({cause})")
    print(
        f"{flags.actions:,} actions in {seconds:.1f} s of CPU, {flags.actions / seconds:,.0f} a second. No violation."
    )


if __name__ == "__main__":
    main()
