"""The cached objects of a fleet, with their indexes."""

from collections.abc import Callable, Iterable
from typing import Generic, Protocol

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.kinds import PLACEMENT_GROUP, Family, family_of
from fleet.api.meta import Json, Key, Resource
from fleet.api.store import Cache, Handler, Index, Store, T, V, Whole
from fleet.model.views.binding import Binding, Release
from fleet.model.views.cluster import InternalMemberCluster, MemberCluster
from fleet.model.views.disruption_budget import DisruptionBudget
from fleet.model.views.eviction import Eviction
from fleet.model.views.override import Override, OverrideSnapshot
from fleet.model.views.placement import Placement
from fleet.model.views.run import Approval, Run
from fleet.model.views.snapshots import PolicySnapshot, ResourceSnapshot, Revision
from fleet.model.views.window import Window
from fleet.model.views.work import Work
from fleet.scheduler.annotations import PREEMPTED


class Supplier(Protocol):
    """Fills the caches: informers in the hub, and plain stores anywhere else."""

    def open(self, resource: Resource, view: Callable[[Json], T]) -> Store[T]: ...


def is_heeded(resource: Resource, key: Key) -> bool:
    """A member may write any placement kind in its own namespace, and a binding there could name another cluster."""
    in_a_members_namespace = names.cluster_of_namespace(key.namespace) is not None
    return resource.group != PLACEMENT_GROUP or resource == kinds.WORK or not in_a_members_namespace


class BothFamilies(Generic[T]):
    """One cache over a cluster-scoped kind and its namespaced twin. The namespace of a key picks between them."""

    def __init__(self, supplier: Supplier, kind: Callable[[Family], Resource], view: Callable[[Json], T]) -> None:
        self._stores = [supplier.open(kind(family), view) for family in kinds.FAMILIES]

    def get(self, key: Key) -> T | None:
        return self._stores[bool(key.namespace)].get(key)

    def values(self) -> list[T]:
        return [obj for store in self._stores for obj in store.values()]

    def index(self, values_of: Callable[[T], Iterable[V]]) -> Index[V, T]:
        index = Index(values_of)
        for store in self._stores:
            store.feed(index)
        return index

    def on_change(self, handler: Handler[T]) -> None:
        for store in self._stores:
            store.on_change(handler)


