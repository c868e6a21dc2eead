"""Manifests and steps for tests of staged runs and evictions."""

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness.builders import pick_all
from tests.harness.conditions import assert_condition, states
from tests.harness.waiting import eventually

EXTERNAL = {"type": "External"}
APPROVAL = {"type": "Approval"}
SUCCEEDED = {"Progressing": "False/StageUpdatingSucceeded", "Succeeded": "True/StageUpdatingSucceeded"}


def timed(wait):
    return {"type": "TimedWait", "waitTime": wait}


def stage(name, labels=None, *, before=(), after=(), **fields):
    """Matches the label `stage=<name>` unless it is given others."""
    selector = {"matchLabels": {"stage": name} if labels is None else labels}
    tasks = {"beforeStageTasks": list(before), "afterStageTasks": list(after)}
    return {"name": name, "labelSelector": selector, **{k: v for k, v in tasks.items() if v}, **fields}


class Staged:
    """A test's app, placement and strategy, all called `fleet.name`. Clusters go by their suffixes."""

    def __init__(self, fleet, namespace=""):
        self.fleet, self.hub, self.name, self.namespace = fleet, fleet.hub, fleet.name, namespace
        self.family, self.clusters = kinds.family_of(namespace), {}

    def join(self, *, silent=(), **stage_of):
        for suffix, name in stage_of.items():
            self.clusters[suffix] = self.fleet.simulate(suffix, {"stage": name}, answer_works=suffix not in silent)

    def set_up(self, *stages, policy=None, **spec):
        self.fleet.app()
        self.strategy(*stages)
        self.fleet.place(policy or pick_all(self.fleet.simulated_labels), **{"strategy": EXTERNAL} | spec)

    def strategy(self, *stages):
        return self.hub.apply(self.family.strategy.new(Key(self.namespace, self.name), spec={"stages": list(stages)}))

    def run(self, suffix="r", state="Run", **spec):
        spec = {"placementName": self.name, "stagedRolloutStrategyName": self.name, "state": state} | spec
        return self.hub.create(self.family.run.new(Key(self.namespace, f"{self.name}-{suffix}"), spec=spec))

    def wait(self, run, reason, message=""):
        """Return the run once it has a current condition with the reason `UpdateRun<reason>`."""
        type_ = "Initialized" if reason.startswith("Initialized") else "Progressing"

        def reached():
            stored = self.hub.refresh(run)
            status = states(stored)[type_].split("/")[0]
            assert_condition(stored, type_, status, f"UpdateRun{reason}", message)
            return stored

        return eventually(reached)

    def set_state(self, run, state):
        self.hub.patch(run, {"spec": {"state": state}})

    def request(self, run, suffix):
        name = f"{run['metadata']['name']}-{suffix}"
        return eventually(lambda: self.hub.find(self.family.approval, name, self.namespace))

    def approve(self, request, **fields):
        approved = {"type": "Approved", "status": "True", "reason": "Lgtm", "message": "", "observedGeneration": 1}
        condition = approved | {"lastTransitionTime": "2026-01-01T00:00:00Z"} | fields
        self.hub.patch_status(request, {"conditions": [condition]})

    def edit(self, value):
        self.hub.patch(("ConfigMap", "settings", self.name), {"data": {"key": value}})

    def revisions(self):
        """The revision on each selected cluster, or None."""
        snapshots = {
            cluster.removeprefix(f"{self.name}-"): binding["spec"].get("resourceSnapshotName")
            for cluster, binding in self.fleet.bindings(namespace=self.namespace).items()
        }
        return {suffix: int(name.split("-")[-2]) if name else None for suffix, name in snapshots.items()}

    def answer(self, suffix, revision=0, *, available=True):
        """Play a silent cluster's agent, once it has this revision."""
        cluster, label = self.clusters[suffix], "kubernetes-fleet.io/parent-resource-snapshot-index"
        (work,) = eventually(lambda: [w for w in cluster.works() if w["metadata"]["labels"][label] == str(revision)])
        cluster.answer(work, available=available)


def warning(hub, obj, reason):
    """Wait for an event about this object, and return the newest one's message."""
    fields = f"involvedObject.uid={obj['metadata']['uid']},reason={reason}"
    return eventually(lambda: hub.list("v1/Event", fields=fields))[-1]["message"]


def evict(fleet, cluster, suffix="", placement=None):
    """`cluster` is a real member, or the suffix of a simulated one."""
    name = cluster if cluster in fleet.members else f"{fleet.name}-{cluster}"
    spec = {"placementName": placement or fleet.name, "clusterName": name}
    return fleet.hub.create(kinds.EVICTION.new(Key("", f"{fleet.name}-{cluster}{suffix}"), spec=spec))


def verdict(hub, eviction):
    """Wait for it, and return the last condition."""
    return eventually(lambda: hub.refresh(eviction)["status"]["conditions"])[-1]


def restored(obj):
    """As a backup tool creates it: with its annotations, and without its identity and status."""
    kept = {k: v for k, v in obj["metadata"].items() if k in ("name", "namespace", "labels", "annotations")}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": kept, "spec": obj["spec"]}
