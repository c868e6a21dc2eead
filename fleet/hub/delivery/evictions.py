"""Judges a placement's evictions and carries them out, so that a restart repeats none."""

from fleet.api import kinds
from fleet.api.conditions import stamped, write_conditions
from fleet.api.meta import Key
from fleet.api.selectors import is_label_value
from fleet.delivery.strategies.eviction import Verdict, judge
from fleet.hub.context import Hub
from fleet.hub.delivery.writer import DeliveryWriter
from fleet.model.views.eviction import Eviction, Receipt
from fleet.runtime import clock
from fleet.runtime.controller import for_each


class Evictions:
    def __init__(self, hub: Hub, writer: DeliveryWriter) -> None:
        self._hub, self._writer = hub, writer
        self._pending = hub.evictions.index(lambda each: [Key("", each.placement)] if each.judged_at is None else [])

    async def settle(self, placement: Key) -> None:
        """The oldest first, each in the light of those before it."""
        hub = self._hub
        pending = sorted(self._pending[placement], key=lambda each: (each.meta.created, each.meta.resource_version))
        # A budget or a placement that was applied just before the eviction may not have reached the cache.
        if pending and placement.name and is_label_value(placement.name):
            await hub.disruption_budgets.refresh(placement)
            if hub.placements.get(placement) is None:
                await hub.placements.of(placement).refresh(placement)
        await for_each(pending, self._settle, at_once=1)

    async def _settle(self, eviction: Eviction) -> None:
        verdict = self._recorded(eviction)
        if verdict is None:
            eviction, verdict = await self._carry_out(eviction)
        conditions = stamped(verdict.conditions, (), eviction.meta.generation, clock.now())
        await self._hub.evictions.write_status(eviction, {"conditions": write_conditions(conditions)})
        if verdict.advice:
            self._hub.events.warning(kinds.EVICTION, eviction.meta, "NotEvicted", verdict.advice)

    def _recorded(self, eviction: Eviction) -> Verdict | None:
        """The verdict of an earlier hub process, unless that stopped short of deleting the binding."""
        if (receipt := Receipt.on(eviction.meta)) is None:
            return None
        if receipt.uid != eviction.meta.uid:
            advice = "This is a restored copy of an eviction that was judged before; create a new one to evict again"
            return Verdict(receipt.executed, receipt.message, advice)
        bindings = self._hub.state.bindings_of[Key("", eviction.placement)]
        undone = any(each.meta.uid == receipt.binding and not each.meta.terminating for each in bindings)
        return None if undone else Verdict(receipt.executed, receipt.message)

    async def _carry_out(self, eviction: Eviction) -> tuple[Eviction, Verdict]:
        """Judge, note the verdict, and judge again: the delete follows only if nothing changed during the write."""
        hub = self._hub
        # Without a taint that was added just before the eviction, the scheduler would put the copy straight back.
        if (cluster := hub.state.cluster(eviction.cluster)) is not None:
            await hub.clusters.refresh(cluster.meta.key)
        while True:
            state = hub.read_placement(Key("", eviction.placement))
            verdict, meta = judge(state, eviction.cluster), eviction.meta
            binding = verdict.removal and hub.state.bindings.get(Key("", verdict.removal.copy.name))
            receipt = Receipt(meta.name, meta.uid, *verdict[:2], binding.meta.uid if binding else "")
            if receipt == Receipt.on(meta):
                break
            eviction = await hub.evictions.patch(eviction, receipt.to_patch())
        await self._writer.carry_out(state, [verdict.removal] if verdict.removal else [])
        return eviction, verdict
