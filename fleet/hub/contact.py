"""Notices the clusters that turn silent or come back. No API event announces the former."""

import math

from fleet.api.signal import Signal
from fleet.api.store import View
from fleet.model.state import FleetState
from fleet.model.views.cluster import MemberCluster
from fleet.runtime import clock
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class ContactWatch:
    def __init__(self, state: FleetState, clusters: Informer[MemberCluster], manager: Manager) -> None:
        self.changed = Signal[str]()
        """Sent with a cluster that has turned silent, or is back."""
        self._liveness, self._clusters = state.liveness, clusters
        self._silent: set[str] = set()
        self._leading_since = 0.0
        self._queue = WorkQueue[str]("cluster-silence")
        state.clusters.on_change(self._heard)
        state.internal_clusters.on_change(self._heard)
        manager.add_task(self._on_leading)
        manager.add_controller("cluster-silence", self._queue, self._reconcile, workers=1)

    def listening_since(self, now: float) -> float:
        """Silence before this may be the hub's own fault: it was not running, or had lost its API server."""
        return max(self._leading_since, self._clusters.connected_since or now)

    async def _on_leading(self) -> None:
        self._leading_since = clock.now()

    def _heard(self, old: View | None, new: View | None) -> None:
        if (cluster := new or old) and (wait := self._judge(cluster.meta.name)) is not None:
            self._queue.add_after(cluster.meta.name, wait)

    async def _reconcile(self, name: str) -> float | None:
        return self._judge(name)

    def _judge(self, name: str) -> float | None:
        """Returns the seconds until the cluster would turn silent."""
        left = self._liveness.silent_from(name) - clock.now()
        if (left <= 0) != (name in self._silent):
            self._silent ^= {name}
            self.changed.send(name)
        return left if 0 < left < math.inf else None
