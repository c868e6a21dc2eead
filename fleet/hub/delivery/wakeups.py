"""The changes after which a placement's delivery is decided again."""

from collections.abc import Callable

from fleet.api.meta import Key
from fleet.api.store import View
from fleet.hub.context import Hub
from fleet.hub.debouncing import Debouncer
from fleet.hub.triggers import (
    on_cluster_departure,
    on_contact_change,
    on_dependency_edit,
    on_emptying_change,
    on_parts_change,
)
from fleet.model.dependencies import depends_on, needed_by, reached_from
from fleet.model.views.binding import Binding
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.eviction import Eviction
from fleet.model.views.placement import Placement
from fleet.model.views.run import Approval, Run


def wake_on_changes(hub: Hub, wake: Callable[[Key], None]) -> None:
    state, soon = hub.state, Debouncer(hub.state.bindings_of.count, wake).add
    with_strategy = state.placements.index(lambda x: [Key(x.meta.namespace, x.pipeline.strategy)] if x.pipeline else [])

    def wake_all_on(cluster: str) -> None:
        for binding in state.bindings_on[cluster]:
            soon(binding.placement)

    def placement_changed(old: Placement | None, new: Placement | None) -> None:
        """Annotations confirm removals and switch the brake off, and labels choose windows."""
        if (
            old
            and new
            and (
                (old.meta.annotations, old.meta.labels) != (new.meta.annotations, new.meta.labels)
                or old.has_invalid_selectors != new.has_invalid_selectors
                or (old.rollout != new.rollout and (new.keeps_fallbacks or new.is_paused))
            )
        ):
            wake(new.meta.key)

    def cluster_changed(old: MemberCluster | None, new: MemberCluster | None) -> None:
        if (
            old
            and new
            and (old.drain_until != new.drain_until or (old.meta.labels != new.meta.labels and state.windows.values()))
        ):
            wake_all_on(new.meta.name)
        elif old and new and old.meta.labels != new.meta.labels:
            for key in (binding.placement for binding in state.bindings_on[new.meta.name]):
                if hub.descheduled.get(key) or (
                    (each := state.placements.get(key)) and (each.pipeline or each.division)
                ):
                    soon(key)

    def strategy_changed(old: View | None, new: View | None) -> None:
        for placement in with_strategy[strategy.meta.key] if (strategy := new or old) else ():
            wake(placement.meta.key)

    def wake_all(_: object) -> None:
        for key in {each.placement for each in state.bindings.values()}:
            wake(key)

    def namespace_changed(old: View | None, new: View | None) -> None:
        if old and new and new.meta.terminating and not old.meta.terminating:
            for placement in (each for each in state.placements.values() if each.meta.namespace == new.meta.name):
                wake(placement.meta.key)

    def binding_changed(old: Binding | None, new: Binding | None) -> None:
        """On a cluster that is being drained, the placement that brought a namespace may be waiting for this one."""
        gone = old if new is None and old and old.placement.namespace else None
        if gone and (cluster := state.cluster(gone.cluster)) and cluster.drain_until:
            wake_all_on(gone.cluster)

    def wake_related(key: Key) -> None:
        """Those that wait for this placement to be available, or to be gone."""
        for related in (*reached_from(key, needed_by(state)), *depends_on(state)(key)):
            soon(related)

    def gang_changed(_old: View | None, gang: View | None) -> None:
        for member in state.scheduler_view.gang_members(gang.meta.name) if gang else ():
            wake(member.key)

    def budget_changed(old: View | None, new: View | None) -> None:
        if budget := new or old:
            wake(budget.meta.key)

    def eviction_changed(_old: Eviction | None, new: Eviction | None) -> None:
        if new is not None and new.judged_at is None:
            wake(Key("", new.placement))

    def run_changed(old: Run | None, new: Run | None) -> None:
        if run := new or old:
            wake(run.placement)

    def approval_changed(old: Approval | None, new: Approval | None) -> None:
        if (request := new or old) and (run := state.runs.get(Key(request.meta.namespace, request.run))):
            wake(run.placement)

    on_parts_change(hub, soon)
    on_contact_change(hub, soon)
    on_dependency_edit(hub, soon)
    on_emptying_change(hub, wake_related)
    state.bindings.on_change(lambda old, new: wake_related(each.placement) if (each := new or old) else None)
    on_cluster_departure(hub, lambda binding: soon(binding.placement))
    hub.descheduled.on_change(lambda placement, _old, _new: wake(placement))
    hub.dead.on_change(lambda placement, _old, _new: wake(placement))
    hub.installation.changed.subscribe(wake_all)
    hub.namespaces.on_change(namespace_changed)
    state.placements.on_change(placement_changed)
    state.clusters.on_change(cluster_changed)
    state.bindings.on_change(binding_changed)
    state.windows.on_change(lambda _old, _new: wake_all(None))
    state.gangs.on_change(gang_changed)
    state.disruption_budgets.on_change(budget_changed)
    state.evictions.on_change(eviction_changed)
    state.runs.on_change(run_changed)
    state.strategies.on_change(strategy_changed)
    state.approvals.on_change(approval_changed)
