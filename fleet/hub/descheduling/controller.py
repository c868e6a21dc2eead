"""The descheduler's control loop. While there is no policy it observes nothing and runs no round."""

import math

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.api.store import Whole
from fleet.descheduling.contact import Contact
from fleet.descheduling.journal import Journal
from fleet.descheduling.policy import Policy
from fleet.hub.context import Hub
from fleet.hub.descheduling.announcements import FROZEN, ROUNDS
from fleet.hub.descheduling.rounds import Rounds, mark_on
from fleet.hub.descheduling.wakeups import Wakeups
from fleet.model.views.placement import Placement
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_ROUND = "round"
# Changes come in bursts, and each round may write a status.
_PACE_SECONDS = 0.1


class Descheduler:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub, self._view = hub, hub.state.scheduler_view
        self._policies = hub.descheduling_policies
        self._queue = WorkQueue[str]("descheduler")
        self._journal = Journal()
        self._wakeups = Wakeups(self._view, lambda name: (x.placement for x in hub.state.bindings_on[name]), self._wake)
        self._rounds = Rounds(hub, self._wakeups, self._journal)
        self._woken = False
        manager.add_task(self._start)
        manager.add_controller("descheduler", self._queue, self._reconcile, workers=1)

    async def _start(self) -> None:
        for cached in self._policies.values():
            self._journal.restore(cached.meta.name, cached.status)
            self._policy_changed(None, cached)
        marked = [(each, mark) for each in self._hub.state.bindings.values() if (mark := mark_on(each))]
        # The last process may have ended between a mark and the status that counts it.
        for mark in [mark for _, mark in marked if not self._journal.knows_start(mark.policy, mark.started)]:
            self._journal.count_start(mark.policy, mark.started)
        if unfinished := {*self._journal.open, *(binding.placement for binding, _ in marked)}:
            self._observe()
            self._wakeups.touch(unfinished)
        self._policies.on_change(self._policy_changed)
        self._hub.placements.on_change(self._placement_changed)

    def _wake(self) -> None:
        if not self._woken:
            self._woken = True
            self._queue.add_after(_ROUND, _PACE_SECONDS)

    def _observe(self) -> None:
        self._wakeups.inspector.forget_labels()
        self._hub.state.scheduler_cache.subscribe(self._wakeups)

    def _policy_changed(self, old: Whole | None, new: Whole | None) -> None:
        if new is not None:
            self._journal.changed.add(new.meta.name)
            self._wake()
            if old is not None and old.spec == new.spec:
                return
            self._rounds.policies[new.meta.name] = Policy.from_wire(new.body)
        elif old is not None:
            del self._rounds.policies[old.meta.name]
            self._journal.forget(old.meta.name)
        self._observe()
        self._wakeups.touch(self._view.placements)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if self._rounds.policies and old and new and (old.meta.labels, old.division) != (new.meta.labels, new.division):
            self._wakeups.touch([new.meta.key])

    async def _reconcile(self, _: str) -> None:
        self._woken = False
        with ROUNDS.time():
            await self._rounds.run()
        if self._rounds.is_idle and not self._woken:
            self._rest()
            return
        FROZEN.set(bool(self._rounds.contact.brake))
        # First, so that a status that cannot be written delays no failover.
        if (due := self._rounds.next_due) < math.inf:
            self._queue.add_after(_ROUND, due - clock.now())
        changed, self._journal.changed = self._journal.changed, set()
        await for_each(changed, self._report)

    def _rest(self) -> None:
        self._hub.state.scheduler_cache.unsubscribe(self._wakeups)
        self._rounds.contact = Contact()
        FROZEN.set(0)

    async def _report(self, name: str) -> None:
        cached, policy = self._policies.get(Key("", name)), self._rounds.policies.get(name)
        if cached is None or policy is None:
            self._journal.forget(name)
            return
        brake = self._rounds.contact.brake
        status = self._journal.status(policy, brake, cached.status, cached.meta.generation, clock.now())
        if status == cached.status:
            return
        try:
            await self._policies.write_status(cached, status)
        except Exception:
            self._journal.changed.add(name)
            raise
        if brake:
            self._hub.events.warning(kinds.DESCHEDULING_POLICY, cached.meta, "Frozen", brake)
