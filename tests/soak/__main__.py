"""`make soak`: starts a sandbox of its own, and exits 1 if an invariant is broken."""

import argparse
import random
import secrets
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from fleet.sandbox.sandbox import Sandbox
from tests.faults.rig import Rig
from tests.faults.sabotage.sitecustomize import SABOTAGES
from tests.harness import Kube
from tests.harness.shared import OPTIONS, SharedSandbox
from tests.soak.crowd import Crowd
from tests.soak.disasters import Disasters
from tests.soak.releases import Releases
from tests.soak.run import PATIENCE_SECONDS, STEPS_PER_ROUND, Soak
from tests.soak.scene import Scene

_ROUNDS_PER_SCENE, _DISASTERS_PER_SCENE = 3, 3


def run(sandbox, flags):
    hub, members = Kube(sandbox.kubeconfig()), {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.members}
    disasters, rng, started = Disasters(sandbox), random.Random(flags.seed), time.monotonic()
    totals = Counter(faults=0)

    def report(what=""):
        SharedSandbox(sandbox).fail_if_crashed()
        counts = ", ".join(f"{count} {name}" for name, count in totals.items())
        print(f"{counts}, {time.monotonic() - started:.0f} s{what}", flush=True)

    with Rig(sandbox, replicas=2, sabotage=flags.sabotage) as rig:
        while totals["faults"] < flags.faults:
            with Scene(sandbox, hub, members) as scene:
                with Crowd(hub, members) as crowd, Releases(hub, members) as releases:
                    soak = Soak(rig, scene, flags.seed, crowd, rng, releases)
                    for _ in range(_ROUNDS_PER_SCENE):
                        soak.round(flags.steps)
                    changes = sum(len(each.checker.history) for each in (scene, crowd, releases))
                    totals.update(
                        faults=soak.faults, actions=soak.actions, moves=crowd.checker.world.marks, changes=changes
                    )
                    totals.update(preemptions=len(crowd.checker.world.preemptions))
                    report()
                    releases.clear()
                    crowd.clear()
                # The checker's watches would not outlast an API server.
                scene.stop_checking()
                for _ in range(_DISASTERS_PER_SCENE):
                    totals.update(disasters=1)
                    report(f": {disasters.strike(rig, scene, rng)}")
                scene.clear(rig.revive, PATIENCE_SECONDS)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="repeat this schedule")
    parser.add_argument("--faults", type=int, default=1000, help="go on until this many have struck")
    parser.add_argument("--steps", type=int, default=STEPS_PER_ROUND, help="actions and faults between two rests")
    parser.add_argument("--sabotage", choices=SABOTAGES, help="take a safeguard out of the hub")
    flags, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="fleet-soak-"))
    print(f"Seed {flags.seed}", flush=True)
    try:
        with Sandbox.start(folder, OPTIONS) as sandbox:
            run(sandbox, flags)
    except BaseException:
        traceback.print_exc(limit=-6)
        shutil.rmtree(folder / "etcd", ignore_errors=True)
        sys.exit(f"Seed {flags.seed} did not pass. The logs are in {folder / 'logs'}.")
    shutil.rmtree(folder)
    print("No invariant was broken.")


if __name__ == "__main__":
    main()
