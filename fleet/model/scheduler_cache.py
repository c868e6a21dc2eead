"""Keeps the scheduler's pure view of the fleet in step with the caches, and with the writes that are under way."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from fleet.api import names
from fleet.api.meta import Key
from fleet.api.store import Handler, T, Whole
from fleet.model.health import Health, health_of
from fleet.model.objects import FleetObjects
from fleet.model.views import binding as binding_view
from fleet.model.views.snapshots import PolicySnapshot
from fleet.scheduler.binding import Binding
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.gang import Gang
from fleet.scheduler.group import Group
from fleet.scheduler.ledger import Balance
from fleet.scheduler.policy import Placement, Policy
from fleet.scheduler.profiles import BUILT_IN_PROFILES, compile_profile, installed_plugins
from fleet.scheduler.reservation import Reservation
from fleet.scheduler.tenant import Tenant
from fleet.scheduler.view import FleetView

Assumption = Callable[[Any], Any]
"""Turns the cached form of an object, or None, into what it will be once a write has landed."""


class Observer:
    """Told of each change after the view shows it."""

    @property
    def watches_room(self) -> bool:
        return False

    def cluster_changed(self, old: Cluster | None, new: Cluster | None) -> None: ...
    def placement_changed(self, old: Placement | None, new: Placement | None) -> None: ...
    def binding_changed(self, old: Binding | None, new: Binding | None) -> None: ...
    def reservation_changed(self, old: Reservation | None, new: Reservation | None) -> None: ...
    def gang_changed(self, old: Gang | None, new: Gang | None) -> None: ...
    def group_changed(self, name: str) -> None: ...
    def profile_changed(self, name: str) -> None: ...

    def room_changed(self, before: Balance, after: Balance) -> None:
        """Called only while `watches_room`, for balances are otherwise not worked out until they are needed."""


class SchedulerCache:
    def __init__(self, objects: FleetObjects, reservation_ttl: float, *, follows: bool = True) -> None:
        self._objects = objects
        self.view = FleetView(BUILT_IN_PROFILES, reservation_ttl)
        self._observers: list[Observer] = []
        self._assumed: dict[tuple[type, Key], list[Assumption]] = {}
        self._policies: dict[Key, tuple[str, Policy]] = {}
        if follows:
            self._follow(objects)

    def _follow(self, objects: FleetObjects) -> None:
        objects.clusters.on_change(_each(lambda each: self._sync_cluster(each.meta.key)))
        objects.placements.on_change(_each(lambda each: self._sync_placement(each.meta.key)))
        objects.policy_snapshots.on_change(_each(lambda each: self._sync_placement(each.placement)))
        objects.bindings.on_change(_each(lambda each: self._sync_binding(each.placement, each.meta.key)))
        objects.works.on_change(_each(lambda each: self._sync_charge(each.placement, each.binding)))
        objects.reservations.on_change(_each(lambda each: self._sync_reservation(each.meta.key)))
        objects.gangs.on_change(_each(lambda each: self._sync_gang(each.meta.key)))
        objects.groups.on_change(self._sync_group)
        objects.profiles.on_change(self._sync_profile)
        objects.tenants.on_change(self._sync_tenant)

    def subscribe(self, observer: Observer) -> None:
        if observer not in self._observers:
            self._observers.append(observer)

    def unsubscribe(self, observer: Observer) -> None:
        if observer in self._observers:
            self._observers.remove(observer)

    def is_assumed(self, kind: type, key: Key) -> bool:
        return (kind, key) in self._assumed

    @contextmanager
    def assuming(self, subject: Binding | Reservation | Gang, assumption: Assumption) -> Iterator[None]:
        """Show a write's effect while it is under way, so that nobody else is given the same room meanwhile."""
        key = subject.key if isinstance(subject, Binding) else Key("", subject.name)
        assumptions = self._assumed.setdefault((type(subject), key), [])
        assumptions.append(assumption)
        self._sync(subject, key)
        try:
            yield
        finally:
            assumptions.remove(assumption)
            if not assumptions:
                del self._assumed[type(subject), key]
            self._sync(subject, key)

    def _sync(self, subject: Binding | Reservation | Gang, key: Key) -> None:
        if isinstance(subject, Binding):
            self._sync_binding(subject.placement, key)
        elif isinstance(subject, Gang):
            self._sync_gang(key)
        else:
            self._sync_reservation(key)

    def _as_assumed(self, kind: type, key: Key, cached: Any) -> Any:
        for assumption in self._assumed.get((kind, key), ()):
            cached = assumption(cached)
        return cached

    def _change_room(self, clusters: Iterable[str], change: Callable[[], None]) -> None:
        watchers = [observer for observer in self._observers if observer.watches_room]
        before = [self.view.balance(name) for name in set(clusters) & self.view.clusters.keys()] if watchers else []
        change()
        for balance in before:
            if balance.cluster.name in self.view.clusters:
                for observer in watchers:
                    observer.room_changed(balance, self.view.balance(balance.cluster.name))

    def _sync_cluster(self, key: Key) -> None:
        cached = self._objects.clusters.get(key)
        old, new = self.view.clusters.get(key.name), cached.scheduling if cached else None
        self._change_room([key.name], lambda: self.view.set_cluster(key.name, new))
        for observer in self._observers:
            observer.cluster_changed(old, new)

    def _sync_placement(self, key: Key) -> None:
        old, new = self.view.placements.get(key), self._read_placement(key)
        if new is None:
            self._policies.pop(key, None)
        if new != old:
            promised = [each.cluster for each in self.view.promised_to(key)]
            self._change_room(promised, lambda: self.view.set_placement(key, new))
            for observer in self._observers:
                observer.placement_changed(old, new)

    def _read_placement(self, key: Key) -> Placement | None:
        cached = self._objects.placements.get(key)
        if cached is None or cached.meta.terminating or names.SCHEDULER_FINALIZER not in cached.meta.finalizers:
            return None
        # For a moment no snapshot is labelled latest, and the placement must not drop out of its gang meanwhile.
        snapshots = [each for each in self._objects.policy_snapshots_of[key] if each.index is not None]
        if (snapshot := max(snapshots, key=lambda each: (each.latest, each.index), default=None)) is None:
            return None
        meta, policy = cached.meta, self._policy_of(snapshot)
        count = snapshot.number_of_clusters
        if count is None:
            # A spoilt annotation must not read as zero, which would empty every cluster.
            count = (cached.policy or {}).get("numberOfClusters") or 0
        return Placement(key, meta.uid, meta.created, snapshot.meta.name, policy, count)

    def _policy_of(self, snapshot: PolicySnapshot) -> Policy:
        known = self._policies.get(snapshot.placement)
        if known is None or known[0] != snapshot.meta.uid:
            known = self._policies[snapshot.placement] = snapshot.meta.uid, Policy.from_wire(snapshot.policy)
        return known[1]

    def _sync_binding(self, placement: Key, key: Key) -> None:
        cached = self._objects.bindings.get(key)
        old = self.view.binding(placement, key.name)
        new = as_scheduled(cached, self._available_since(cached)) if cached and cached.placement == placement else None
        new = self._as_assumed(Binding, key, new)
        if new != old:
            charged = [each.cluster for each in (old, new) if each and (each.requests or each.claimed)]
            self._change_room(charged, lambda: self.view.set_binding(placement, key.name, new))
            for observer in self._observers:
                observer.binding_changed(old, new)

    def _sync_charge(self, placement: Key, binding: str) -> None:
        if (known := self.view.binding(placement, binding)) and known.requests:
            self._sync_binding(placement, known.key)

    def _available_since(self, cached: binding_view.Binding) -> float | None:
        """Whether the cluster is silent changes with time alone, so a cycle is told that apart from the view."""
        if not cached.requests:
            return 0.0 if health_of(cached, silent=False) is Health.SERVING else None
        if not cached.is_available:
            return None
        # The member stamps both its Works and its usage, so the two compare whatever the hub's clock says.
        works = self._objects.works_of[cached.placement, cached.cluster]
        conditions = [work.fresh("Available") or work.fresh("DiffReported") for work in works]
        times = [each.since for each in conditions if each and each.is_true]
        return max(times) if times and len(times) == len(works) else None

    def _sync_reservation(self, key: Key) -> None:
        cached, old = self._objects.reservations.get(key), self.view.reservations.get(key.name)
        new = self._as_assumed(
            Reservation, key, cached and Reservation.from_wire(cached.body, self.view.reservation_ttl)
        )
        self._change_room(
            [each.cluster for each in (old, new) if each], lambda: self.view.set_reservation(key.name, new)
        )
        for observer in self._observers:
            observer.reservation_changed(old, new)

    def _sync_gang(self, key: Key) -> None:
        cached, old = self._objects.gangs.get(key), self.view.gangs.get(key.name)
        new = self._as_assumed(Gang, key, cached and Gang.from_wire(cached.body))
        promised = [pick.cluster for gang in (old, new) if gang for each in gang.pending for pick in each.picks]
        self._change_room(promised, lambda: self.view.set_gang(key.name, new))
        for observer in self._observers:
            observer.gang_changed(old, new)

    def _sync_group(self, old: Whole | None, new: Whole | None) -> None:
        if name := _respecified(old, new):
            self.view.set_group(name, Group.from_wire(new.body) if new else None)
            for observer in self._observers:
                observer.group_changed(name)

    def _sync_tenant(self, old: Whole | None, new: Whole | None) -> None:
        if changed := new or old:
            self.view.set_tenant(changed.meta.name, Tenant.from_wire(new.body) if new else None)

    def _sync_profile(self, old: Whole | None, new: Whole | None) -> None:
        if name := _respecified(old, new):
            if name not in BUILT_IN_PROFILES:
                self.view.set_profile(name, compile_profile(new.body, installed_plugins()) if new else None)
            for observer in self._observers:
                observer.profile_changed(name)


def as_scheduled(cached: binding_view.Binding, available_since: float | None) -> Binding:
    return Binding.of(
        cached.meta,
        placement=cached.placement,
        cluster=cached.cluster,
        state=cached.state,
        snapshot=cached.policy_snapshot,
        score=cached.decision.score,
        requests=cached.requests,
        was_bound=cached.has_run,
        available_since=available_since,
    )


def _each(sync: Callable[[T], None]) -> Handler[T]:
    """A handler that syncs the object that changed. The old one is synced too if it was filed elsewhere."""

    def handle(old: T | None, new: T | None) -> None:
        if old is not None and (new is None or old.meta.labels != new.meta.labels):
            sync(old)
        if new is not None:
            sync(new)

    return handle


def _respecified(old: Whole | None, new: Whole | None) -> str | None:
    """The object's name, unless only its status or metadata changed."""
    changed = new or old
    return None if changed is None or (old and new and old.spec == new.spec) else changed.meta.name
