"""The release that each cluster of a placement should run."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from fleet.api import names
from fleet.api.meta import Key, ObjectId
from fleet.api.signal import Signal
from fleet.model.objects import FleetObjects
from fleet.model.overrides.matching import belongs_to, content_digest, labels_read_by, reachable, release_for
from fleet.model.views.binding import Release
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.override import Override, OverrideSnapshot, OverrideSpec
from fleet.model.views.rollout import Edition
from fleet.model.views.snapshots import Revision


class Desired:
    """One revision with the overrides that belong to it."""

    def __init__(
        self, objects: FleetObjects, revision: Revision, overrides: list[OverrideSnapshot], waiting_for: list[Key]
    ) -> None:
        self.revision = revision
        self.overrides = overrides
        self.waiting_for = waiting_for
        """Overrides whose snapshot has yet to be made. Rolling out now would ship objects without them."""
        self._objects = objects
        self._plain = Release(revision.name)
        self._by_cluster: dict[str, Release] = {}
        self._label_keys = labels_read_by(overrides)
        self._by_labels: dict[tuple[str | None, ...], Release] = {}

    def release(self, cluster: str) -> Release:
        if not self.overrides:
            return self._plain
        if cluster not in self._by_cluster:
            member = self._objects.cluster(cluster)
            labels = member.meta.labels if member else {}
            self._by_cluster[cluster] = self._release_for(labels)
        return self._by_cluster[cluster]

    def _release_for(self, labels: Mapping[str, str]) -> Release:
        """Clusters that agree in the labels that the overrides read get the same."""
        if self._label_keys is None:
            return release_for(self.revision.name, self.overrides, labels)
        if (values := tuple(map(labels.get, self._label_keys))) not in self._by_labels:
            self._by_labels[values] = release_for(self.revision.name, self.overrides, labels)
        return self._by_labels[values]

    def forget(self, cluster: str) -> None:
        self._by_cluster.pop(cluster, None)


def resolve(fleet: FleetObjects, placement: Key, edition: Edition) -> Desired | None:
    """None if one of its snapshots is gone."""
    revision = fleet.revision(placement, names.resource_snapshot_name(placement.name, edition.revision))
    overrides = list(filter(None, map(fleet.override_snapshots.get, edition.overrides)))
    is_whole = not edition.overrides or content_digest(overrides)[:16] == edition.overrides_digest
    return Desired(fleet, revision, overrides, []) if revision and is_whole else None


class Releases:
    def __init__(self, objects: FleetObjects) -> None:
        self._objects = objects
        self.changed = Signal[Key]()
        """Sent with a placement whose overrides, or whose clusters' labels under overrides, have changed."""
        self.overrides_targeting = objects.overrides.index(lambda each: each.spec.targets)
        self._targets: WeakKeyDictionary[Revision, frozenset[ObjectId]] = WeakKeyDictionary()
        self._desired: dict[Key, Desired] = {}
        objects.overrides.on_change(self._override_changed)
        objects.override_snapshots.on_change(self._override_changed)
        objects.clusters.on_change(self._cluster_changed)
        objects.placements.on_change(lambda old, new: self._forget(old.meta.key) if old and not new else None)

    def latest(self, placement: Key) -> Desired | None:
        """None while the placement has no usable latest revision."""
        if (revision := self._objects.latest_revision(placement)) is None:
            return None
        desired = self._desired.get(placement)
        if desired is None or desired.revision is not revision:
            desired = self._desired[placement] = self.of(placement, revision)
        return desired

    def of(self, placement: Key, revision: Revision) -> Desired:
        """Any revision, with today's overrides."""
        targets = self._targets_in(revision)
        candidates = {each.meta.key: each for target in targets for each in self.overrides_targeting[target]}
        snapshots, waiting_for = [], []
        for key, override in sorted(candidates.items()):
            if not override.meta.terminating and belongs_to(override.spec, placement, targets, revision.labels_of):
                if snapshot := self._snapshot_of(override):
                    snapshots.append(snapshot)
                else:
                    waiting_for.append(key)
        return Desired(self._objects, revision, snapshots, waiting_for)

    def placements_reached_by(self, spec: OverrideSpec) -> list[Key]:
        keys = [spec.placement] if spec.placement else [each.meta.key for each in self._objects.placements.values()]
        revisions = ((key, self._objects.latest_revision(key)) for key in keys)
        return [
            key
            for key, each in revisions
            if each is not None and belongs_to(spec, key, self._targets_in(each), each.labels_of)
        ]

    def _targets_in(self, revision: Revision) -> frozenset[ObjectId]:
        if revision not in self._targets:
            self._targets[revision] = reachable(revision.placed)
        return self._targets[revision]

    def _snapshot_of(self, override: Override) -> OverrideSnapshot | None:
        history = [each for each in self._objects.override_snapshots_of[override.meta.key] if each.index is not None]
        newest = max(history, key=lambda each: each.index or 0, default=None)
        return newest if newest and newest.spec.digest == override.spec.digest else None

    def _override_changed(
        self, old: Override | OverrideSnapshot | None, new: Override | OverrideSnapshot | None
    ) -> None:
        if not self._desired:  # Nothing has been worked out yet, as while the caches fill.
            return
        specs = {each.spec.digest: each.spec for each in (old, new) if each is not None}
        for placement in {key for spec in specs.values() for key in self.placements_reached_by(spec)}:
            if desired := self._desired.get(placement):
                self._desired[placement] = self.of(placement, desired.revision)
            self.changed.send(placement)

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        if (cluster := new or old) is None or (old and new and old.meta.labels == new.meta.labels):
            return
        for placement, desired in self._desired.items():
            if desired.overrides:
                desired.forget(cluster.meta.name)
                self.changed.send(placement)

    def _forget(self, placement: Key) -> None:
        self._desired.pop(placement, None)
