"""Runs a placement's cycle and writes what it decided: bindings first, then the policy snapshot's status."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import structlog
from prometheus_client import Histogram

from fleet.api import names
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.descheduling.prospects import missing_clusters
from fleet.hub.context import Hub
from fleet.hub.scheduling.preemptions import RECHECK_SECONDS, preempt
from fleet.hub.scheduling.queue import Kind, SchedulingQueue
from fleet.model.views import binding as binding_view
from fleet.model.views.snapshots import PolicySnapshot
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.errors import Conflict, Forbidden, Invalid
from fleet.scheduler.amounts import larger
from fleet.scheduler.binding import UNSCHEDULED, Binding, Change
from fleet.scheduler.booking import has_unrecorded_claim, keeps_its_place
from fleet.scheduler.cycle import schedule
from fleet.scheduler.gang import Gang
from fleet.scheduler.outcome import Outcome
from fleet.scheduler.policy import Placement
from fleet.scheduler.reservation import retained_reservation
from fleet.scheduler.status import SnapshotStatus, next_status

log = structlog.get_logger()

_CLAIM_SECONDS = 0.1
_CYCLES = Histogram(
    "fleet_scheduling_cycle_seconds", "Length of a scheduling cycle, without its writes.", buckets=(0.001, 0.01, 0.1, 1)
)


class PlacementScheduler:
    def __init__(self, hub: Hub, queue: SchedulingQueue) -> None:
        self._hub, self._view, self._queue = hub, hub.state.scheduler_view, queue
        self._preempting = False

    async def reconcile(self, key: Key) -> float | None:
        if any(has_unrecorded_claim(each, self._view) for each in self._view.bindings_of(key)):
            return _CLAIM_SECONDS
        leaving = [each for each in self._view.bindings_of(key) if each.held]
        if unretained := list(filter(self._owes_reservation, leaving)):
            await for_each(unretained, self._retain)
            self._queue.wake(Kind.PLACEMENT, key)
            return None
        # A successor's name derives from its predecessor, so the cycle runs while that is still there.
        try:
            return await self._cycle(key)
        finally:
            await for_each(leaving, self._let_go)

    def _owes_reservation(self, binding: Binding) -> bool:
        owner = self._hub.placements.get(binding.placement)
        if not keeps_its_place(binding, self._view, owner.meta.uid if owner and not owner.meta.terminating else None):
            return False
        origin = binding.placement, binding.uid
        return all(each.retained_from != origin for each in self._view.reservations_on(binding.cluster))

    async def _retain(self, binding: Binding) -> None:
        if binding.retention is not None:
            await self._hub.reservations.create(retained_reservation(binding, binding.retention))

    async def _let_go(self, binding: Binding) -> None:
        if (cached := self._hub.state.bindings.get(binding.key)) and cached.meta.uid == binding.uid:
            await self._hub.bindings.remove_finalizers(cached, names.SCHEDULER_BINDING_FINALIZER)

    async def _cycle(self, key: Key) -> float | None:
        queue, placement, snapshot = self._queue, self._view.placements.get(key), self._hub.state.latest_policy(key)
        if placement is None:
            queue.file(key, None)
            queue.informed.discard(key)
            return None
        # Bindings follow from a gang's record only once it is stored. Both cases end in a wake-up.
        if snapshot is None or self._hub.state.scheduler_cache.is_assumed(Gang, Key("", placement.policy.gang)):
            return None
        if self._view.tenants and key.namespace and key.namespace not in self._view.namespace_labels:
            return _CLAIM_SECONDS  # The watch of namespaces is behind, so its tenant is not known.
        outcome = self._decide(placement)
        is_short = placement.policy.preempts and missing_clusters(placement, self._view) > 0
        if is_short and await self._preempt(placement, outcome):
            return 0
        informed = key in queue.informed
        queue.informed.discard(key)
        try:
            await self._write_bindings(placement, outcome)
            await self._write_status(snapshot, outcome, routine=not informed)
        except Exception:
            if informed:
                queue.informed.add(key)
            raise
        # Only a cycle that changes nothing goes on to preempt.
        return outcome.retry_after or (None if not is_short else 0.1 if outcome.changes else RECHECK_SECONDS)

    async def _preempt(self, placement: Placement, outcome: Outcome) -> bool:
        """One at a time, or two placements would count on the same victim."""
        if self._preempting:
            return False
        self._preempting = True
        try:
            has_acted = await preempt(self._hub, placement, outcome)
        finally:
            self._preempting = False
        if has_acted:
            self._queue.informed.add(placement.key)
        return has_acted

    def _decide(self, placement: Placement) -> Outcome:
        key, now = placement.key, clock.now()
        moving = any((each.marked or each.replaces) and not each.released for each in self._view.bindings_of(key))
        with _CYCLES.time():
            outcome = schedule(
                placement, self._view, now, silent=self._hub.state.liveness.silent(now) if moving else ()
            )
        self._queue.file(key, placement if outcome.open else None, moving=moving)
        if outcome.error is not None:
            log.warning("A scheduler plugin failed", placement=str(key), error=str(outcome.error))
            self._warn(key, "SchedulerPluginFailed", str(outcome.error))
        return outcome

    async def _write_bindings(self, placement: Placement, outcome: Outcome) -> None:
        """Nothing is taken away until everything that replaces it has been written."""
        gains = [each for each in outcome.changes if each.after and each.after.state != UNSCHEDULED]
        losses = [each for each in outcome.changes if not each.after or each.after.state == UNSCHEDULED]
        contends = placement.policy.extended or self._view.has_quota(placement.key.namespace)
        self._queue.writing.add(placement.key)
        try:
            with ExitStack() as assumptions:
                for _, after in gains if contends else ():
                    if after is not None:
                        assumptions.enter_context(
                            self._hub.state.scheduler_cache.assuming(after, partial(_as_charged, after))
                        )
                await for_each(gains, self._write)
            await for_each(losses, self._write)
        except Exception as error:
            outcome.abandon()
            if isinstance(error, Invalid | Forbidden):
                self._warn(placement.key, "BindingRefused", str(error))
            raise
        finally:
            self._queue.writing.discard(placement.key)

    async def _write(self, change: Change) -> None:
        before, after = change
        bindings = self._hub.bindings
        if before is None:
            if after is not None:
                await bindings.create(after)
            return
        cached = self._hub.state.bindings.get(before.key)
        if cached is None or not _is_as_decided(cached, before):
            raise Conflict(409, f"The binding {before.key} changed after it was scheduled.")
        await (bindings.withdraw(cached) if after is None else bindings.reschedule(cached, before, after))

    async def _write_status(self, snapshot: PolicySnapshot, outcome: Outcome, *, routine: bool) -> None:
        status = next_status(
            outcome,
            SnapshotStatus(snapshot.observed_placement_generation, snapshot.conditions, snapshot.decisions),
            generation=snapshot.meta.generation,
            placement_generation=snapshot.placement_generation,
            now=clock.now(),
            routine=routine,
        )
        if status is not None:
            await self._hub.policy_snapshots.write_status(snapshot, status.to_wire())

    def _warn(self, key: Key, reason: str, message: str) -> None:
        if placement := self._hub.placements.get(key):
            self._hub.events.warning(family_of(key.namespace).placement, placement.meta, reason, message)


def _is_as_decided(cached: binding_view.Binding, seen: Binding) -> bool:
    """A new status or revision since the decision does not void it. The write itself is guarded by version."""
    found = (
        cached.meta.uid,
        cached.state,
        cached.policy_snapshot,
        cached.meta.terminating,
        cached.is_marked,
    )
    return found == (seen.uid, seen.state, seen.snapshot, False, seen.marked)


def _as_charged(written: Binding, cached: Binding | None) -> Binding:
    """What a binding takes counts from the decision on, and what it gives up only once that is stored."""
    if cached is None:
        return written
    if (cached.snapshot, cached.requests, cached.state) == (written.snapshot, written.requests, written.state):
        return cached
    state = written.state if cached.state == UNSCHEDULED else cached.state
    requests = larger(cached.requests, written.requests)
    return replace(cached, state=state, requests=requests, claimed=written.claimed, available_since=None)
