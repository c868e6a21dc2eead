"""From the end of a toleration to a bound replacement: `python -m tests.benchmarks.descheduler_failover`."""

import sys
import tempfile
import time
from pathlib import Path

from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, builders, eventually, pick_n
from tests.harness.descheduling import deschedule

PLACEMENTS, TOLERATION, TARGET = 20, 4, 2.0


def fail_over(fleet, member):
    """The seconds that each placement took, by this process's watches of the heartbeat and of the bindings."""
    heard, bound = {}, {}

    def on_cluster(_, cluster):
        heard.setdefault(cluster["status"]["agentStatus"][0]["lastReceivedHeartbeat"], time.monotonic())

    def on_binding(_, binding):
        if binding["spec"]["state"] == "Bound" and binding["spec"]["targetCluster"] != member:
            bound.setdefault(binding["metadata"]["name"], time.monotonic())

    with (
        fleet.hub.watch("MemberCluster", fields=f"metadata.name={member}", on_event=on_cluster),
        fleet.hub.watch("ResourceBinding", fleet.name, on_event=on_binding),
    ):
        eventually(lambda: len(heard) > 1)
        fleet.sandbox.agent(member).pause()
        eventually(lambda: len(bound) == PLACEMENTS)
    fleet.sandbox.agent(member).resume()
    return sorted(at - max(heard.values()) - TOLERATION for at in bound.values())


def main():
    options = Options(members=numbered_members(2), heartbeat_seconds=1)
    with tempfile.TemporaryDirectory() as folder, Sandbox.start(Path(folder), options) as sandbox:
        fleet = Fleet(sandbox, Kube(sandbox.kubeconfig()), {}, "failover")
        for cluster in ("hub", *sandbox.members):
            Kube(sandbox.kubeconfig(cluster)).create(builders.namespace(fleet.name))
        for member in sandbox.members:
            eventually(lambda m=member: fleet.name in fleet.hub.get("MemberCluster", m)["status"]["namespaces"])
        placements = []
        for name in (f"app{n}" for n in range(PLACEMENTS)):
            fleet.hub.create(builders.config_map(name, fleet.name))
            selectors = [builders.selector("ConfigMap", name)]
            placements.append(fleet.place(pick_n(1), name=name, namespace=fleet.name, selectors=selectors))
        for each in placements:
            fleet.wait_ready(each["metadata"]["name"], fleet.name)
        deschedule(fleet, placements, "ClusterUnreachable", tolerationSeconds=TOLERATION, maxMovesPerMinute=100)
        delays = fail_over(fleet, "member-2")
    print(
        f"Of {PLACEMENTS} replacements the first was bound after {delays[0]:.2f} s, the last after {delays[-1]:.2f} s"
    )
    return int(delays[-1] >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
