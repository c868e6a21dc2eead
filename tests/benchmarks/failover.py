"""How soon a standby hub is placing: `python -m tests.benchmarks.failover`. Exits 1 if a target is missed.

With the default Lease timings, from the signal to the leader until a placement made just after it has its Work.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from fleet.api import kinds
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, eventually, pick_all

# The way to lose the leader: the Process method, and the target in seconds.
WAYS = {"SIGTERM": ("stop", 3), "SIGKILL": ("kill", 20), "SIGSTOP": ("pause", 20)}


def failover(fleet, leader, way):
    """The leader is lost just after a renewal, which is the worst moment."""
    fleet.app()
    placed_at = []
    with (
        fleet.hub.watch(kinds.LEASE, "fleet-system") as renewals,
        fleet.hub.watch(kinds.WORK, on_event=lambda *_: placed_at.append(time.monotonic())),
    ):
        eventually(lambda: renewals)
        started = time.monotonic()
        getattr(leader, way)()
        fleet.place(pick_all())
        eventually(lambda: placed_at, 60)
    fleet.wait_ready()
    return placed_at[0] - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs, missed = parser.parse_args().runs, False
    options = Options(members=numbered_members(1), hub_flags=("--leader-elect=true",))
    with tempfile.TemporaryDirectory() as folder, Sandbox.start(Path(folder), options) as sandbox:
        hub, leader, standby = Kube(sandbox.kubeconfig()), sandbox.hub_process, sandbox.start_hub(name="fleet-hub-2")
        for signal, (way, target) in WAYS.items():
            seconds = []
            for run in range(runs):
                seconds.append(failover(Fleet(sandbox, hub, {}, f"{way}-{run}"), leader, way))
                leader.kill()
                leader.start()
                leader, standby = standby, leader
            print(f"{signal}: {', '.join(f'{each:.1f}' for each in seconds)} s (target {target} s)", flush=True)
            missed |= max(seconds) > target
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