class FleetObjects:
    def __init__(self, supplier: Supplier) -> None:
        def one(resource: Resource, view: Callable[[Json], T]) -> Cache[T]:
            return supplier.open(resource, view)

        def both(kind: Callable[[Family], Resource], view: Callable[[Json], T]) -> Cache[T]:
            return BothFamilies(supplier, kind, view)

        self.clusters = one(kinds.MEMBER_CLUSTER, MemberCluster.of)
        self.internal_clusters = one(kinds.INTERNAL_MEMBER_CLUSTER, InternalMemberCluster.of)
        self.works = one(kinds.WORK, Work.of)
        self.placements = both(lambda f: f.placement, Placement.of)
        self.policy_snapshots = both(lambda f: f.policy_snapshot, PolicySnapshot.of)
        self.resource_snapshots = both(lambda f: f.resource_snapshot, ResourceSnapshot.of)
        self.bindings = both(lambda f: f.binding, Binding.of)
        self.overrides = both(lambda f: f.override, Override.of)
        self.override_snapshots = both(lambda f: f.override_snapshot, OverrideSnapshot.of)
        self.runs = both(lambda f: f.run, Run.of)
        self.strategies = both(lambda f: f.strategy, Whole.of)
        self.approvals = both(lambda f: f.approval, Approval.of)
        self.evictions = one(kinds.EVICTION, Eviction.of)
        self.disruption_budgets = one(kinds.DISRUPTION_BUDGET, DisruptionBudget.of)
        self.descheduling_policies = one(kinds.DESCHEDULING_POLICY, Whole.of)
        self.windows = one(kinds.MAINTENANCE_WINDOW, Window.of)
        self.profiles = one(kinds.SCHEDULER_PROFILE, Whole.of)
        self.reservations = one(kinds.CAPACITY_RESERVATION, Whole.of)
        self.gangs = one(kinds.GANG, Whole.of)
        self.tenants = one(kinds.TENANT, Whole.of)
        self.groups = one(kinds.GROUP, Whole.of)

        self.dependents_of = self.placements.index(lambda each: set(each.depends_on))
        self.policy_snapshots_of = self.policy_snapshots.index(lambda each: [each.placement])
        self.resource_snapshots_of = self.resource_snapshots.index(lambda each: [each.placement])
        self.override_snapshots_of = self.override_snapshots.index(lambda each: [each.override])
        self.bindings_of = self.bindings.index(lambda each: [each.placement])
        self.bindings_on = self.bindings.index(lambda each: [each.cluster])
        self.bindings_at = self.bindings.index(lambda each: [(each.placement, each.cluster)])
        self.divided_on = self.bindings.index(lambda each: [each.cluster] if each.shares else [])
        self.preempted_for = self.bindings.index(lambda x: filter(None, [x.meta.annotations.get(PREEMPTED)]))
        self.works_on = self.works.index(lambda each: [each.cluster])
        self.works_of = self.works.index(lambda each: [(each.placement, each.cluster)] if each.binding else [])
        self.deleted_works_of = self.works.index(lambda x: [x.placement] if x.binding and x.meta.terminating else [])
        self.runs_of = self.runs.index(lambda each: [each.placement])
        self.unfinished_runs_of = self.runs.index(lambda each: [] if each.ending else [each.placement])

        self._revisions: dict[Key, dict[str, Revision | None]] = {}
        self.resource_snapshots.on_change(self._forget_revisions)

    def placement(self, key: Key) -> Placement:
        """For a placement that a user has named."""
        if (placement := self.placements.get(key)) is None:
            hint = "" if key.namespace else ", and give -n for a ResourcePlacement"
            kind = family_of(key.namespace).placement.kind
            raise FleetError(f"There is no {kind} {key}; see `fleetctl get placements -A`{hint}.")
        return placement

    def cluster(self, name: str) -> MemberCluster | None:
        return self.clusters.get(Key("", name))

    def is_member(self, name: str) -> bool:
        """False for a cluster that is leaving or has left."""
        cluster = self.cluster(name)
        return cluster is not None and not cluster.meta.terminating

    def latest_policy(self, placement: Key) -> PolicySnapshot | None:
        """None unless exactly one is labelled latest, and it says how many clusters it asks for."""
        latest = [each for each in self.policy_snapshots_of[placement] if each.latest and each.index is not None]
        return latest[0] if len(latest) == 1 and not latest[0].lacks_count else None

    def revision(self, placement: Key, master_name: str) -> Revision | None:
        """None if it is gone, incomplete or edited."""
        master = self.resource_snapshots.get(Key(placement.namespace, master_name))
        if master is None or master.placement != placement:
            return None
        known = self._revisions.setdefault(placement, {})
        if master_name not in known:
            known[master_name] = Revision.assemble(master, self.resource_snapshots_of[placement])
        return known[master_name]

    def masters(self, placement: Key) -> list[ResourceSnapshot]:
        """The first snapshot of each revision."""
        return [each for each in self.resource_snapshots_of[placement] if each.part is None and each.index is not None]

    def newest_master(self, placement: Key) -> ResourceSnapshot | None:
        return max(self.masters(placement), key=lambda each: each.index or 0, default=None)

    def latest_revision(self, placement: Key) -> Revision | None:
        master = self.newest_master(placement)
        return self.revision(placement, master.meta.name) if master and master.latest else None

    def being_emptied(self, placement: Key) -> set[str]:
        """The members that have yet to remove objects of the placement, whether or not their bindings are gone."""
        return {work.cluster for work in self.deleted_works_of[placement] if self.is_member(work.cluster)}

    def releases_in_use(self, placement: Key) -> set[Release]:
        """Those that a cluster has, or that a staged run has yet to roll out."""
        plans = filter(None, (run.progress for run in self.unfinished_runs_of[placement]))
        planned = {cluster.release for each in plans for cluster in each.clusters()}
        return planned | {binding.release for binding in self.bindings_of[placement]}

    def _forget_revisions(self, old: ResourceSnapshot | None, new: ResourceSnapshot | None) -> None:
        for snapshot in filter(None, (old, new)):
            self._revisions.pop(snapshot.placement, None)
