"""Reports the Works that no binding answers for."""

from fleet.api.kinds import WORK
from fleet.api.meta import Key
from fleet.api.names import REMOVAL_DECIDED
from fleet.hub.context import Hub
from fleet.model.views.binding import Binding
from fleet.model.views.work import Work
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class OrphanedWorks:
    """They are left by a binding that was edited or deleted by force. What they run may be wanted, so they stay."""

    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub = hub
        self._queue = WorkQueue[Key]("orphaned-work")
        hub.works.on_change(self._work_changed)
        hub.state.bindings.on_change(self._binding_changed)
        manager.add_controller("orphaned-work", self._queue, self._reconcile, workers=1)

    def _work_changed(self, old: Work | None, new: Work | None) -> None:
        if old is None and new is not None and self._is_orphan(new):
            self._queue.add(new.meta.key)

    def _binding_changed(self, old: Binding | None, new: Binding | None) -> None:
        if old is not None and (new is None or (old.placement, old.cluster) != (new.placement, new.cluster)):
            for work in self._hub.state.works_of[old.placement, old.cluster]:
                self._queue.add(work.meta.key)

    async def _reconcile(self, key: Key) -> None:
        if (work := self._hub.works.get(key)) and self._is_orphan(work) and self._hub.state.is_member(work.cluster):
            fix = f"To remove its objects, annotate this Work with {REMOVAL_DECIDED}={work.meta.uid} and delete it"
            message = f"{work.placement} has no binding for {work.cluster}. {fix}"
            self._hub.events.warning(WORK, work.meta, "BindingMissing", message)

    def _is_orphan(self, work: Work) -> bool:
        if not work.binding or work.meta.terminating:
            return False
        owner = self._hub.state.bindings.get(Key(work.placement.namespace, work.binding))
        if owner and (owner.placement, owner.cluster) == (work.placement, work.cluster):
            return False
        return all(each.cluster != work.cluster for each in self._hub.state.bindings_of[work.placement])
