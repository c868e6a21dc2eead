"""Lets go of deleted Works that no agent ever picked up."""

from fleet.api import names
from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.model.views.work import Work
from fleet.runtime import clock
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_PATIENCE_SECONDS = 30


class UnclaimedWorks:
    """The hub presets the agent's finalizer, so the hub must clear it where no agent comes."""

    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._works = hub.works
        self._queue = WorkQueue[Key]("unclaimed-work")
        hub.works.on_change(self._work_changed)
        manager.add_controller("unclaimed-work", self._queue, self._reconcile, workers=4)

    def _work_changed(self, _old: Work | None, new: Work | None) -> None:
        if new is not None and _is_unclaimed(new):
            self._queue.add(new.meta.key)

    async def _reconcile(self, key: Key) -> float | None:
        if (work := self._works.get(key)) is None or not _is_unclaimed(work):
            return None
        if (wait := (work.meta.deleted or 0) + _PATIENCE_SECONDS - clock.now()) > 0:
            return wait
        await self._works.remove_finalizers(work, names.WORK_FINALIZER)
        return None


def _is_unclaimed(work: Work) -> bool:
    return work.meta.terminating and not work.reported and names.WORK_SET in work.meta.annotations
