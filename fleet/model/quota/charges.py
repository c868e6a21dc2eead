"""Adds up a tenant's use from its bindings and reservations. Nothing is stored, so a new leader counts the same."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from weakref import WeakKeyDictionary

import orjson

from fleet.api.members import NODE_COUNT
from fleet.api.meta import Key
from fleet.model.objects import FleetObjects
from fleet.model.overrides.matching import stored_overrides
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.overrides.releases import Releases, resolve
from fleet.model.quota.footprint import Bill, Pods, pods_in
from fleet.model.replicas.totals import Totals
from fleet.model.views.binding import Release
from fleet.model.views.snapshots import Revision
from fleet.model.works.render import CannotRender, Destination, render
from fleet.scheduler.amounts import NOTHING, UNIT, Amounts, beyond
from fleet.scheduler.binding import BOUND, UNSCHEDULED, Binding
from fleet.scheduler.reservation import AVAILABLE
from fleet.scheduler.tenant import Charges, Tenant
from fleet.scheduler.view import FleetView


class FleetCharges(Charges):
    def __init__(self, objects: FleetObjects, releases: Releases, view: FleetView) -> None:
        self._objects, self._releases, self._view = objects, releases, view
        self._pods: WeakKeyDictionary[Revision, dict[object, list[Pods]]] = WeakKeyDictionary()

    def used_by(self, tenant: Tenant, *, without: Key | None = None, only_running: bool = False) -> Amounts:
        view, used = self._view, Counter[str]()
        if not view.namespace_labels:
            return tenant.reported_use
        namespaces = view.namespaces_of(tenant)
        for key in (each for each in view.placements if each.namespace in namespaces and each != without):
            staying = self.bill(key, self.charged(key, only_running=only_running)).total()
            used.update(Counter(staying) | Counter(self._of_dropped(key)))
        for each in view.reservations.values():
            is_held = each.owner_namespace in namespaces and each.phase == AVAILABLE
            if is_held and all(binding.claimed != each.uid for binding in view.charged_on(each.cluster)):
                used.update(each.requests)
        return used

    def of_bindings(self, placement: Key, names: Collection[str]) -> Amounts:
        return self.bill(placement, [x for x in self._view.bindings_of(placement) if x.name in names]).total()

    def of_departed(self, placement: Key) -> Amounts:
        return beyond(self._of_dropped(placement), self.bill(placement, self.charged(placement)).total())

    def _of_dropped(self, placement: Key) -> Amounts:
        """Copies whose removal is held still run. Each counts as one with the copy that takes over from it."""
        dropped = [x for x in self._view.bindings_of(placement) if x.state == UNSCHEDULED and x.previous_state == BOUND]
        return self.bill(placement, [each for each in dropped if not each.deleting]).total() if dropped else NOTHING

    def of_new_copy(self, placement: Key, cluster: str) -> Amounts | None:
        stored = self._objects.placements.get(placement)
        # A staged run makes the first revision of a placement that is rolled out by hand, and it needs clusters first.
        if stored and not stored.is_manual and self._releases.latest(placement) is None:
            return None
        return self._of_copy(placement, cluster, None)

    def of_stand_ins(self, placement: Key, cluster: str) -> Iterator[Amounts]:
        stored = self._objects.placements.get(placement)
        if stored and not stored.is_manual:
            replaced = [each.name for each in self._view.bindings_of(placement) if each.marked and not each.released]
            for release in self.stand_ins(placement, cluster, replaced):
                yield self._of_copy(placement, cluster, release)

    def stand_ins(self, placement: Key, cluster: str, replaced: Iterable[str]) -> Iterator[Release]:
        """What a new copy may start on if the latest does not fit: what last succeeded, or what it takes over from."""
        if (stored := self._objects.placements.get(placement)) is None:
            return
        if (safe := stored.rollout.safe) and (proven := resolve(self._objects, placement, safe.edition)):
            yield proven.release(cluster)
        for copy in filter(None, (self._objects.bindings.get(Key(placement.namespace, name)) for name in replaced)):
            if not stored.rollout.rejected and (revision := self._objects.revision(placement, copy.release.snapshot)):
                running = self._releases.of(placement, revision)
                # Otherwise the overrides have changed since, and the new copy would be the first to get them.
                if not running.waiting_for and copy.release.satisfies(running.release(copy.cluster)):
                    yield running.release(cluster)

    def _of_copy(self, placement: Key, cluster: str, release: Release | None) -> Amounts:
        bill, known = self.bill(placement, ()), self._view.placements.get(placement)
        bill.add(self.pods(placement, cluster, release), (), known.policy.requests if known else {})
        return bill.total()

    def charged(self, placement: Key, *, only_running: bool = False) -> list[Binding]:
        """A copy and its replacement count as one."""
        staying = [
            x for x in self._view.bindings_of(placement) if not x.released and (x.state == BOUND or not only_running)
        ]
        replaced = {each.replaces for each in staying}
        return [each for each in staying if not (each.marked and each.name in replaced)]

    def bill(self, placement: Key, bindings: Collection[Binding]) -> Bill:
        stored = self._objects.placements.get(placement)
        bill = Bill(Totals.on(self._objects.newest_master(placement)) if stored and stored.division else None)
        for each in bindings:
            copy = self._objects.bindings.get(each.key)
            release = copy.release if copy and copy.has_run else self._release_replaced_by(each)
            bill.add(self.pods(placement, each.cluster, release), copy.shares if copy else (), each.requests)
        return bill

    def _release_replaced_by(self, binding: Binding) -> Release | None:
        """Until it is bound, a replacement counts like the copy that it takes over from. Delivery judges any more."""
        old = self._objects.bindings.get(Key(binding.placement.namespace, binding.replaces))
        return old.release if old and old.has_run else None

    def pods(self, placement: Key, cluster: str, release: Release | None) -> list[Pods]:
        """By default of the latest release."""
        if release is None and (desired := self._releases.latest(placement)):
            release = desired.release(cluster)
        if release is None or (revision := self._objects.revision(placement, release.snapshot)) is None:
            return []
        member, known = self._view.clusters.get(cluster), self._pods.setdefault(revision, {})
        nodes = max(1, ((member and member.value(NODE_COUNT)) or 0) // UNIT)
        if (alike := (release, nodes)) not in known:
            overrides = stored_overrides(release, self._objects.override_snapshots.get)
            try:
                works = render(revision, Destination(cluster, member.labels if member else {}, overrides))
            except (CannotRender, OverrideFailed):
                return []
            known[alike] = pods_in([each for work in works for each in orjson.loads(work.manifests)], nodes)
        return known[alike]
