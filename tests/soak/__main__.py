"""`make soak`: starts a sandbox of its own, and exits 1 if an invariant is broken."""

import argparse
import secrets
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from fleet.sandbox.sandbox import Sandbox
from tests.faults.rig import Rig
from tests.faults.sabotage.sitecustomize import SABOTAGES
from tests.harness import Kube
from tests.harness.shared import OPTIONS, SharedSandbox
from tests.soak.crowd import Crowd
from tests.soak.run import STEPS_PER_ROUND, Soak
from tests.soak.scene import Scene


def run(sandbox, flags):
    hub, members = Kube(sandbox.kubeconfig()), {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.members}
    with (
        Rig(sandbox, replicas=2, sabotage=flags.sabotage) as rig,
        Scene(sandbox, hub, members) as scene,
        Crowd(hub, members) as crowd,
    ):
        soak, started = Soak(rig, scene, flags.seed, crowd), time.monotonic()
        while soak.faults < flags.faults:
            soak.round(flags.steps)
            SharedSandbox(sandbox).fail_if_crashed()
            changes, seconds = len(scene.checker.history) + len(crowd.checker.history), time.monotonic() - started
            done = f"{soak.faults} faults, {soak.actions} actions, {crowd.checker.world.marks} moves"
            print(f"{done}, {changes} changes checked, {seconds:.0f} s", flush=True)
        for app in scene.live_apps:
            scene.delete(app)
        scene.settle(rig.revive)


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
        traceback.print_exc(limit=-1)
        shutil.rmtree(folder / "etcd", ignore_errors=True)
        sys.exit(f"Seed {flags.seed} did not pass. The logs are in {folder / 'logs'}.")
    shutil.rmtree(folder)
    print("No invariant was broken.")


if __name__ == "__main__":
    main()
