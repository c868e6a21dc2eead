"""2,000 objects and 10 MB on three members: `python -m tests.benchmarks.large_namespace`. Exits 1 on a miss."""

import base64
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from fleet.api import names
from fleet.api.conditions import is_true, read_conditions
from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, config_map, eventually, namespace, pick_fixed
from tests.harness.shared import HUB_FLAGS

NAME, MEMBER = "large", "member-1"
PATIENCE = 120


def place(fleet):
    # Random bytes, so that compression flatters nothing.
    noise = random.Random(0)
    data = [{"key": base64.b64encode(noise.randbytes(3750)).decode()} for _ in range(2000)]
    fleet.hub.create(namespace(NAME))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fleet.hub.create, (config_map(f"map-{index}", NAME, each) for index, each in enumerate(data))))
    ready = threading.Event()

    def on_event(_, placement):
        if is_true(read_conditions(placement.get("status")), "Ready"):
            ready.set()

    # Polling a status that lists 2,000 objects would itself load the API server.
    with fleet.hub.watch("ClusterResourcePlacement", on_event=on_event):
        started = time.monotonic()
        fleet.place()
        assert ready.wait(PATIENCE)
        return time.monotonic() - started


def edit(fleet):
    before = {name: kube.writes() for name, kube in fleet.members.items()}
    fleet.hub.patch(("ConfigMap", "map-7", NAME), {"data": {"key": "edited"}})
    for kube in fleet.members.values():
        eventually(lambda kube=kube: kube.get("ConfigMap", "map-7", NAME)["data"] == {"key": "edited"}, PATIENCE)
    fleet.wait_ready()
    return max((kube.writes() - before[name])["configmaps"] for name, kube in fleet.members.items())


def memory_with_100_works(fleet):
    count = len(fleet.children("Work", namespace=names.member_namespace(MEMBER)))
    small = [f"small-{index}" for index in range(100 - count)]
    for name in small:
        fleet.place(pick_fixed(MEMBER), name=fleet.app(name=name))
    for name in small:
        fleet.wait_ready(name)
    return psutil.Process(fleet.sandbox.agent(MEMBER).pid).memory_info().rss / 1e6


def main():
    with tempfile.TemporaryDirectory() as folder, Sandbox.start(Path(folder), Options(hub_flags=HUB_FLAGS)) as sandbox:
        members = {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.members}
        fleet = Fleet(sandbox, Kube(sandbox.kubeconfig("hub")), members, NAME)
        missed = False
        for label, measure, target in (
            ("seconds until Ready", place, 20),
            ("objects written on a member for one edit", edit, 1),
            ("MB resident in an agent with 100 Works", memory_with_100_works, 100),
        ):
            value = measure(fleet)
            missed |= value > target
            print(f"{value:6.1f}  {label} (at most {target})", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
