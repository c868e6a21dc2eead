"""Prefers cheap clusters and refuses dear ones, by the label `example.com/price`."""

from typing import Any

from fleet.scheduler.plugin import Cluster, Plugin

PRICE = "example.com/price"


class Cheapest(Plugin):
    name = "Cheapest"

    @classmethod
    def configure(cls, args: dict[str, Any]) -> float:
        limit = args.get("maxPrice")
        if not isinstance(limit, int | float) or limit <= 0:
            raise ValueError("maxPrice must be a positive number")
        return limit

    def filter(self, cluster: Cluster) -> str | None:
        if PRICE not in cluster.labels:
            return f"cluster has no label {PRICE}"
        # A label that is no number raises here, which shows in the status of the placements that use this plugin.
        if (price := float(cluster.labels[PRICE])) > self.settings:
            return f"cluster costs {price:g}, and the limit is {self.settings:g}"
        return None

    def score(self, cluster: Cluster) -> float:
        return 100 * (1 - float(cluster.labels[PRICE]) / self.settings)
