"""Copies the status of objects on a placement's only cluster to their originals on the hub."""

from fleet.api.meta import Json, Key, ObjectId
from fleet.hub.context import Hub
from fleet.hub.selection.watches import Watches
from fleet.model.views.placement import Placement
from fleet.model.views.work import Work
from fleet.runtime.controller import for_each
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class ReportBack:
    def __init__(self, hub: Hub, manager: Manager, watches: Watches) -> None:
        self._hub, self._watches = hub, watches
        self._queue = WorkQueue[Key]("report-back")
        hub.works.on_change(self._work_changed)
        hub.placements.on_change(self._placement_changed)
        manager.add_controller("report-back", self._queue, self._reconcile, workers=2)

    def _work_changed(self, _old: Work | None, new: Work | None) -> None:
        if new is not None and new.mirrored is not None:
            self._queue.add(new.meta.key)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if old and new and _reports_to_originals(new) and not _reports_to_originals(old):
            for binding in self._hub.state.bindings_of[new.meta.key]:
                for work in self._hub.state.works_of[binding.placement, binding.cluster]:
                    self._work_changed(None, work)

    async def _reconcile(self, key: Key) -> float | None:
        work = self._hub.works.get(key)
        if work is None or work.mirrored is None or work.envelope or not self._speaks_for_placement(work):
            return None
        if not self._watches.catalog.served:
            return 0.5
        # A member names the objects, so only those that the hub really sent it are believed.
        sent = {id_ for snapshot in self._hub.state.resource_snapshots_of[work.placement] for id_ in snapshot.ids}
        reports = [(ObjectId.from_wire(identifier), status) for identifier, status in work.mirrored.unpack()]
        own = [(id_, status) for id_, status in reports if work.placement.namespace in ("", id_.namespace)]
        await for_each([report for report in own if report[0] in sent], lambda report: self._copy(*report), at_once=2)
        return None

    def _speaks_for_placement(self, work: Work) -> bool:
        placement = self._hub.placements.get(work.placement)
        binding = self._hub.state.bindings.get(Key(work.placement.namespace, work.binding))
        applied = work.fresh("Applied")
        if placement is None or binding is None or applied is None or not applied.is_true:
            return False
        is_its_own = binding.is_selected and (binding.placement, binding.cluster) == (work.placement, work.cluster)
        return is_its_own and _reports_to_originals(placement)

    async def _copy(self, id_: ObjectId, status: Json) -> None:
        catalog, client = self._watches.catalog, self._hub.client
        resource = catalog.find(id_.group, id_.version, id_.kind)
        if resource is None or resource not in catalog.with_status:
            return
        original = await client.find(resource, Key(id_.namespace, id_.name))
        if original is not None and original.get("status") != status:
            await client.replace(resource, original | {"status": status}, subresource="status")


def _reports_to_originals(placement: Placement) -> bool:
    policy = placement.policy or {}
    one_cluster = policy.get("numberOfClusters") == 1 or len(policy.get("clusterNames") or ()) == 1
    return (
        one_cluster
        and not placement.aggregates
        and (placement.report_back or {}).get("destination") == "OriginalResource"
    )
