"""One small placement on three real members: `python -m tests.benchmarks.small_fleet`. Exits 1 on a miss."""

import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from fleet.api import names
from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, condition, eventually
from tests.harness.shared import HUB_FLAGS

ROUNDS = 7
HEARTBEATS = ("internalmemberclusters/status", "memberclusters/status", "leases")


def place(fleet, name):
    """Seconds until Ready, and writes to each binding and its Work."""
    ready = threading.Event()

    def on_event(_change, placement):
        if (condition(placement, "Ready") or {}).get("status") == "True":
            ready.set()

    fleet.app(name=name)
    before = fleet.hub.writes()
    with fleet.hub.watch("ClusterResourcePlacement", fields=f"metadata.name={name}", on_event=on_event):
        started = time.monotonic()
        fleet.place(name=name)
        assert ready.wait(60)
        seconds = time.monotonic() - started
    writes = fleet.hub.writes() - before
    counted = sum(
        count for resource, count in writes.items() if resource.startswith(("works", "clusterresourcebindings"))
    )
    return seconds, counted / len(fleet.members)


def delete(fleet, name):
    started = time.monotonic()
    fleet.hub.delete(("ClusterResourcePlacement", name))
    while fleet.holders("ConfigMap", "settings", name):
        assert time.monotonic() - started < 60
        time.sleep(0.01)
    return time.monotonic() - started


def idle_writes(fleet, seconds=15):
    clusters = [fleet.hub, *fleet.members.values()]
    before = [each.writes() for each in clusters]
    time.sleep(seconds)
    writes = [each.writes() - earlier for each, earlier in zip(clusters, before, strict=True)]
    return sum(count for each in writes for resource, count in each.items() if resource not in HEARTBEATS)


def _has_a_write_to_come(member):
    return any(names.UNSEEN_FINALIZER in each["metadata"]["finalizers"] for each in member.list("AppliedWork"))


def main():
    with tempfile.TemporaryDirectory() as folder, Sandbox.start(Path(folder), Options(hub_flags=HUB_FLAGS)) as sandbox:
        members = {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.members}
        fleet = Fleet(sandbox, Kube(sandbox.kubeconfig("hub")), members, "")
        apps = [f"app-{number}" for number in range(ROUNDS)]
        seconds, writes = zip(*(place(fleet, name) for name in apps), strict=True)
        eventually(lambda: len(fleet.hub.list("v1/Event", fields="reason=PlacementRolloutCompleted")) == ROUNDS)
        eventually(lambda: not any(map(_has_a_write_to_come, members.values())))
        idle = idle_writes(fleet)
        deletions = [delete(fleet, name) for name in apps]
        results = [
            ("writes to each binding and its Work", writes, 7),
            ("seconds until Ready", seconds, 1),
            ("seconds until the ConfigMap is gone, with the 2 s that a deletion waits", deletions, 4),
            ("writes in 15 idle seconds, other than heartbeats", [idle], 0),
        ]
    for label, values, target in results:
        print(f"median {statistics.median(values):5.2f}  worst {max(values):5.2f}  {label} (at most {target})")
    return int(any(max(values) > target for _, values, target in results))


if __name__ == "__main__":
    sys.exit(main())
