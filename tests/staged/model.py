"""Inputs for the pure functions, and a loop that applies the state machine's steps to them."""

from collections import defaultdict
from dataclasses import replace

from fleet.api.conditions import Condition
from fleet.api.meta import Key, Meta
from fleet.api.strategy import ApplyStrategy
from fleet.delivery.intents import Hold
from fleet.delivery.runs.machine import advance
from fleet.delivery.runs.plan import plan
from fleet.delivery.runs.surroundings import Surroundings
from fleet.model.views.binding import Binding, Release
from fleet.model.views.placement import Placement
from fleet.model.views.run import UPDATED_BY, Approval, Run, request_fields
from fleet.model.views.run_status import RunProgress
from fleet.model.views.snapshots import PolicySnapshot

OLD, NEW = Release("web-0-snapshot"), Release("web-1-snapshot")
NOW = 1_800_000_000.0


def true(*types, generation=1):
    return tuple(Condition(each, "True", each, generation=generation, since=NOW) for each in types)


def binding(cluster, state="Bound", conditions=None, *, deleting=False, annotations=None):
    metadata = {"name": f"web-{cluster}", "uid": cluster, "generation": 1, "annotations": annotations}
    decision = {"clusterName": cluster, "selected": True}
    spec = {"targetCluster": cluster, "state": state, "schedulingPolicySnapshotName": "web-0"}
    made = Binding.of({"metadata": metadata, "spec": spec | {"clusterDecision": decision}})
    made.meta.deleted = NOW if deleting else None
    if state != "Scheduled":
        made.release, made.apply_strategy = OLD, ApplyStrategy()
        made.conditions = true("RolloutStarted", "Available") if conditions is None else conditions
    return made


def policy_for(count):
    return None if count is None else {"placementType": "PickN", "numberOfClusters": count}


def placement(policy=None, strategy="External"):
    spec = {"resourceSelectors": [], "policy": policy, "strategy": {"type": strategy}}
    return Placement.of({"metadata": {"name": "web", "uid": "web", "generation": 1}, "spec": spec})


def policy_snapshot(count=None):
    meta = Meta.of({"metadata": {"name": "web-0", "generation": 1}})
    return PolicySnapshot(meta, Key("", "web"), 0, True, policy_for(count), count, 1, 1, true("Scheduled"), ())


def new_run():
    spec = {"placementName": "web", "stagedRolloutStrategyName": "waves", "state": "Run"}
    return Run.of({"metadata": {"name": "r", "uid": "r", "generation": 1}, "spec": spec})


class Model:
    """A run from OLD to NEW. `stage_of` gives each cluster's label `stage`."""

    def __init__(self, stages, stage_of, *, dropped=(), count=None):
        self.run, self.placement, self.policy = new_run(), placement(policy_for(count)), policy_snapshot(count)
        self.bindings = {name: binding(name) for name in stage_of} | {x: binding(x, "Unscheduled") for x in dropped}
        self.members, self.approvals, self.objections = set(self.bindings), {}, {}
        self.silent, self.readings, self.hold_reason = set(), {}, "Held"
        self.now, self.lost, self.bound, self.asked, self.deleted = NOW, None, [], [], []
        labels = {name: {"stage": each} for name, each in stage_of.items()}
        strategy = {"stages": stages}
        self.progress = plan(self.run, self.placement, self.policy, self.bindings.values(), strategy, labels.get)
        self.progress.revision, self.progress.conditions = "1", true("Initialized")
        for cluster in self.progress.clusters():
            cluster.release = NEW

    def world(self):
        by_cluster = defaultdict(list, {name: [each] for name, each in self.bindings.items()})
        return Surroundings(
            self.placement,
            self.policy,
            by_cluster,
            lambda _: self.lost,
            self.members.__contains__,
            self.approvals.get,
            lambda each: each.is_available and each.cluster not in self.silent,
            readings=self.readings,
        )

    def step(self, *, lose_status=False):
        holds = {cluster: Hold(self.hold_reason, why) for cluster, why in self.objections.items()}
        step = advance(self.run, self.progress, self.world(), self.now, lambda each, _: holds.get(each.cluster))
        for ask in step.ask:
            fields = request_fields(self.run.meta, ask.when, ask.stage)
            fields["metadata"] |= {"name": ask.name, "generation": 1}
            self.approvals[ask.name] = Approval.of(fields)
            self.asked.append(ask.name)
        for request in step.accept:
            request.conditions += true("ApprovalAccepted")
        for target, release in step.bind:
            self.rebind(target.cluster, release, by="r")
            self.bound.append(target.cluster)
        for target in step.announce:
            target.conditions += true("RolloutStarted")
        for target in step.delete:
            target.meta.deleted = self.now
            self.deleted.append(target.cluster)
        if not lose_status:
            self.progress = RunProgress.from_wire(step.progress.to_wire(), "web")
            assert self.progress == step.progress
        return step

    def rebind(self, cluster, release, by):
        self.bindings[cluster] = binding(cluster, conditions=true("RolloutStarted"), annotations={UPDATED_BY: by})
        self.bindings[cluster].release = release

    def finish(self, *clusters):
        """Have these clusters do what they were last told."""
        for name in clusters:
            if (found := self.bindings.get(name)) and found.meta.terminating:
                del self.bindings[name]
            elif found and found.release == NEW:
                found.conditions = true("RolloutStarted", "Available")

    def leave(self, cluster):
        self.members.discard(cluster)
        self.bindings.pop(cluster, None)

    def approve(self):
        for request in self.approvals.values():
            request.conditions += true("Approved")

    def set_state(self, state):
        meta = replace(self.run.meta, generation=self.run.meta.generation + 1)
        self.run = replace(self.run, state=state, meta=meta)

    @property
    def reason(self):
        return self.progress.get("Progressing").reason.removeprefix("UpdateRun")

    @property
    def message(self):
        return self.progress.get("Progressing").message
