"""How quickly rollbacks and windows act: `python -m tests.benchmarks.pipelines`. Exits 1 if a target is missed.

A real API server and hub, with simulated members. Times are taken as a client's watches deliver the changes.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from tests.benchmarks.staged import first_times
from tests.harness import Fleet, Kube, eventually
from tests.harness.prometheus import Prometheus, analysis, provider
from tests.harness.staged import Staged, stage

CLUSTERS, ROUNDS, TARGET_MS = 20, 5, 1000


def rollback_delay(staged, prometheus, number):
    """From the run's verdict to the first cluster's earlier release."""

    def is_back(binding):
        return binding["metadata"]["name"], binding["spec"]["resourceSnapshotName"].endswith("-0-snapshot")

    prometheus.set("errors", 0)
    with first_times(staged.hub, kinds.CLUSTER_SCOPED.run, lambda x: x.get("status", {}).get("verdict")) as verdicts:
        staged.edit(f"bad-{number}")
        eventually(lambda: 0 not in staged.revisions().values())
        with first_times(staged.hub, kinds.CLUSTER_SCOPED.binding, is_back) as bindings:
            prometheus.set("errors", number)
            eventually(lambda: set(staged.revisions().values()) == {0})
    judged = max(at for verdict, at in verdicts.items() if verdict and f"as {number} is above" in verdict)
    return min(at for (_, back), at in bindings.items() if back) - judged


def window_delay(staged, number):
    """From the end of a freeze to the first update."""
    opens, before = int(time.time()) + 3, staged.revisions()["c0"]
    spec = {"type": "Deny", "until": format_time(opens)}
    staged.hub.apply(kinds.MAINTENANCE_WINDOW.new(Key("", "freeze"), spec=spec))
    with first_times(staged.hub, kinds.CLUSTER_SCOPED.binding, lambda x: x["spec"]["resourceSnapshotName"]) as seen:
        staged.edit(f"good-{number}")
        eventually(lambda: before not in staged.revisions().values())
    return max(seen.values()) + time.time() - time.monotonic() - opens


def measure(sandbox, prometheus):
    with closing(Fleet(sandbox, Kube(sandbox.kubeconfig()), {}, "bench")) as fleet:
        staged = Staged(fleet)
        staged.join(**{f"c{number}": "all" for number in range(CLUSTERS)})
        staged.hub.create(provider("metrics", prometheus.url))
        pipeline = {"strategyName": "bench", "onFailure": "Rollback"}
        staged.set_up(plain := stage("all", maxConcurrency="100%"), strategy={"type": "External", "pipeline": pipeline})
        fleet.wait_ready()
        staged.strategy(plain | {"afterStageTasks": [analysis("metrics", "errors", count=1000)]})
        rollbacks = [rollback_delay(staged, prometheus, number) for number in range(1, ROUNDS + 1)]
        staged.strategy(plain)
        return rollbacks, [window_delay(staged, number) for number in range(ROUNDS)]


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Prometheus(Path(folder)) as prometheus,
        Sandbox.start(Path(folder, "sandbox"), Options(members=())) as sandbox,
    ):
        rows = dict(zip(("Rollback", "Window"), measure(sandbox, prometheus), strict=True))
    for title, seconds in rows.items():
        median, worst = 1000 * statistics.median(seconds), 1000 * max(seconds)
        print(f"{title:9} median {median:4.0f} ms, worst {worst:4.0f} ms of {len(seconds)}  (target {TARGET_MS} ms)")
    return int(any(1000 * max(each) > TARGET_MS for each in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
