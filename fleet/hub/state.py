"""The caches that the hub's controllers share."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from fleet.api import kinds
from fleet.api.meta import Key, ObjectId
from fleet.hub.families import BothFamilies
from fleet.hub.mirror import Mirror
from fleet.hub.settings import Settings
from fleet.hub.verdicts import Verdicts
from fleet.hub.views.binding import Binding, Release
from fleet.hub.views.cluster import MemberCluster
from fleet.hub.views.override import Override, OverrideSnapshot
from fleet.hub.views.placement import Placement
from fleet.hub.views.snapshots import PolicySnapshot, ResourceSnapshot, Revision
from fleet.hub.views.work import Work
from fleet.runtime.client import Client
from fleet.runtime.events import Events
from fleet.runtime.informer import Bare, Informer
from fleet.runtime.manager import Manager


class Snapshotted(NamedTuple):
    """The placement controller has brought the snapshots up to this generation, or says why it cannot."""

    generation: int
    invalid: str = ""
    """The selectors are at fault, and nothing else of the placement moves."""
    pending: tuple[str, str] | None = None
    """Reason and message, while the latest revision is behind the hub's objects."""
    selectors_changed: bool = False
    """The latest revision may be of other selectors, and so be meant for none of the clusters that are chosen now."""
    unmatched: tuple[str, ...] = ()
    """The selectors that find nothing."""
    selected: tuple[ObjectId, ...] = ()
    """The ids of the live selection, for a placement whose revisions are made by staged runs."""
    unreleased: bool = False
    """Whether that selection differs from the latest revision."""


class Hold(NamedTuple):
    """Why the rollout leaves a binding, at this generation, behind."""

    generation: int
    why: str


class Rolled(NamedTuple):
    """The outcome of a rolling update's latest evaluation."""

    held: Mapping[str, Hold]
    """By binding name."""


class Hub:
    def __init__(self, client: Client, manager: Manager, settings: Settings) -> None:
        self.client = client
        self.settings = settings
        self.events = Events(client, "fleet-hub")
        manager.add_task(self.events.run)

        self.clusters = manager.add_informer(Informer(client, kinds.MEMBER_CLUSTER, MemberCluster.of))
        self.namespaces = manager.add_informer(Informer(client, kinds.NAMESPACE, Bare.of, metadata_only=True))
        self.works = manager.add_informer(Informer(client, kinds.WORK, Work.of, limit_floods=True))
        self.placements = BothFamilies(client, manager, lambda f: f.placement, Placement.of)
        self.policy_snapshots = BothFamilies(client, manager, lambda f: f.policy_snapshot, PolicySnapshot.of)
        self.resource_snapshots = BothFamilies(client, manager, lambda f: f.resource_snapshot, ResourceSnapshot.of)
        self.bindings = BothFamilies(client, manager, lambda f: f.binding, Binding.of)
        self.overrides = BothFamilies(client, manager, lambda f: f.override, Override.of)
        self.override_snapshots = BothFamilies(client, manager, lambda f: f.override_snapshot, OverrideSnapshot.of)

        self.policy_snapshots_of = self.policy_snapshots.index(lambda each: [each.placement])
        self.resource_snapshots_of = self.resource_snapshots.index(lambda each: [each.placement])
        self.override_snapshots_of = self.override_snapshots.index(lambda each: [each.override])
        self.bindings_of = self.bindings.index(lambda each: [each.placement])
        self.bindings_on = self.bindings.index(lambda each: [each.cluster])
        self.works_on = self.works.index(lambda each: [each.cluster])
        self.works_of = self.works.index(lambda each: [(each.placement, each.cluster)] if each.binding else [])

        self.snapshotted = Verdicts[Snapshotted]()
        self.rolled = Verdicts[Rolled]()
        self.planned_releases: list[Callable[[Key], Iterable[Release]]] = []
        """Each gives the releases that a driver has yet to roll out for a placement. Their snapshots are kept."""

        self._revisions: dict[Key, dict[str, Revision | None]] = {}
        self.resource_snapshots.on_change(self._forget_revisions)
        self.placements.on_change(self._forget_verdicts)
        self.mirror = Mirror(self, manager)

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

    def releases_in_use(self, placement: Key) -> set[Release]:
        bound = {binding.release for binding in self.bindings_of[placement]}
        return bound.union(*(planned(placement) for planned in self.planned_releases))

    def _forget_revisions(self, old: ResourceSnapshot | None, new: ResourceSnapshot | None) -> None:
        for snapshot in filter(None, (old, new)):
            self._revisions.pop(snapshot.placement, None)

    def _forget_verdicts(self, old: Placement | None, new: Placement | None) -> None:
        if old is not None and new is None:
            self.snapshotted.forget(old.meta.key)
            self.rolled.forget(old.meta.key)
