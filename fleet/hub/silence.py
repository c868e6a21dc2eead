"""How long each cluster has been silent, on the hub's own clock."""

import time

from fleet.hub.views.cluster import MemberCluster
from fleet.runtime.informer import Informer

# Two periods, with room for the jitter of the second heartbeat.
SILENT_PERIODS = 2.2


class Silence:
    """A member's clock may be wrong, so what counts is when the hub saw its heartbeat change."""

    def __init__(self, clusters: Informer[MemberCluster]) -> None:
        self._clusters = clusters
        self._heard: dict[str, float] = {}
        self._listening_since = 0.0
        clusters.on_change(self._note)

    def restart(self) -> None:
        """Count from now: heartbeats reach a MemberCluster only through a hub that leads."""
        self._listening_since = time.time()

    def last_heard(self, cluster: MemberCluster, now: float) -> float:
        """Starts afresh after a restart or an API outage, when the fault may have been the hub's."""
        connected = self._clusters.connected_since or now
        return max(self._heard.get(cluster.meta.name, 0.0), self._listening_since, connected, cluster.meta.created)

    def silent_from(self, cluster: MemberCluster, now: float) -> float:
        """When the cluster will have missed two heartbeats, unless it is heard from before."""
        return self.last_heard(cluster, now) + SILENT_PERIODS * cluster.heartbeat_period

    def is_silent(self, cluster: MemberCluster, now: float) -> bool:
        return now >= self.silent_from(cluster, now)

    def silent(self, now: float) -> set[str]:
        return {cluster.meta.name for cluster in self._clusters.values() if self.is_silent(cluster, now)}

    def last_heartbeat(self, cluster: MemberCluster) -> float:
        """When this process last saw a heartbeat arrive, or 0. Unlike `last_heard`, it is proof of life."""
        return self._heard.get(cluster.meta.name, 0.0)

    def doubtful(self, now: float) -> set[str]:
        """The clusters that are no destination: the silent, and those last heard of long before a fresh start."""
        return {
            cluster.meta.name
            for cluster in self._clusters.values()
            if now - self._heard.get(cluster.meta.name, cluster.heartbeat or 0.0)
            >= SILENT_PERIODS * cluster.heartbeat_period
        }

    def _note(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        if old is not None and new is None:
            self._heard.pop(old.meta.name, None)
        elif old is not None and new is not None and old.heartbeat != new.heartbeat:
            self._heard[new.meta.name] = time.time()
