"""The eviction controller."""

import time

from fleet.api import kinds
from fleet.api.conditions import stamped, write_conditions
from fleet.api.meta import Key
from fleet.api.selectors import is_label_value
from fleet.hub.eviction.budget import Census, DisruptionBudget, wanted_by
from fleet.hub.eviction.verdict import Verdict, judge
from fleet.hub.eviction.view import Eviction, Receipt
from fleet.hub.state import Hub
from fleet.hub.views.binding import Binding
from fleet.hub.views.placement import Placement
from fleet.runtime.controller import for_each
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue
from fleet.scheduler.annotations import RETAIN

KEPT_SECONDS = 24 * 3600


class EvictionController:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub = hub
        self.evictions = manager.add_informer(Informer(hub.client, kinds.EVICTION, Eviction.of))
        self.budgets = manager.add_informer(Informer(hub.client, kinds.DISRUPTION_BUDGET, DisruptionBudget.of))
        hub.mirror.removable = self.removable
        self._pending = self.evictions.index(lambda each: [Key("", each.placement)] if each.judged_at is None else [])
        # Keyed by placement, so that evictions which share a budget are judged one after the other.
        self._to_judge = WorkQueue[Key]("eviction")
        self._to_expire = WorkQueue[Key]("eviction-expiry")
        self._to_check = WorkQueue[Key]("disruption-budget")
        self.evictions.on_change(self._eviction_changed)
        self.budgets.on_change(self._budget_changed)
        hub.placements.on_change(self._placement_changed)
        manager.add_controller("eviction", self._to_judge, self._judge_all, workers=8)
        manager.add_controller("eviction-expiry", self._to_expire, self._expire, workers=1)
        manager.add_controller("disruption-budget", self._to_check, self._check_budget, workers=1)

    def removable(self, key: Key) -> int | None:
        """How many available copies the placement's budget lets go now. None without a budget."""
        cached, placement = self.budgets.get(key), self._hub.placements.get(key)
        if cached is None or placement is None:
            return None
        return cached.budget.removable(Census.of(placement.policy, self._hub.bindings_of[key], self._unreachable(key)))

    def _unreachable(self, key: Key) -> set[str]:
        """For a placement with failover, what a silent cluster last reported says nothing about now."""
        return self._hub.mirror.silence.silent(time.time()) if self._hub.mirror.fails_over(key) else set()

    async def _judge_all(self, placement: Key) -> None:
        pending = sorted(self._pending[placement], key=lambda each: (each.meta.created, each.meta.resource_version))
        # A budget or a placement that was applied just before the eviction may not have reached the cache.
        if pending and placement.name and is_label_value(placement.name):
            await self.budgets.refresh(placement)
            if self._hub.placements.get(placement) is None:
                await self._hub.placements.of(placement).refresh(placement)
        await for_each(pending, self._settle, at_once=1)

    async def _settle(self, eviction: Eviction) -> None:
        verdict = self._recorded(eviction)
        if verdict is None:
            eviction, verdict = await self._carry_out(eviction)
        conditions = stamped(verdict.conditions, (), eviction.meta.generation, time.time())
        await self.evictions.write_status(eviction, {"conditions": write_conditions(conditions)})
        if verdict.advice:
            self._hub.events.warning(kinds.EVICTION, eviction.meta, "NotEvicted", verdict.advice)

    def _recorded(self, eviction: Eviction) -> Verdict | None:
        """The verdict of an earlier hub process, unless that stopped short of deleting the binding."""
        if (receipt := Receipt.on(eviction.meta)) is None:
            return None
        if receipt.uid != eviction.meta.uid:
            advice = "This is a restored copy of an eviction that was judged before; create a new one to evict again"
            return Verdict(receipt.executed, receipt.message, advice)
        bindings = self._hub.bindings_of[Key("", eviction.placement)]
        undone = any(each.meta.uid == receipt.binding and not each.meta.terminating for each in bindings)
        return None if undone else Verdict(receipt.executed, receipt.message)

    async def _carry_out(self, eviction: Eviction) -> tuple[Eviction, Verdict]:
        """Judge, note the verdict, and judge again: the delete follows only if nothing changed during the write."""
        # Without a taint that was added just before the eviction, the scheduler would put the copy straight back.
        if (cluster := self._hub.clusters.get(Key("", eviction.cluster))) is not None:
            await self._hub.clusters.refresh(cluster.meta.key)
        while True:
            verdict = self._judge(eviction)
            meta, binding = eviction.meta, verdict.delete
            receipt = Receipt(meta.name, meta.uid, *verdict[:2], binding.meta.uid if binding else "")
            if receipt == Receipt.on(meta):
                break
            eviction = await self.evictions.patch(eviction, receipt.to_patch())
        if binding is not None:
            await self._delete(binding)
        return eviction, verdict

    def _judge(self, eviction: Eviction) -> Verdict:
        hub, key = self._hub, Key("", eviction.placement)
        cached = self.budgets.get(key)
        return judge(
            eviction.cluster,
            hub.placements.get(key),
            hub.bindings_of[key],
            cached.budget if cached else None,
            time.time(),
            works=hub.works_of[key, eviction.cluster],
            unreachable=self._unreachable(key) - {eviction.cluster},
        )

    async def _delete(self, binding: Binding) -> None:
        # The scheduler keeps a place for a binding that was scaled away, but the cluster is meant to become empty.
        if RETAIN in binding.meta.annotations and not binding.is_selected:
            binding = await self._hub.bindings.patch(binding, {"metadata": {"annotations": {RETAIN: None}}})
        await self._hub.bindings.delete(binding)

    async def _expire(self, key: Key) -> float | None:
        eviction = self.evictions.get(key)
        if eviction is None or eviction.judged_at is None or eviction.meta.terminating:
            return None
        left = eviction.judged_at + KEPT_SECONDS - time.time()
        if left <= 0 and not eviction.declared:
            await self.evictions.delete(eviction)
            return None
        if Receipt.on(eviction.meta) is None:  # It was judged by KubeFleet, or has lost its annotations.
            receipt = Receipt(key.name, eviction.meta.uid, eviction.executed, eviction.message, "")
            await self.evictions.patch(eviction, receipt.to_patch())
        return None if eviction.declared else left

    async def _check_budget(self, key: Key) -> None:
        cached, placement = self.budgets.get(key), self._hub.placements.get(key)
        if cached and placement and (fault := cached.budget.fault(wanted_by(placement.policy))):
            message = f"{fault}; it blocks evictions until it has a whole number as minAvailable"
            self._hub.events.warning(kinds.DISRUPTION_BUDGET, cached.meta, "InvalidBudget", message)

    def _eviction_changed(self, _old: Eviction | None, new: Eviction | None) -> None:
        if new is not None and new.judged_at is None:
            self._to_judge.add(Key("", new.placement))
        elif new is not None:
            self._to_expire.add(new.meta.key)

    def _budget_changed(self, old: DisruptionBudget | None, new: DisruptionBudget | None) -> None:
        if changed := new or old:
            self._to_check.add(changed.meta.key)
            self._hub.mirror.reconsider(changed.meta.key)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if new is not None and (old is None or old.policy != new.policy) and self.budgets.get(new.meta.key):
            self._to_check.add(new.meta.key)
