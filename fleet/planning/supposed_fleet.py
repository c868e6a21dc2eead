"""A FleetState that holds a plan's inputs, with the snapshots that the hub would make of them. Pure."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from fleet.api import kinds, names
from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.api.meta import Json, Key, Meta, ObjectId
from fleet.model.replicas.totals import Totals
from fleet.model.state import FleetState
from fleet.model.stores import Stores
from fleet.model.views.losses import RecentLosses
from fleet.model.views.override import OverrideSnapshot, namespace_id
from fleet.model.views.packed import Packed
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import PolicySnapshot, Revision
from fleet.planning.contents import Side
from fleet.planning.hub_copy import HubCopy
from fleet.planning.inputs import OVERRIDES, PLACEMENTS, is_among
from fleet.scheduler.view import FleetView


class SupposedFleet:
    def __init__(self, hub_copy: HubCopy, view: FleetView, first_indexes: Mapping[Key, int]) -> None:
        """`first_indexes` number each placement's present revision, so that it is not taken for an earlier one."""
        self.now, self.stores = hub_copy.time, Stores()
        self.state = FleetState(self.stores, lambda: hub_copy.time, scheduler_view=view)
        self._catalog, self._first_indexes = hub_copy.catalog, first_indexes
        self._inputs: dict[ObjectId, Json] = {}
        self.deleted_namespaces: Collection[str] = ()
        policies = (Meta.of(obj) for obj in hub_copy.bookkeeping if obj["kind"].endswith("PolicySnapshot"))
        self._policy_times = {each.key: each.created for each in policies}
        for outline in hub_copy.outlines:
            self.stores.put(outline)

    def take_up(self, side: Side, ignored: Collection[ObjectId] = ()) -> None:
        """Make the state show this side's objects, and leave those in `ignored` as they are."""
        for id_ in self._inputs.keys() - side.inputs.keys():
            self._delete(id_)
        for id_, obj in side.inputs.items():
            if obj is not self._inputs.get(id_) and id_ not in ignored:
                self.stores.put(obj)
                if is_among(id_, OVERRIDES):
                    self._snapshot_override(Key(id_.namespace, id_.name))
        self._inputs = side.inputs
        for key in side.placements:
            placement, contents = self.state.placements.get(key), side.contents(key)
            if placement and contents and not contents.selection.invalid:
                self._snapshot_resources(placement, contents.revision, contents.totals)
                self._report_namespaces(placement, side.namespaces_of(key))

    def record_verdict(self, key: Key, fulfilled: bool | None) -> bool:
        """As the scheduler does in the policy snapshot. Returns whether that is news."""
        policy, scheduled = self.state.placement(key).policy, self.state.scheduler_view.placements[key]
        verdict = () if fulfilled is None else (Condition("Scheduled", TRUE if fulfilled else FALSE, ""),)
        made = self._policy_times.get(Key(key.namespace, scheduled.snapshot), self.now)
        meta = replace(_meta(Key(key.namespace, scheduled.snapshot)), created=made)
        snapshot = PolicySnapshot(meta, key, 0, True, policy, scheduled.count, 0, 0, verdict, ())
        store = self.stores.store(kinds.family_of(key.namespace).policy_snapshot)
        if (earlier := self.state.latest_policy(key)) and earlier.meta.key != meta.key:
            store.remove(earlier.meta.key, earlier.meta.uid)
        if news := snapshot != earlier:
            store.put(snapshot)
        return news

    def remember(self, placement: Placement, losses: RecentLosses) -> None:
        annotations = {**placement.meta.annotations, names.RECENT_LOSSES: losses.to_annotation() or ""}
        remembering = replace(placement, meta=replace(placement.meta, annotations=annotations))
        self.stores.store(kinds.family_of(placement.meta.namespace).placement).put(remembering)

    def _delete(self, id_: ObjectId) -> None:
        store, key = self.stores.store(self._catalog.served[id_[:3]]), Key(id_.namespace, id_.name)
        if (stored := store.get(key)) and is_among(id_, PLACEMENTS):
            # Its finalizer keeps it until its copies have gone.
            store.put(replace(stored, meta=replace(stored.meta, deleted=self.now)))
        elif stored:
            store.remove(key, stored.meta.uid)

    def _snapshot_override(self, key: Key) -> None:
        if override := self.state.overrides.get(key):
            earlier = self.state.override_snapshots_of[key]
            if not earlier or earlier[-1].spec.digest != override.spec.digest:
                meta = _meta(Key(key.namespace, f"{key.name}-{len(earlier)}"))
                snapshot = OverrideSnapshot(meta, key, len(earlier), True, override.spec)
                self.stores.store(kinds.family_of(key.namespace).override_snapshot).put(snapshot)

    def _snapshot_resources(self, placement: Placement, revision: Revision, totals: Totals | None) -> None:
        key, latest = placement.meta.key, self.state.latest_revision(placement.meta.key)
        index = latest.index + (latest.digests != revision.digests) if latest else self._first_indexes.get(key, 0)
        notes = {names.SELECTORS_DIGEST: placement.selectors_digest, names.SNAPSHOT_COUNT: str(len(revision.snapshots))}
        if totals:
            notes[names.REPLICAS] = totals.to_annotation()
        for each in revision.snapshots:
            master = each.part is None
            name = names.resource_snapshot_name(key.name, index) if master else f"{key.name}-{index}-{each.part}"
            meta = _meta(Key(key.namespace, name), notes if master else None)
            snapshot = replace(each, meta=meta, index=index, latest=master)
            self.stores.store(kinds.family_of(key.namespace).resource_snapshot).put(snapshot)

    def _report_namespaces(self, placement: Placement, namespaces: list[str]) -> None:
        """A drain reads from the status which namespaces a placement brings."""
        status = Packed({"selectedResources": [namespace_id(name).to_wire() for name in namespaces]})
        self.stores.store(kinds.family_of(placement.meta.namespace).placement).put(replace(placement, status=status))


def _meta(key: Key, annotations: Json | None = None) -> Meta:
    return Meta.of({"metadata": {"namespace": key.namespace, "name": key.name, "annotations": annotations}})
