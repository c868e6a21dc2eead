"""How far each selected cluster has come. Pure, and cheap enough to run at every change of a binding."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fleet.api.conditions import FALSE, UNKNOWN, Condition
from fleet.api.meta import Key
from fleet.hub.state import Snapshotted
from fleet.hub.views.binding import BOUND, Binding, Release
from fleet.hub.views.placement import Placement
from fleet.hub.views.snapshots import PolicySnapshot, Revision
from fleet.scheduler.decision import Decision


class Stage(NamedTuple):
    """A step on the way to a cluster, with its reasons at the placement's level."""

    type: str
    unknown: str
    false: str
    true: str


_COMMON = (
    Stage("RolloutStarted", "RolloutStartedUnknown", "RolloutNotStartedYet", "RolloutStarted"),
    Stage("Overridden", "OverriddenPending", "OverriddenFailed", "OverriddenSucceeded"),
    Stage("WorkSynchronized", "WorkSynchronizedUnknown", "WorkNotSynchronizedYet", "WorkSynchronized"),
)
APPLY_STAGES = (
    *_COMMON,
    Stage("Applied", "ApplyPending", "ApplyFailed", "ApplySucceeded"),
    Stage("Available", "ResourceAvailableUnknown", "ResourceNotAvailableYet", "ResourceAvailable"),
)
DIFF_STAGES = (
    *_COMMON,
    Stage("DiffReported", "DiffReportingPending", "DiffReportingIncompleteOrFailed", "DiffReportingCompleted"),
)
_MAX_STORED_DECISIONS = 1000


@dataclass(frozen=True, slots=True)
class Facts:
    """Everything that a placement's status follows from."""

    placement: Placement
    snapshotted: Snapshotted
    policy: PolicySnapshot | None
    bindings: Collection[Binding]
    revision: Revision | None
    """The latest."""
    revision_named: Callable[[str], Revision | None]
    desired_release: Callable[[str], Release] | None
    """By cluster. None while it is not known."""
    silent_clusters: Collection[str]
    overrides_pending: Sequence[Key] = ()
    """Overrides that have no snapshot yet, which holds the rollout."""

    @property
    def stages(self) -> tuple[Stage, ...]:
        return DIFF_STAGES if self.placement.apply_strategy.reports_diff else APPLY_STAGES

    @property
    def scheduled(self) -> Condition | None:
        """The scheduler's verdict on the placement's current generation."""
        current = self.policy is not None and self.policy.placement_generation >= self.placement.meta.generation
        return self.policy.verdict if self.policy and current else None


class Progress(NamedTuple):
    decision: Decision
    binding: Binding | None
    conditions: list[Condition]
    """One for each stage, up to the first that is not True."""
    updated: bool
    """It has been given the latest release."""
    available: bool
    """It is serving some release."""

    @property
    def cluster(self) -> str:
        return self.decision.cluster

    @property
    def done(self) -> bool:
        return self.updated and self.conditions[-1].is_true


def progress_of(facts: Facts) -> list[Progress]:
    """One for each selected cluster, in the order of the scheduler's decisions."""
    if facts.policy is None or facts.scheduled is None:
        return []
    current = facts.policy.meta.name
    bindings = {b.cluster: b for b in facts.bindings if b.policy_snapshot == current and b.is_selected}
    decisions = {each.cluster: each for each in facts.policy.decisions if each.selected}
    if len(facts.policy.decisions) >= _MAX_STORED_DECISIONS:
        decisions |= {name: b.decision for name, b in sorted(bindings.items()) if name not in decisions}
    return [_progress(facts, decision, bindings.get(name)) for name, decision in decisions.items()]


def _progress(facts: Facts, decision: Decision, binding: Binding | None) -> Progress:
    first = facts.stages[0]
    unknown = [Condition(first.type, UNKNOWN, first.unknown)]
    if binding is None:
        return Progress(decision, None, unknown, False, False)
    available = binding.is_available and decision.cluster not in facts.silent_clusters
    on_latest = (
        binding.state == BOUND and facts.revision is not None and binding.release.snapshot == facts.revision.name
    )
    if facts.placement.external:
        return Progress(decision, binding, _walk(facts, binding), binding.state == BOUND, available)
    wanted = facts.desired_release(binding.cluster) if facts.desired_release else None
    same_strategy = binding.apply_strategy == facts.placement.apply_strategy
    if on_latest and wanted is not None and binding.release.satisfies(wanted) and same_strategy:
        return Progress(decision, binding, _walk(facts, binding), True, available)
    if (started := binding.fresh(first.type)) and started.is_false:
        return Progress(
            decision, binding, [Condition(first.type, FALSE, first.false, started.message)], False, available
        )
    return Progress(decision, binding, unknown, False, available)


def _walk(facts: Facts, binding: Binding) -> list[Condition]:
    conditions = []
    for stage in facts.stages:
        condition = binding.fresh(stage.type)
        if condition is None or condition.status == UNKNOWN:
            condition = Condition(stage.type, UNKNOWN, stage.unknown)
        conditions.append(condition)
        if not condition.is_true:
            break
    return conditions
