"""How far each selected cluster has come. Pure, and cheap enough to run at every change of a binding."""

from typing import NamedTuple

from fleet.api.conditions import FALSE, UNKNOWN, Condition
from fleet.model.health import Health, health_of
from fleet.model.status.facts import Facts
from fleet.model.views.binding import BOUND, Binding
from fleet.scheduler.decision import Decision

_MAX_STORED_DECISIONS = 1000


class ClusterStatus(NamedTuple):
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


def cluster_statuses(facts: Facts) -> list[ClusterStatus]:
    """One for each selected cluster, in the order of the scheduler's decisions."""
    if facts.is_partial:
        walks = [(each, _walk(facts, each)) for each in facts.bindings if each.is_selected]
        return [ClusterStatus(x.decision, x, walk, walk[0].is_true, x.is_available) for x, walk in walks]
    if facts.policy is None or facts.scheduled is None:
        return []
    current = facts.policy.meta.name
    bindings = {b.cluster: b for b in facts.bindings if b.policy_snapshot == current and b.is_selected}
    decisions = {each.cluster: each for each in facts.policy.decisions if each.selected}
    if len(facts.policy.decisions) >= _MAX_STORED_DECISIONS:
        decisions |= {name: b.decision for name, b in sorted(bindings.items()) if name not in decisions}
    return [_progress(facts, decision, bindings.get(name)) for name, decision in decisions.items()]


def _progress(facts: Facts, decision: Decision, binding: Binding | None) -> ClusterStatus:
    first = facts.stages[0]
    unknown = [Condition(first.type, UNKNOWN, first.unknown)]
    if binding is None:
        return ClusterStatus(decision, None, unknown, False, False)
    available = health_of(binding, silent=binding.cluster in facts.silent_clusters) is Health.SERVING
    on_latest = (
        binding.state == BOUND and facts.revision is not None and binding.release.snapshot == facts.revision.name
    )
    if facts.placement.external:
        return ClusterStatus(decision, binding, _walk(facts, binding), binding.state == BOUND, available)
    wanted = facts.desired_release(binding.cluster) if facts.desired_release else None
    same_strategy = binding.apply_strategy == facts.placement.apply_strategy
    if on_latest and wanted is not None and binding.release.satisfies(wanted) and same_strategy:
        return ClusterStatus(decision, binding, _walk(facts, binding), True, available)
    if (started := binding.fresh(first.type)) and started.is_false:
        return ClusterStatus(
            decision, binding, [Condition(first.type, FALSE, first.false, started.message)], False, available
        )
    return ClusterStatus(decision, binding, unknown, False, available)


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
