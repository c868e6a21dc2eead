"""The rollout controller."""

import time
from collections import defaultdict
from collections.abc import Collection, Container

from fleet.api.conditions import is_false
from fleet.api.meta import Key
from fleet.hub import gate
from fleet.hub.gathering import Gatherer
from fleet.hub.overrides.releases import Desired, Releases
from fleet.hub.rollout.budget import Copy, Goal, Need, Steps, next_steps
from fleet.hub.rollout.health import is_failing, ready_at, was_refused
from fleet.hub.state import Hold, Hub, Rolled
from fleet.hub.triggers import on_cluster_departure, on_parts_change
from fleet.hub.views.binding import BOUND, SCHEDULED, UNSCHEDULED, Binding
from fleet.hub.views.placement import Placement
from fleet.hub.views.snapshots import PolicySnapshot
from fleet.hub.views.work import Work
from fleet.runtime.controller import for_each
from fleet.runtime.informer import Whole
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class RolloutController:
    def __init__(self, hub: Hub, manager: Manager, releases: Releases) -> None:
        self._hub, self._releases = hub, releases
        self._queue = WorkQueue[Key]("rollout")
        on_parts_change(hub, Gatherer(hub.bindings_of.count, self._queue.add).add)
        on_cluster_departure(hub, lambda binding: self._queue.add(binding.placement))
        releases.on_change.append(self._queue.add)
        hub.mirror.gangs.on_change(self._wake_gang)
        hub.works.on_change(self._work_changed)
        manager.add_controller("rollout", self._queue, self._reconcile, workers=32)

    def _wake_gang(self, _: Whole | None, gang: Whole | None) -> None:
        for member in self._hub.mirror.view.gang_members(gang.meta.name) if gang else ():
            self._queue.add(member.key)

    def _work_changed(self, _old: Work | None, work: Work | None) -> None:
        """A binding whose override fails shows nothing of its Works, yet their health counts."""
        binding = self._hub.bindings.get(Key(work.placement.namespace, work.binding)) if work else None
        if binding is not None and is_false(binding.conditions, "Overridden"):
            self._queue.add(binding.placement)

    async def _reconcile(self, key: Key) -> float | None:
        hub, now = self._hub, time.time()
        placement, policy, snapshotted = hub.placements.get(key), hub.latest_policy(key), hub.snapshotted.get(key)
        if placement is None or placement.meta.terminating or placement.external:
            return None
        # An edit of selectors and policy together must not bind the new clusters to the old revision.
        if policy is None or snapshotted is None or snapshotted.generation != placement.meta.generation:
            return None
        bindings = {each.meta.name: each for each in hub.bindings_of[key]}
        desired = self._releases.latest(key)
        if desired is not None and (desired.waiting_for or snapshotted.selectors_changed):
            desired = None

        crowded = _crowded_out(bindings.values())
        copies = [self._copy(b, placement, None if name in crowded else desired, now) for name, b in bindings.items()]
        gated = {
            copy.name: why
            for copy in copies
            if copy.need in (Need.BIND, Need.UPDATE) and (why := gate.why_held(hub, bindings[copy.name]))
        }
        copies = [copy._replace(need=Need.NOTHING) if copy.name in gated else copy for copy in copies]
        steps = next_steps(copies, _goal(policy, bindings.values(), gated), placement.rolling_update)
        self._publish(
            key, bindings, steps.held | crowded | gated, decided=desired is not None and policy.verdict is not None
        )
        await self._carry_out(placement, bindings, steps, desired)

        period = placement.rolling_update.unavailable_period
        pending = [at - now for each in bindings.values() if (at := ready_at(each, period)) is not None and at > now]
        if any(bindings[name].state == SCHEDULED for name in gated):
            return gate.RECHECK_SECONDS
        return min(pending) if pending and any(copy.need is not Need.NOTHING for copy in copies) else None

    def _copy(self, binding: Binding, placement: Placement, desired: Desired | None, now: float) -> Copy:
        name, terminating = binding.meta.name, binding.meta.terminating
        leaving = binding.state == UNSCHEDULED and not terminating
        if not binding.release.snapshot or not self._hub.is_member(binding.cluster):
            # Nothing of ours runs there, or what runs there is no longer ours.
            wanted = binding.is_selected and desired is not None and self._hub.is_member(binding.cluster)
            need = Need.REMOVE if leaving else Need.BIND if wanted else Need.NOTHING
            return Copy(name, need, ready=False, down=True, occupying=False)
        need = Need.REMOVE if leaving else Need.NOTHING
        if desired is not None and binding.is_selected:
            if binding.state == SCHEDULED:
                need = Need.BIND
            elif not binding.release.satisfies(desired.release(binding.cluster)):
                need = Need.UPDATE
        if self._is_cut_off(binding, now):
            return Copy(name, need, ready=False, down=True, occupying=False)
        # A copy that is being replaced takes no surge, or a budget of zero would keep its replacement out for ever.
        counts = not binding.is_marked
        if self._keeps_last_good_copy(binding):
            return Copy(name, need, ready=not terminating, down=False, occupying=counts)
        since = ready_at(binding, placement.rolling_update.unavailable_period)
        only_reports = binding.fresh("DiffReported")
        return Copy(
            name,
            need,
            ready=since is not None and since <= now and not terminating,
            down=is_failing(binding),
            occupying=counts and binding.state != SCHEDULED and only_reports is None and not was_refused(binding),
        )

    def _is_cut_off(self, binding: Binding, now: float) -> bool:
        """For a placement with failover, what a silent cluster last reported says nothing about now."""
        mirror = self._hub.mirror
        # A rollout that took every copy for down would update them all at once.
        fails_over = mirror.fails_over(binding.placement) and not mirror.hears_too_few()
        if binding.state == SCHEDULED or not (binding.is_marked or fails_over):
            return False
        cluster = self._hub.cluster(binding.cluster)
        return cluster is not None and mirror.silence.is_silent(cluster, now)

    def _keeps_last_good_copy(self, binding: Binding) -> bool:
        """An override that fails for one cluster leaves that cluster serving, and need not stop the others."""
        overridden = binding.fresh("Overridden")
        if overridden is None or not overridden.is_false:
            return False
        reports = [work.fresh("Available") for work in self._hub.works_of[binding.placement, binding.cluster]]
        return bool(reports) and all(each is not None and each.is_true for each in reports)

    def _publish(self, key: Key, bindings: dict[str, Binding], held: dict[str, str], *, decided: bool) -> None:
        holds = {name: Hold(bindings[name].meta.generation, why) for name, why in held.items()}
        previous = self._hub.rolled.get(key)
        if previous is not None:
            # A hold lasts until the write that ends it has landed, or the status would flicker in between.
            for name, hold in previous.held.items():
                binding = bindings.get(name)
                if binding and binding.meta.generation == hold.generation and (not decided or self._is_behind(binding)):
                    holds.setdefault(name, hold)
        if decided or previous is not None or holds:
            self._hub.rolled.set(key, Rolled(holds))

    def _is_behind(self, binding: Binding) -> bool:
        desired = self._releases.latest(binding.placement)
        return binding.state != BOUND or not (desired and binding.release.satisfies(desired.release(binding.cluster)))

    async def _carry_out(
        self, placement: Placement, bindings: dict[str, Binding], steps: Steps, desired: Desired | None
    ) -> None:
        store, strategy = self._hub.bindings, placement.apply_strategy
        removing = set(steps.remove)
        moving = removing.union(steps.advance)

        async def act(binding: Binding) -> None:
            if binding.meta.name in removing:
                await store.delete(binding)
            elif binding.meta.name in moving and desired is not None:
                if await gate.advance(self._hub, binding, binding.patch_to(desired.release(binding.cluster), strategy)):
                    self._queue.add(binding.placement)
            else:
                await store.patch(binding, {"spec": {"applyStrategy": strategy.to_patch()}})

        def needs_strategy(binding: Binding) -> bool:
            about_to_be_bound = desired is None and binding.apply_strategy is None
            return binding.apply_strategy != strategy and not binding.meta.terminating and not about_to_be_bound

        await for_each([b for name, b in bindings.items() if name in moving or needs_strategy(b)], act)


def _goal(policy: PolicySnapshot, bindings: Collection[Binding], gated: Container[str]) -> Goal:
    """Counts clusters, for a binding that lingers beside its successor is no second copy."""
    chosen = [binding for binding in bindings if binding.state != UNSCHEDULED]
    wanted, verdict = policy.wanted, policy.verdict
    if wanted is None:
        wanted = len({binding.cluster for binding in chosen})
    if verdict is None or verdict.is_true:
        return Goal(wanted, None if verdict is None else wanted)
    # A cluster that the scheduler will not let start is not one that the others must wait for.
    return Goal(wanted, len({each.cluster for each in chosen if each.state == BOUND or each.meta.name not in gated}))


def _crowded_out(bindings: Collection[Binding]) -> dict[str, str]:
    """A cluster's new binding waits until its old one is gone, since both would claim the same Works."""
    by_cluster = defaultdict(list)
    for binding in bindings:
        by_cluster[binding.cluster].append(binding)
    return {
        binding.meta.name: "an earlier binding for this cluster is still being removed"
        for rivals in by_cluster.values()
        if len(rivals) > 1
        for binding in rivals
        if binding.state == SCHEDULED
    }
