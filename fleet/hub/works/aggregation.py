"""Writes the sums of the members' counts into the status of workloads on the hub."""

from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.hub.context import Hub
from fleet.hub.selection.watches import Watches
from fleet.hub.triggers import on_contact_change, on_parts_change
from fleet.model.replicas.summing import is_aggregated, is_summed, summed_status
from fleet.model.selection.inventory import Entry
from fleet.model.status.workloads import Reports
from fleet.model.views.placement import Placement
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_GATHER_SECONDS = 0.25


class Aggregation:
    def __init__(self, hub: Hub, manager: Manager, watches: Watches) -> None:
        self._hub, self._watches = hub, watches
        self._queue = WorkQueue[Key]("aggregation")
        self._summed: dict[Key, set[ObjectId]] = {}
        """By placement, the objects whose status is ours."""
        on_parts_change(hub, self._wake)
        on_contact_change(hub, self._wake)
        hub.works.on_change(lambda old, new: self._wake(work.placement) if (work := new or old) else None)
        hub.placements.on_change(self._placement_changed)
        watches.generation_changed.subscribe(self._generation_changed)
        manager.add_controller("aggregation", self._queue, self._reconcile, workers=4)

    def _wake(self, key: Key) -> None:
        if key in self._summed or ((placement := self._hub.placements.get(key)) and placement.aggregates):
            self._queue.add_after(key, _GATHER_SECONDS)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if old and new and old.rollout != new.rollout:
            self._wake(new.meta.key)

    def _generation_changed(self, entry: Entry) -> None:
        for key in [key for key, ids in self._summed.items() if entry.id in ids]:
            self._wake(key)

    async def _reconcile(self, key: Key) -> float | None:
        if not self._watches.catalog.served:
            return 0.5
        placement, wanted = self._hub.placements.get(key), set[ObjectId]()
        if placement and placement.aggregates and not placement.meta.terminating:
            reports, scalable = Reports(self._hub.state, placement, clock.now()), self._watches.scale_paths
            wanted = {each for each in reports.digests if is_summed(each) or each[:3] in scalable}
            self._summed.setdefault(key, set()).update(wanted)
            await for_each(wanted, lambda each: self._sum(each, reports), at_once=2)
        await for_each(self._summed.get(key, set()) - wanted, self._give_back, at_once=2)
        self._summed[key] = wanted
        if not wanted:
            del self._summed[key]
        return None

    async def _sum(self, id_: ObjectId, reports: Reports) -> None:
        resource, original = await self._read(id_)
        entry = self._watches.inventory.get(resource, Key(id_.namespace, id_.name)) if resource else None
        if resource is None or original is None:
            return
        digest = entry.digest if entry and entry.meta.generation == original["metadata"].get("generation") else ""
        if (status := summed_status(original, *reports.on(id_, digest), clock.now())) != original.get("status"):
            await self._hub.client.replace(resource, original | {"status": status}, subresource="status")

    async def _give_back(self, id_: ObjectId) -> None:
        resource, original = await self._read(id_)
        if resource and original and is_aggregated(original):
            await self._hub.client.replace(resource, original | {"status": {}}, subresource="status")

    async def _read(self, id_: ObjectId) -> tuple[Resource | None, Json | None]:
        catalog = self._watches.catalog
        if (resource := catalog.find(*id_[:3])) is None or resource not in catalog.with_status:
            return None, None
        return resource, await self._hub.client.find(resource, Key(id_.namespace, id_.name))
