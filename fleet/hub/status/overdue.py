"""Notices the clusters that pass the heartbeat limit, which no API event announces."""

import time
from collections.abc import Callable

from fleet.api.meta import Key
from fleet.hub.state import Hub
from fleet.hub.views.cluster import MemberCluster
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class OverdueClusters:
    """Goes by the heartbeat's own stamp, as the scheduler does. Failover goes by `fleet.hub.silence`."""

    def __init__(self, hub: Hub, manager: Manager, wake: Callable[[Key], None]) -> None:
        self.names: set[str] = set()
        self._hub, self._wake = hub, wake
        self._queue = WorkQueue[str]("cluster-silence")
        hub.clusters.on_change(self._cluster_changed)
        manager.add_controller("cluster-silence", self._queue, self._reconcile, workers=1)

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        if (cluster := new or old) and (wait := self._judge(cluster.meta.name)) is not None:
            self._queue.add_after(cluster.meta.name, wait)

    async def _reconcile(self, name: str) -> float | None:
        return self._judge(name)

    def _judge(self, name: str) -> float | None:
        """Returns the seconds until the cluster would turn silent."""
        cluster = self._hub.cluster(name)
        left = None if cluster is None else cluster.silent_from - time.time()
        silent = left is not None and left <= 0
        if silent != (name in self.names):
            self.names.symmetric_difference_update([name])
            for binding in self._hub.bindings_on[name]:
                self._wake(binding.placement)
        return None if silent else left
