"""How quickly runs and evictions react: `python -m tests.benchmarks.staged [CLUSTERS]`. Exits 1 if a target is missed.

A real API server and hub, with simulated members. Times are taken as a client's watches deliver the changes.
"""

import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Fleet, Kube, eventually, states
from tests.harness.staged import APPROVAL, Staged, evict, stage, timed

STAGES, EVICTIONS, IDLE_SECONDS = 10, 10, 5


@contextmanager
def first_times(hub, kind, key_of):
    """Yields a dict that gains the time at which each key is first seen."""
    times = {}
    with hub.watch(kind, on_event=lambda _, obj: times.setdefault(key_of(obj), time.monotonic())):
        yield times


def milestone(binding):
    available = states(binding).get("Available", "").startswith("True")
    return binding["spec"]["targetCluster"], "available" if available else binding["spec"]["state"]


def run_delays(staged):
    """From a cluster being available to the next being bound, and from an approval to the stage's first binding."""
    handovers, approvals = [], []
    with first_times(staged.hub, "ClusterResourceBinding", milestone) as seen:
        run = staged.run()
        for planned in staged.wait(run, "Waiting")["status"]["stagesStatus"]:
            clusters = [each["clusterName"] for each in planned["clusters"]]
            request = staged.request(run, f"before-{planned['stageName']}")
            approved = time.monotonic()
            staged.approve(request)
            eventually(lambda last=clusters[-1]: (last, "available") in seen)
            approvals.append(seen[clusters[0], "Bound"] - approved)
            handovers += [seen[second, "Bound"] - seen[first, "available"] for first, second in pairwise(clusters)]
    staged.wait(run, "Waiting", "after-stage")
    return handovers, approvals


def idle_writes(staged):
    staged.fleet.wait_ready()
    before = staged.hub.writes()
    time.sleep(IDLE_SECONDS)
    watched = ("stagedupdaterun", "approvalrequest", "resourcebinding")
    return sum(count for name, count in (staged.hub.writes() - before).items() if any(w in name for w in watched))


def eviction_delays(staged):
    staged.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", staged.name), spec={"minAvailable": 1}))
    delays = []
    with first_times(staged.hub, kinds.EVICTION, lambda x: (x["metadata"]["name"], states(x).get("Executed"))) as seen:
        for suffix in list(staged.clusters)[:EVICTIONS]:
            created = time.monotonic()
            done = evict(staged.fleet, suffix)["metadata"]["name"], "True/ClusterResourcePlacementEvictionExecuted"
            delays.append(eventually(lambda done=done: seen[done]) - created)
    return delays


def measure(sandbox, clusters):
    with closing(Fleet(sandbox, Kube(sandbox.kubeconfig()), {}, "bench")) as fleet:
        staged = Staged(fleet)
        staged.join(**{f"c{n:03}": f"s{n % STAGES}" for n in range(clusters)})
        stages = [stage(f"s{n}", before=[APPROVAL]) for n in range(STAGES)]
        stages[-1]["afterStageTasks"] = [timed("1h"), APPROVAL]
        staged.set_up(*stages)
        return *run_delays(staged), idle_writes(staged), eviction_delays(staged)


def main(clusters=30):
    with tempfile.TemporaryDirectory() as folder, Sandbox.start(Path(folder), Options(members=())) as sandbox:
        handovers, approvals, writes, evictions = measure(sandbox, max(int(clusters), 2 * STAGES))
    rows = (("Next cluster", handovers, 200), ("Approval", approvals, 1000), ("Eviction", evictions, 300))
    for title, seconds, target in rows:
        median, worst = 1000 * statistics.median(seconds), 1000 * max(seconds)
        print(f"{title:13} median {median:4.0f} ms, worst {worst:4.0f} ms of {len(seconds)}  (target {target} ms)")
    print(f"A waiting run made {writes} writes in {IDLE_SECONDS} s  (target 0)")
    return int(writes > 0 or any(1000 * max(seconds) > target for _, seconds, target in rows))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
