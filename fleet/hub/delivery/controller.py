"""The delivery controller. With one queue key for each placement, no two changes can spend the same budget."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from weakref import WeakValueDictionary

from fleet.api.meta import Key
from fleet.api.names import RECENT_LOSSES
from fleet.delivery.decide import Plan, summarize
from fleet.delivery.intents import Action, Cause, Hold, Intent
from fleet.delivery.rules import scheduler_consent
from fleet.delivery.standing import brake_memory, plan_delivery
from fleet.delivery.state import PlacementState
from fleet.hub.context import Hub, LeftBehind
from fleet.hub.delivery.evictions import Evictions
from fleet.hub.delivery.records import keep_record, keep_runs
from fleet.hub.delivery.runs import Runs
from fleet.hub.delivery.wakeups import wake_on_changes
from fleet.hub.delivery.writer import DeliveryWriter
from fleet.hub.informers import Informers
from fleet.model.views.binding import BOUND
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class DeliveryController:
    def __init__(self, hub: Hub, manager: Manager, informers: Informers) -> None:
        self._hub, self._writer = hub, DeliveryWriter(hub, informers)
        self._queue = WorkQueue[Key]("delivery")
        self._evictions, self._runs = Evictions(hub, self._writer), Runs(hub, self._writer, self._queue.add)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        wake_on_changes(hub, self._queue.add)
        manager.add_controller("delivery", self._queue, self._reconcile, workers=32)

    async def _reconcile(self, key: Key) -> None:
        """The placements that share a quota take turns, so each sees what the last has written."""
        tenant = next((x.name for x in self._hub.state.scheduler_view.tenants_of(key.namespace) if x.quota), None)
        async with self._turns.setdefault(tenant, asyncio.Lock()) if tenant else nullcontext():
            await self._take_turn(key)

    async def _take_turn(self, key: Key) -> None:
        """Each part decides on what the one before it has written. One that fails does not stop the others."""
        held: list[tuple[Intent, Hold]] = []

        has_record = False

        async def standing() -> None:
            nonlocal has_record
            state, look_again_at = await keep_record(self._hub, key)
            has_record = True
            self._look_again(key, look_again_at)
            await self._deliver(state, held)

        async def runs() -> None:
            # A record that could not be stored may be about to end one of them.
            if has_record:
                await for_each(self._runs.of(key), advance, at_once=1)

        async def advance(run: Key) -> None:
            self._look_again(key, await self._runs.advance(run, held))

        parts: list[Callable[[], Awaitable[None]]] = [
            lambda: self._evictions.settle(key),
            standing,
            runs,
            lambda: keep_runs(self._hub, key),
        ]
        try:
            await for_each(parts, lambda part: part(), at_once=1)
        finally:
            self._report(key, Plan(held=held))

    async def _deliver(self, state: PlacementState, held: list[tuple[Intent, Hold]]) -> None:
        hub, key = self._hub, state.key
        while state.placement and (memory := brake_memory(state)) != state.placement.recent_losses:
            await hub.placements.patch(
                state.placement, {"metadata": {"annotations": {RECENT_LOSSES: memory.to_annotation()}}}
            )
            state = hub.read_placement(key)
        plan = plan_delivery(state)
        held += plan.held
        if state.placement is not None and not state.is_external and not state.deleted:
            self._tell_work_generation(state, plan)
        if state.draining and any(intent.cause is Cause.DRAIN for intent, _ in plan.held):
            clusters = filter(None, map(hub.state.cluster, state.draining))
            self._look_again(key, min(each.drain_until for each in clusters))
        await self._writer.carry_out(state, plan.granted)

    def _tell_work_generation(self, state: PlacementState, plan: Plan) -> None:
        """It writes `RolloutStarted` along with the rest of a binding's status, which saves a write."""
        hub, key = self._hub, state.key
        bindings = {each.meta.name: each for each in hub.state.bindings_of[key]}
        behind = {
            intent.copy.name: LeftBehind(bindings[intent.copy.name].meta.generation, hold.message)
            for intent, hold in plan.held
            if intent.action in (Action.BIND, Action.UPDATE)
        }
        decided = state.desired is not None and state.fulfilled is not None
        previous = hub.left_behind.get(key)
        # A binding stays behind until the write that moves it has landed, or its status would flicker in between.
        moving = {intent.copy.name for intent in plan.granted}
        for name, earlier in (previous or {}).items():
            if (binding := bindings.get(name)) is None or binding.meta.generation != earlier.generation:
                continue
            if not decided or name in moving or binding.state != BOUND:
                behind.setdefault(name, earlier)
        if decided or previous is not None or behind:
            hub.left_behind.set(key, behind)

    def _report(self, key: Key, plan: Plan) -> None:
        if self._hub.state.placements.get(key) is not None:
            self._hub.holds.set(key, summarize(plan.held))
        # A binding that has lost its room is for the scheduler to withdraw and place again.
        if any(hold.reason == scheduler_consent.REASON and not intent.copy.has_run for intent, hold in plan.held):
            self._hub.reschedule.send(key)
        self._look_again(key, plan.look_again_at)

    def _look_again(self, key: Key, at: float | None) -> None:
        if at is not None:
            self._queue.add_after(key, at - clock.now())
