"""The Work generation controller. It is the only writer of a binding's status under a rolling update."""

from collections.abc import Mapping

from fleet.api import names
from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.api.meta import Key
from fleet.hub.context import Hub, LeftBehind
from fleet.hub.pacing import Pacer
from fleet.hub.triggers import on_cluster_departure
from fleet.hub.works.sync import WorkSync
from fleet.model.overrides.matching import override_keys
from fleet.model.views.binding import BOUND, CARRIED_OVER, SCHEDULED, UNSCHEDULED, Binding
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.override import OverrideSnapshot
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import ResourceSnapshot
from fleet.model.views.work import Work
from fleet.model.works.status import BindingStatus, binding_status
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_STARTED = Condition("RolloutStarted", TRUE, "RolloutStarted")
_HOLD_SECONDS, _HOLD_SECONDS_UNDER_LOAD = 1.0, 10.0


class WorkController:
    def __init__(self, hub: Hub, manager: Manager, sync: WorkSync) -> None:
        self._hub, self._sync = hub, sync
        self._pacer = Pacer(hub.client)
        self._queue = WorkQueue[Key]("work-generation", group=self._placement_of)
        self._by_override = hub.state.bindings.index(lambda binding: override_keys(binding.release))
        hub.state.bindings.on_change(self._binding_changed)
        hub.works.on_change(self._work_changed)
        hub.placements.on_change(self._placement_changed)
        hub.resource_snapshots.on_change(self._snapshot_changed)
        hub.override_snapshots.on_change(self._override_changed)
        hub.clusters.on_change(self._cluster_changed)
        hub.left_behind.on_change(self._left_behind_changed)
        on_cluster_departure(hub, self._wake)
        hub.tenancy_changed.subscribe(self._tenancy_changed)
        manager.add_controller("work-generation", self._queue, self._reconcile, workers=48)

    def _tenancy_changed(self, placement: Key) -> None:
        for binding in self._hub.state.bindings_of[placement]:
            self._wake(binding)

    async def _reconcile(self, key: Key) -> float | None:
        hub = self._hub
        if (binding := hub.state.bindings.get(key)) is None or binding.meta.terminating:
            self._pacer.reset(key)
            if binding is not None:
                await self._finalize(binding)
            return None
        placement = hub.placements.get(binding.placement)
        if (
            not hub.state.is_member(binding.cluster)
            or not binding.placement.name
            or (placement and placement.meta.terminating and not binding.has_run)
        ):
            return None
        started = self._rollout_started(binding, placement)
        if binding.state == SCHEDULED or not (binding.state == BOUND or binding.has_run):
            return await self._report(binding, binding_status(binding, started, None, clock.now())) if started else None
        if binding.state == BOUND and started is None and binding.fresh("RolloutStarted") is None:
            return None  # An external driver has written the spec, and has yet to say that it is done.

        binding = await hub.bindings.add_finalizers(binding, names.WORK_FINALIZER)
        synced = await self._sync.sync(binding)
        again = await self._report(binding, binding_status(binding, started, synced, clock.now()))
        if synced.retry is not None:
            raise synced.retry
        return again

    def _rollout_started(self, binding: Binding, placement: Placement | None) -> Condition | None:
        """What the condition must become, or None to leave it as it is."""
        if binding.state == UNSCHEDULED:
            return None
        fresh = binding.fresh("RolloutStarted")
        if placement is not None and placement.pipeline:
            return _STARTED if binding.state == BOUND and not binding.has("RolloutStarted") else None
        if placement is None or placement.external:
            # The scheduler raised the generation without changing the release, so keep RolloutStarted=True.
            carried_over = binding.state == BOUND and fresh is None and self._sync.was_rolled_out(binding)
            return _STARTED._replace(message=CARRIED_OVER) if carried_over else None
        behind = self._hub.left_behind.get(binding.placement)
        hold = behind.get(binding.meta.name) if behind else None
        if hold is not None and hold.generation == binding.meta.generation:
            return Condition("RolloutStarted", FALSE, "RolloutNotStartedYet", f"Waiting its turn: {hold.why}")
        return _STARTED if binding.state == BOUND and (behind is not None or fresh is None) else None

    async def _report(self, binding: Binding, status: BindingStatus) -> float | None:
        key = binding.meta.key
        if status.differs_from(binding):
            only_held = status.conditions[1:] == binding.conditions[1:] and status.conditions[0].is_false
            # A claim of availability that has stopped being true is never left standing.
            can_wait = (status.in_progress and not binding.is_available) or (
                only_held and (status.problems, status.history) == (binding.problems, binding.history)
            )
            if can_wait and (wait := self._pacer.wait(key, _HOLD_SECONDS, _HOLD_SECONDS_UNDER_LOAD)):
                return wait
            await self._hub.bindings.write_status(binding, status.to_wire())
        self._pacer.reset(key)
        return None

    async def _finalize(self, binding: Binding) -> None:
        works = self._hub.works

        async def abandon(work: Work) -> None:
            finalizers = [each for each in work.meta.finalizers if each != names.WORK_FINALIZER]
            metadata = {"finalizers": finalizers, "annotations": {names.ABANDON: "true"}}
            await works.delete(await works.patch(work, {"metadata": metadata}))

        async def abandon_deleted(work: Work) -> None:
            # In two writes, because nobody is shown the one that takes off the last finalizer.
            marked = await works.patch(work, {"metadata": {"annotations": {names.ABANDON: "true"}}})
            await works.remove_finalizers(marked, names.WORK_FINALIZER)

        # A member that leaves keeps what it runs. Its Works go with its namespace.
        if self._hub.state.is_member(binding.cluster):
            if binding.awaits_decision:
                return
            if names.ABANDON in binding.meta.annotations:
                # These go first: they may still hold objects that were moving to the others.
                await for_each(self._sync.works_of(binding, terminating=True), abandon_deleted)
                await for_each(self._sync.works_of(binding), abandon)
            elif binding.removes_works:
                # One that was deleted by hand while the member was away is waiting for a decision too.
                every = self._sync.works_of(binding) + self._sync.works_of(binding, terminating=True)
                await for_each(every, lambda work: self._sync.remove(work, binding))
        if (current := self._hub.state.bindings.get(binding.meta.key)) and current.meta.uid == binding.meta.uid:
            await self._hub.bindings.remove_finalizers(current, names.WORK_FINALIZER)

    def _placement_of(self, key: Key) -> Key:
        binding = self._hub.state.bindings.get(key)
        return binding.placement if binding else key

    def _wake(self, *bindings: Binding) -> None:
        for binding in bindings:
            self._queue.add(binding.meta.key)

    def _binding_changed(self, old: Binding | None, new: Binding | None) -> None:
        if old is not None and (new is None or new.meta.generation != old.meta.generation):
            self._pacer.reset(old.meta.key)
        if new is not None:
            self._wake(new)
        elif old is not None:
            self._wake(*self._hub.state.bindings_at[old.placement, old.cluster])

    def _work_changed(self, old: Work | None, new: Work | None) -> None:
        for work in filter(None, (old, new)):
            self._wake(*self._hub.state.bindings_at[work.placement, work.cluster])

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if new is not None and (old is None or _bearing_on_works(old) != _bearing_on_works(new)):
            self._wake(*self._hub.state.bindings_of[new.meta.key])

    def _snapshot_changed(self, old: ResourceSnapshot | None, new: ResourceSnapshot | None) -> None:
        if new is not None and (old is None or old.meta.generation != new.meta.generation):
            name = names.resource_snapshot_name(new.placement.name, new.index or 0)
            self._wake(*(each for each in self._hub.state.bindings_of[new.placement] if each.release.snapshot == name))

    def _override_changed(self, _old: OverrideSnapshot | None, new: OverrideSnapshot | None) -> None:
        if new is not None:
            self._wake(*self._by_override[new.meta.key])

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        if old is not None and new is not None and old.meta.labels != new.meta.labels:
            self._wake(*(each for each in self._hub.state.bindings_on[new.meta.name] if each.release.has_overrides))

    def _left_behind_changed(
        self, placement: Key, old: Mapping[str, LeftBehind] | None, new: Mapping[str, LeftBehind]
    ) -> None:
        if old is None:
            self._wake(*self._hub.state.bindings_of[placement])
            return
        for name, _ in old.items() ^ new.items():
            self._queue.add(Key(placement.namespace, name))


def _bearing_on_works(placement: Placement) -> object:
    return placement.report_back, placement.external, placement.is_manual
