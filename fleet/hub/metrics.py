"""The state of each placement and member cluster as metrics, read from the caches when they are scraped."""

import asyncio
from collections.abc import Iterable, Iterator

from prometheus_client import REGISTRY, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fleet.api.conditions import UNKNOWN, Condition, find
from fleet.hub.context import Hub
from fleet.model.health import Health
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.holds import REMOVAL_HELD
from fleet.model.views.placement import Placement
from fleet.runtime import clock
from fleet.runtime.manager import Manager

_UNREPORTED = Condition("Ready", UNKNOWN, "StatusPending")


class StateMetrics(Collector):
    """Only the leader reports them, so that a sum over the replicas counts nothing twice."""

    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub = hub
        manager.add_task(self._run)

    async def _run(self) -> None:
        REGISTRY.register(self)
        try:
            await asyncio.Future()
        finally:
            REGISTRY.unregister(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._placements(self._hub.placements.values())
        yield _heartbeats(self._hub.clusters.values())

    def _placements(self, placements: Iterable[Placement]) -> list[Metric]:
        # Prometheus gives each target a `namespace` label of its own.
        labels = ["placement_namespace", "placement"]
        ready = GaugeMetricFamily("fleet_placement_ready", "1 while Ready for the current spec.", labels=labels)
        reason = GaugeMetricFamily("fleet_placement_reason", "The reason of Ready.", labels=[*labels, "reason"])
        clusters = GaugeMetricFamily("fleet_placement_clusters", "Clusters, by state.", labels=[*labels, "state"])
        held = GaugeMetricFamily(
            "fleet_placement_removal_held", "1 while a removal waits to be confirmed.", labels=labels
        )
        state, now = self._hub.state, clock.now()
        for placement in placements:
            key = placement.meta.key
            condition = find(placement.conditions, "Ready", placement.meta.generation) or _UNREPORTED
            selected = [each for each in state.bindings_of[key] if each.is_selected]
            ready.add_metric(key, condition.is_true)
            held.add_metric(key, condition.reason == REMOVAL_HELD)
            reason.add_metric([*key, condition.reason], 1)
            clusters.add_metric([*key, "selected"], len(selected))
            clusters.add_metric(
                [*key, "available"], sum(state.health(each, now) is Health.SERVING for each in selected)
            )
        return [ready, reason, clusters, held]


def _heartbeats(clusters: Iterable[MemberCluster]) -> Metric:
    name = "fleet_member_last_heartbeat_timestamp_seconds"
    heartbeats = GaugeMetricFamily(name, "When its agent last reported; 0 if never.", labels=["member"])
    for cluster in clusters:
        heartbeats.add_metric([cluster.meta.name], cluster.heartbeat or 0)
    return heartbeats
