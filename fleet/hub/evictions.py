"""Deletes old evictions, and warns of disruption budgets that mean nothing. `fleet.hub.delivery` judges evictions."""

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.model.views.disruption_budget import DisruptionBudget
from fleet.model.views.eviction import Eviction, Receipt
from fleet.model.views.placement import Placement, requested_by
from fleet.runtime import clock
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_KEPT_SECONDS = 24 * 3600


class EvictionUpkeep:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub = hub
        self._to_expire = WorkQueue[Key]("eviction-expiry")
        self._to_check = WorkQueue[Key]("disruption-budget")
        hub.evictions.on_change(self._eviction_changed)
        hub.disruption_budgets.on_change(self._budget_changed)
        hub.placements.on_change(self._placement_changed)
        manager.add_controller("eviction-expiry", self._to_expire, self._expire, workers=1)
        manager.add_controller("disruption-budget", self._to_check, self._check_budget, workers=1)

    async def _expire(self, key: Key) -> float | None:
        evictions = self._hub.evictions
        eviction = evictions.get(key)
        if eviction is None or eviction.judged_at is None or eviction.meta.terminating:
            return None
        left = eviction.judged_at + _KEPT_SECONDS - clock.now()
        if left <= 0 and not eviction.declared:
            await evictions.delete(eviction)
            return None
        if Receipt.on(eviction.meta) is None:  # It was judged by KubeFleet, or has lost its annotations.
            receipt = Receipt(key.name, eviction.meta.uid, eviction.executed, eviction.message, "")
            await evictions.patch(eviction, receipt.to_patch())
        return None if eviction.declared else left

    async def _check_budget(self, key: Key) -> None:
        budget, placement = self._hub.disruption_budgets.get(key), self._hub.placements.get(key)
        if budget and placement and (fault := budget.fault(requested_by(placement.policy))):
            message = f"{fault}; it blocks evictions until it has a whole number as minAvailable"
            self._hub.events.warning(kinds.DISRUPTION_BUDGET, budget.meta, "InvalidBudget", message)

    def _eviction_changed(self, _old: Eviction | None, new: Eviction | None) -> None:
        if new is not None and new.judged_at is not None:
            self._to_expire.add(new.meta.key)

    def _budget_changed(self, _old: DisruptionBudget | None, new: DisruptionBudget | None) -> None:
        if new is not None:
            self._to_check.add(new.meta.key)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if new and (old is None or old.policy != new.policy) and self._hub.disruption_budgets.get(new.meta.key):
            self._to_check.add(new.meta.key)
