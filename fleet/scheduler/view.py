"""The one view of the fleet that every cycle reads, whatever its profile."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Generic, TypeVar

from fleet.api.meta import Key
from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.gang import Admission, Gang
from fleet.scheduler.group import Group
from fleet.scheduler.ledger import Balance, balance_of
from fleet.scheduler.policy import Placement
from fleet.scheduler.profile import Profile
from fleet.scheduler.reservation import DEFAULT_TTL, Reservation
from fleet.scheduler.tenant import Charges, Tenant

B = TypeVar("B", bound=Hashable)
V = TypeVar("V")


class _Buckets(Generic[B, V]):
    def __init__(self) -> None:
        self._buckets: dict[B, dict[Hashable, V]] = {}

    def set(self, bucket: B, name: Hashable, value: V | None) -> None:
        if value is not None:
            self._buckets.setdefault(bucket, {})[name] = value
        elif (items := self._buckets.get(bucket)) is not None:
            items.pop(name, None)
            if not items:
                del self._buckets[bucket]

    def get(self, bucket: B, name: Hashable) -> V | None:
        return self._buckets.get(bucket, {}).get(name)

    def __getitem__(self, bucket: B) -> Collection[V]:
        items = self._buckets.get(bucket)
        return items.values() if items else ()


class FleetView:
    """Indexed, so that a cycle costs by the clusters and not by the bindings of the fleet. Setting None removes."""

    def __init__(self, profiles: Mapping[str, Profile], reservation_ttl: float = DEFAULT_TTL) -> None:
        self.clusters: dict[str, Cluster] = {}
        self.placements: dict[Key, Placement] = {}
        self.reservations: dict[str, Reservation] = {}
        self.gangs: dict[str, Gang] = {}
        self.groups: dict[str, Group] = {}
        self.tenants: dict[str, Tenant] = {}
        self.namespace_labels: dict[str, Mapping[str, str]] = {}
        """Of all the hub's namespaces, or else empty."""
        self.charges = Charges()
        self.profiles = dict(profiles)
        self.reservation_ttl = reservation_ttl
        self._bindings = _Buckets[Key, Binding]()
        self._promises = _Buckets[Key, Binding]()
        self._charged = _Buckets[str, Binding]()
        self._reservations_on = _Buckets[str, Reservation]()
        self._reservations_for = _Buckets[tuple[str, str], Reservation]()
        self._gang_members = _Buckets[str, Placement]()
        self._group_members = _Buckets[str, Placement]()
        self._grouped = _Buckets[str, Binding]()
        self._displacing = _Buckets[Key, Reservation]()
        self._balances: dict[str, Balance] = {}

    def tenants_of(self, namespace: str) -> list[Tenant]:
        """More than one is a mistake."""
        if not (namespace and self.tenants):
            return []
        if (labels := self.namespace_labels.get(namespace)) is None:
            return [each for each in self.tenants.values() if namespace in each.reported_namespaces]
        return [each for each in self.tenants.values() if each.namespaces.matches(labels)]

    def namespaces_of(self, tenant: Tenant) -> set[str]:
        return {name for name, labels in self.namespace_labels.items() if tenant.namespaces.matches(labels)}

    def has_quota(self, namespace: str) -> bool:
        return any(each.quota for each in self.tenants_of(namespace))

    def priority_of(self, placement: Placement) -> int:
        return min([placement.policy.priority, *(x.max_priority for x in self.tenants_of(placement.key.namespace))])

    def bindings_of(self, placement: Key) -> Collection[Binding]:
        return self._bindings[placement]

    def binding(self, placement: Key, name: str) -> Binding | None:
        return self._bindings.get(placement, name)

    def charged_on(self, cluster: str) -> Collection[Binding]:
        """The bindings with requests or a claim, those that an admitted gang has been promised included."""
        return self._charged[cluster]

    def reservations_on(self, cluster: str) -> Collection[Reservation]:
        return self._reservations_on[cluster]

    def reservations_for(self, placement: Placement) -> Collection[Reservation]:
        return self._reservations_for[placement.key.namespace, placement.reservation_key]

    def displacing(self, placement: Key) -> Collection[Reservation]:
        """The reservations that wait for one of its bindings to go."""
        return self._displacing[placement]

    def victims_of(self, reservation: Reservation) -> list[Binding]:
        """Those that are still there."""
        named = reservation.preemption.victims if reservation.preemption else ()
        return [found for each in named if (found := self.binding(*each[:2])) and found.uid == each.uid]

    def is_displaced(self, gang: Gang) -> bool:
        return any(self._displacing[member.key] for member in self._gang_members[gang.name])

    def gang_members(self, gang: str) -> Collection[Placement]:
        return self._gang_members[gang]

    def is_deserted(self, gang: Gang) -> bool:
        """Whether all that it admitted are gone. Placements made again under their names need a new admission."""
        recorded = {admission.uid for admission in gang.record}
        return not any(
            member.uid in recorded or not all(binding.deleting for binding in self._bindings[member.key])
            for member in self._gang_members[gang.name]
        )

    def goes_singly(self, gang: Gang) -> bool:
        return gang.released and not self.is_deserted(gang) and not self.is_displaced(gang)

    def admission_of(self, placement: Placement) -> Admission | None:
        """Its line in its gang's record, while bindings follow from that and its policy is the one admitted."""
        gang, identity = self.gangs.get(placement.policy.gang), (placement.uid, placement.snapshot)
        return next((each for each in gang.pending if (each.uid, each.snapshot) == identity), None) if gang else None

    def promised_to(self, placement: Key) -> Collection[Binding]:
        return self._promises[placement]

    def group_members(self, group: str) -> Collection[Placement]:
        return self._group_members[group]

    def group_bindings(self, group: str) -> Iterator[Binding]:
        """The bindings, made or promised, of a group's members on clusters that are still in the fleet."""
        members = [member.key for member in self._group_members[group]]
        current = (each for key in members for index in (self._bindings, self._promises) for each in index[key])
        former = (each for each in self._grouped[group] if not self._group_members.get(group, each.placement))
        return (binding for binding in chain(current, former) if self.is_live(binding.cluster))

    def clusters_of(self, bindings: Iterable[Binding]) -> list[Cluster]:
        """One entry for each copy: two bindings of one placement on one cluster are the same copy."""
        return [self.clusters[name] for _, name in {(each.placement, each.cluster) for each in bindings}]

    def is_live(self, cluster: str) -> bool:
        found = self.clusters.get(cluster)
        return found is not None and not found.terminating

    def rank_of(self, contender: Placement | Reservation | Gang | None) -> tuple[int, float, Key]:
        """The place in the one queue. A gang goes with its foremost member, and a reservation has priority 0."""
        if isinstance(contender, Placement):
            return contender.rank
        if isinstance(contender, Reservation):
            return 0, contender.created, Key("", "")
        members = self._gang_members[contender.name] if contender else ()
        return min((member.rank for member in members), default=(0, 0.0, Key("", "")))

    def balance(self, cluster: str) -> Balance:
        if (balance := self._balances.get(cluster)) is None:
            balance = balance_of(self.clusters[cluster], self._charged[cluster], self._reservations_on[cluster])
            self._balances[cluster] = balance
        return balance

    def set_cluster(self, name: str, cluster: Cluster | None) -> None:
        self._balances.pop(name, None)
        _set(self.clusters, name, cluster)

    def set_placement(self, key: Key, placement: Placement | None) -> None:
        for each, value in ((self.placements.get(key), None), (placement, placement)):
            if each is not None:
                for group in each.policy.groups:
                    self._group_members.set(group, key, value)
                if each.policy.gang:
                    self._gang_members.set(each.policy.gang, key, value)
        _set(self.placements, key, placement)
        self._file_promises(key)

    def set_binding(self, placement: Key, name: str, binding: Binding | None) -> None:
        self._file(self._bindings, placement, name, binding)

    def set_reservation(self, name: str, reservation: Reservation | None) -> None:
        for each, value in ((self.reservations.get(name), None), (reservation, reservation)):
            if each is not None:
                self._reservations_on.set(each.cluster, name, value)
                self._reservations_for.set((each.owner_namespace, each.key), name, value)
                self._balances.pop(each.cluster, None)
                for victim in each.preemption.victims if each.preemption and each.awaits_victims else ():
                    self._displacing.set(victim.placement, name, value)
        _set(self.reservations, name, reservation)

    def set_gang(self, name: str, gang: Gang | None) -> None:
        old = self.gangs.get(name)
        _set(self.gangs, name, gang)
        for key in {admission.placement for each in (old, gang) if each for admission in each.pending}:
            self._file_promises(key)

    def set_group(self, name: str, group: Group | None) -> None:
        _set(self.groups, name, group)

    def set_tenant(self, name: str, tenant: Tenant | None) -> None:
        _set(self.tenants, name, tenant)

    def set_namespace(self, name: str, labels: Mapping[str, str] | None) -> None:
        _set(self.namespace_labels, name, labels)

    def set_profile(self, name: str, profile: Profile | None) -> None:
        _set(self.profiles, name, profile)

    def apply(self, changes: Iterable[Change]) -> None:
        for before, after in changes:
            if binding := after or before:
                self.set_binding(binding.placement, binding.name, after)

    @contextmanager
    def supposing(self, changes: Collection[Change]) -> Iterator[None]:
        """The view as it would be after these changes. Nothing else may change it meanwhile."""
        touched = [(each.placement, each.name) for before, after in changes if (each := after or before)]
        present = {place: self.binding(*place) for place in touched}
        self.apply(changes)
        try:
            yield
        finally:
            for place, binding in present.items():
                self.set_binding(*place, binding)

    def _file_promises(self, key: Key) -> None:
        for promise in list(self._promises[key]):
            self._file(self._promises, key, promise.name, None)
        if (placement := self.placements.get(key)) and (admission := self.admission_of(placement)):
            for promise in admission.promises():
                self._file(self._promises, key, promise.name, promise)

    def _file(self, index: _Buckets[Key, Binding], placement: Key, name: str, binding: Binding | None) -> None:
        for each, value in ((index.get(placement, name), None), (binding, binding)):
            if each is not None and (each.requests or each.claimed):
                self._charged.set(each.cluster, (placement, name), value)
                self._balances.pop(each.cluster, None)
            for group in each.groups if each else ():
                self._grouped.set(group, (placement, name), value)
        index.set(placement, name, binding)


def _set(items: dict[B, V], name: B, value: V | None) -> None:
    if value is None:
        items.pop(name, None)
    else:
        items[name] = value
