"""What a planned run sees around it, and what that means for the run. Pure."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from fleet.api.meta import Key
from fleet.api.strategy import ApplyStrategy
from fleet.delivery.runs.analysis import Reading, Round
from fleet.delivery.runs.plan import tasks_in
from fleet.delivery.runs.witnesses import tries_nothing
from fleet.delivery.state import PlacementState
from fleet.model.editions import lost_part
from fleet.model.health import Health
from fleet.model.state import FleetState
from fleet.model.views.binding import BOUND, UNSCHEDULED, Binding, Release
from fleet.model.views.placement import Placement
from fleet.model.views.run import AFTER, BEFORE, Approval, Receipt, Run
from fleet.model.views.run_status import RunProgress
from fleet.model.views.snapshots import PolicySnapshot

_STEPS = ("Overridden", "WorkSynchronized", "Applied", "Available", "DiffReported")


@dataclass(frozen=True, slots=True)
class Surroundings:
    placement: Placement | None
    policy: PolicySnapshot | None
    bindings: Mapping[str, Sequence[Binding]]
    """The placement's, by cluster."""
    lost: Callable[[Release], str | None]
    """Names a snapshot of this release that no longer exists."""
    is_member: Callable[[str], bool]
    approval: Callable[[str], Approval | None]
    serves: Callable[[Binding], bool]
    runs: Sequence[Run] = ()
    """The placement's."""
    labels_of: Callable[[str], Mapping[str, str]] = lambda _: {}
    readings: Mapping[Round, Sequence[Reading]] = field(default_factory=dict)
    """The answers to the run's inquiries that have come in."""
    listening_since: float = 0.0
    tries_nothing: Callable[[Binding], bool] = lambda _: False

    @classmethod
    def read(cls, state: PlacementState, readings: Mapping[Round, Sequence[Reading]]) -> Self:
        fleet, key, now = state.fleet, state.key, state.now
        bindings = defaultdict(list)
        for binding in fleet.bindings_of[key]:
            bindings[binding.cluster].append(binding)
        return cls(
            placement=fleet.placements.get(key),
            policy=fleet.latest_policy(key),
            bindings=bindings,
            lost=lambda release: lost_part(fleet, key, release),
            is_member=fleet.is_member,
            approval=lambda name: fleet.approvals.get(Key(key.namespace, name)),
            serves=lambda binding: fleet.health(binding, now) is Health.SERVING,
            runs=fleet.runs_of[key],
            labels_of=lambda name: _labels(fleet, name),
            readings=readings,
            listening_since=state.listening_since,
            tries_nothing=tries_nothing(state),
        )

    def selected(self, cluster: str) -> Binding | None:
        found = (each for each in self.bindings.get(cluster, ()) if each.is_selected)
        return next(found, None) if self.is_member(cluster) else None

    def dropped(self, cluster: str) -> list[Binding]:
        return [each for each in self.bindings.get(cluster, ()) if each.state == UNSCHEDULED]


def _labels(fleet: FleetState, name: str) -> Mapping[str, str]:
    return cluster.meta.labels if (cluster := fleet.cluster(name)) else {}


def superseded_by(run: Run, progress: RunProgress, around: Surroundings) -> str | None:
    """What has taken the run's place, if anything has."""
    if (placement := around.placement) is None:
        return None
    record = placement.rollout
    if run.is_automatic and not (record.open and record.open.run == run.meta.name):
        if record.rejection and record.rejection.run == run.meta.name:
            return "an undo"
        return "a newer change" if placement.pipeline else "the removal of the pipeline"
    if placement.pipeline:
        return None if run.is_automatic else "the placement's pipeline"
    # A run that is only planned may be kept ready, to go back with.
    began = min((each.since for stage in progress.stages for each in stage.conditions), default=math.inf)
    # Stamps are in whole seconds. One that was started later than it was made may have begun after the other ended.
    began += run.meta.generation > 1
    done = (each for each in around.runs if each.ending and each.ending.is_true and each.ending.since >= began)
    return next((f"the run {x.meta.name}, which is newer and has finished" for x in done if x.order > run.order), None)


def invalidation_reason(run: Run, progress: RunProgress, around: Surroundings) -> str | None:
    """The change, if any, that has made the plan void. Clusters that come, go or are relabelled are not one."""
    placement, policy, name = around.placement, around.policy, run.placement.name
    if placement is None or placement.meta.terminating:
        return f"the placement {name} was deleted"
    if (receipt := Receipt.on(run.meta)) and receipt.placement_uid not in ("", placement.meta.uid):
        return f"the placement {name} was deleted and made again"
    if placement.apply_strategy != progress.apply_strategy:
        return f"the apply strategy of {name} has changed"
    if policy and (str(policy.index) != progress.policy_index or policy.wanted not in (None, progress.cluster_count)):
        return f"the policy of {name} has changed"
    return None if _is_consistent(progress) else "its status was edited, and no longer follows its strategy"


def _is_consistent(progress: RunProgress) -> bool:
    planned = [
        (spec["name"], *([task["type"] for task in tasks_in(spec, when)] for when in (BEFORE, AFTER)))
        for spec in progress.strategy["stages"]
    ]
    recorded = [(s.name, [task.type for task in s.before], [task.type for task in s.after]) for s in progress.stages]
    unfinished = [each for each in (*progress.stages, progress.deletion) if not each.finished]
    finished = [each.finished for each in progress.stages]
    in_order = finished == sorted(finished, reverse=True) and not any(each.conditions for each in unfinished[1:])
    return planned == recorded and in_order


def is_current(binding: Binding, release: Release, strategy: ApplyStrategy) -> bool:
    same = binding.release.satisfies(release) or release.satisfies(binding.release)
    return same and binding.state == BOUND and binding.apply_strategy == strategy


def obstacle(binding: Binding | None) -> str:
    """What keeps a started cluster from being available. It names the object, if the member has reported one."""
    for condition in map(binding.fresh, _STEPS) if binding else ():
        if condition is not None and condition.is_false:
            return condition.message[:500] or condition.reason
    return "the member has yet to report"
