"""Publishes placements' clusters: as a ClusterDecision for Argo CD, and as PlacementDecisions where that CRD is."""

from fleet.api import kinds, names
from fleet.api.kinds import family_of
from fleet.api.meta import Json, Key, without_empty
from fleet.api.store import Whole
from fleet.hub.context import Hub
from fleet.hub.selection.watches import Watches
from fleet.hub.triggers import on_cluster_departure, on_parts_change
from fleet.model.decisions import clusters_to_publish, sliced
from fleet.model.views.placement import Placement
from fleet.runtime.errors import Forbidden, NotFound
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_DECISION_KEY, _INDEX, _PLACEMENT_KEY = (
    f"multicluster.x-k8s.io/{each}" for each in ("decision-key", "decision-index", "placement-key")
)
_GATHER_SECONDS, _RETRY_SECONDS = 0.1, 5.0


class Decisions:
    def __init__(self, hub: Hub, manager: Manager, watches: Watches) -> None:
        self._hub, self._watches = hub, watches
        self._queue = WorkQueue[Key]("decisions")
        self._decisions = hub.cluster_decisions
        self._of = self._decisions.index(lambda each: [_placement_of(each)])
        self._sliced: dict[Key, list[str]] = {}
        """By decision, what its slices are known to say."""
        self._decisions.on_change(lambda old, new: self._wake(_placement_of(each)) if (each := new or old) else None)
        hub.placements.on_change(lambda old, new: self._wake(each.meta.key) if (each := new or old) else None)
        on_parts_change(hub, self._wake)
        on_cluster_departure(hub, lambda binding: self._wake(binding.placement))
        watches.kinds_changed.subscribe(self._kinds_changed)
        manager.add_controller("decisions", self._queue, self._reconcile, workers=2)

    def _wake(self, key: Key) -> None:
        placement = self._hub.placements.get(key)
        if key.name and (self._of[key] or (placement and names.PUBLISH_DECISION in placement.meta.annotations)):
            self._queue.add_after(key, _GATHER_SECONDS)

    def _kinds_changed(self, _: object) -> None:
        self._sliced.clear()
        for decision in self._decisions.values():
            self._wake(_placement_of(decision))

    async def _reconcile(self, key: Key) -> float | None:
        placement = self._hub.placements.get(key)
        if placement is None and (self._hub.state.bindings_of[key] or self._hub.installation.missing_crd):
            return None  # It may have gone by accident.
        namespace = placement.meta.annotations.get(names.PUBLISH_DECISION, "").strip() if placement else ""
        if placement and namespace and not placement.meta.terminating:
            if key.namespace not in ("", namespace):
                return self._warn(placement, f"A ResourcePlacement can publish only in {key.namespace}", None)
            try:
                if not await self._publish(placement, Key(namespace, key.name)):
                    return self._warn(
                        placement, f"The ClusterDecision {namespace}/{key.name} is another's", _RETRY_SECONDS
                    )
            except (NotFound, Forbidden) as error:
                return self._warn(placement, f"Cannot publish in {namespace}: {error}", _RETRY_SECONDS)
        for decision in [each for each in self._of[key] if each.meta.namespace != namespace]:
            await self._slice(decision.meta.key, key, None)
            await self._decisions.delete(decision, any_version=True)
        return None

    async def _publish(self, placement: Placement, key: Key) -> bool:
        stored, owner = self._decisions.get(key), placement.meta.key
        if stored is not None and _placement_of(stored) != owner:
            return False
        published = [each["clusterName"] for each in stored.status.get("decisions") or ()] if stored else []
        if (clusters := clusters_to_publish(self._hub.state, placement, published)) is None:
            return True
        status = {"decisions": [{"clusterName": each} for each in clusters]}
        if stored is None:
            await self._decisions.create(
                kinds.CLUSTER_DECISION.new(key, metadata={"labels": _labels(owner)}, status=status)
            )
        elif stored.status != status:
            await self._decisions.patch(stored, {"status": status})
        await self._slice(key, owner, clusters)
        return True

    async def _slice(self, key: Key, owner: Key, clusters: list[str] | None) -> None:
        """With None, deletes the slices."""
        client, kind = self._hub.client, kinds.PLACEMENT_DECISION
        if kind not in self._watches.catalog.watchable or (clusters is not None and self._sliced.get(key) == clusters):
            return
        self._sliced.pop(key, None)
        selector = {"labelSelector": f"{_DECISION_KEY}={key.name},{names.PARENT_PLACEMENT}={owner.name}"}
        found = (
            (each["metadata"]["labels"].get(_INDEX, ""), each)
            for each in await client.list_all(kind, key.namespace, selector)
        )
        stored = {int(index): each for index, each in found if index.isdecimal()}
        before = {
            index: [x["clusterProfileRef"]["name"] for x in each.get("decisions") or ()]
            for index, each in stored.items()
        }
        wanted = {} if clusters is None else sliced(clusters, before)
        for index, members in wanted.items():
            if index not in stored:
                labels = _labels(owner) | {_DECISION_KEY: key.name, _INDEX: str(index), _PLACEMENT_KEY: owner.name}
                new = kind.new(Key(key.namespace, f"{key.name}-{index}"), metadata={"labels": labels})
                await client.create(kind, new | _slice_of(members))
            elif members != before[index]:
                await client.replace(kind, stored[index] | _slice_of(members))
        for index in stored.keys() - wanted.keys():
            await client.delete(kind, Key.of(stored[index]))
        if clusters is not None:
            self._sliced[key] = clusters

    def _warn(self, placement: Placement, message: str, retry: float | None) -> float | None:
        self._hub.events.warning(
            family_of(placement.meta.namespace).placement, placement.meta, "DecisionNotPublished", message
        )
        return retry


def _slice_of(clusters: list[str]) -> Json:
    references = ({"name": each, "namespace": names.FLEET_NAMESPACE} for each in clusters)
    return {"schedulerName": "fleet", "decisions": [{"clusterProfileRef": x, "reason": "Selected"} for x in references]}


def _labels(placement: Key) -> Json:
    return without_empty({names.PARENT_PLACEMENT: placement.name, names.PARENT_NAMESPACE: placement.namespace})


def _placement_of(decision: Whole) -> Key:
    return Key(
        decision.meta.labels.get(names.PARENT_NAMESPACE, ""), decision.meta.labels.get(names.PARENT_PLACEMENT, "")
    )
