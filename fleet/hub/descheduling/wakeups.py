"""Turns changes in the fleet into placements to look at, and lets pass those that cannot start or end a trigger."""

from collections.abc import Callable, Iterable

from fleet.api.meta import Key
from fleet.descheduling.findings import Inspector
from fleet.model.scheduler_cache import Observer
from fleet.scheduler.binding import Binding
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.policy import Placement
from fleet.scheduler.view import FleetView


class Wakeups(Observer):
    def __init__(
        self, view: FleetView, placements_on: Callable[[str], Iterable[Key]], wake: Callable[[], None]
    ) -> None:
        self.inspector = Inspector(view)
        self.silent: frozenset[str] = frozenset()
        """The clusters whose next heartbeat is news."""
        self._view, self._placements_on, self._wake = view, placements_on, wake
        self._placements: set[Key] = set()
        self._clusters: set[str] = set()
        self._groups: set[str] = set()
        self._domains_changed = False

    def take(self) -> set[Key]:
        """The placements that something has happened to since the last call."""
        view, keys = self._view, self._placements
        keys.update(key for cluster in self._clusters for key in self._placements_on(cluster))
        keys.update(member.key for group in self._groups for member in view.group_members(group))
        if self._domains_changed:
            keys.update(key for key, each in view.placements.items() if each.policy.spread or each.policy.groups)
        self._placements, self._clusters, self._groups, self._domains_changed = set(), set(), set(), False
        return keys

    def touch(self, placements: Iterable[Key]) -> None:
        self._placements.update(placements)
        self._wake()

    def touch_clusters(self, names: Iterable[str]) -> None:
        self._clusters.update(names)
        self._wake()

    def cluster_changed(self, old: Cluster | None, new: Cluster | None) -> None:
        if (cluster := new or old) is None:
            return
        if old is None or new is None or (old.labels, old.terminating) != (new.labels, new.terminating):
            self.inspector.forget_labels()
            self._domains_changed = True
            self.touch_clusters([cluster.name])
        elif _judged(old) != _judged(new):
            self.touch_clusters([cluster.name])
        elif cluster.name in self.silent and old.heartbeat != new.heartbeat:
            self._wake()

    def placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        for placement in filter(None, (old, new)):
            self._members_changed(placement.policy.groups)
            self.touch([placement.key])

    def binding_changed(self, old: Binding | None, new: Binding | None) -> None:
        if binding := new or old:
            placement = self._view.placements.get(binding.placement)
            self._members_changed((*binding.groups, *(placement.policy.groups if placement else ())))
            self.touch([binding.placement])

    def group_changed(self, name: str) -> None:
        self._members_changed([name])
        self._wake()

    def profile_changed(self, name: str) -> None:
        self.touch(key for key, each in self._view.placements.items() if each.policy.profile == name)

    def _members_changed(self, groups: Iterable[str]) -> None:
        for group in groups:
            self.inspector.forget_group(group)
            self._groups.add(group)


def _judged(cluster: Cluster) -> tuple[object, ...]:
    """What triggers and timers read of a cluster, besides its labels."""
    timing = cluster.heartbeat_period, cluster.heartbeat is None
    return cluster.taints, cluster.properties, cluster.capacity, cluster.allocatable, timing
