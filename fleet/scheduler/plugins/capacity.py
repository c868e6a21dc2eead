"""Fitting requests, preferring reservations, and the `pack` and `spread` scores."""

from fleet.scheduler.binding import BOUND
from fleet.scheduler.plugin import Cluster, Placement, Plugin, Refusal, Tier
from fleet.scheduler.policy import PICK_N


class Capacity(Plugin):
    name = "Capacity"
    tier = Tier.RESERVATION

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return placement.policy.uses_capacity

    def filter(self, cluster: Cluster) -> Refusal | None:
        cycle, name = self.cycle, cluster.name
        # A raise that does not fit never costs a running copy: the binding stays at its old charge.
        if name in cycle.incumbents and cycle.incumbents[name].state == BOUND:
            return None
        placement = cycle.placement
        return cycle.fleet.balance(name).shortfall(placement.policy.requests, placement.key, cycle.claims.get(name))

    def score(self, cluster: Cluster) -> int:
        if (hold := self.cycle.claims.get(cluster.name)) is None:
            return 0
        origin = hold.reservation.retained_from
        # The place that it gave up on scaling down must not draw it away from where it runs, at a mere policy edit.
        return 0 if origin and origin[0] == self.cycle.placement.key and self.cycle.incumbents else 1


class MostFree(Plugin):
    """Averages, over the requested resources, a cluster's free amount as a share of the largest in the fleet."""

    name = "MostFree"

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return placement.policy.type == PICK_N

    def pre_filter(self) -> None:
        fleet = self.cycle.fleet
        resources = self.cycle.placement.policy.requests or ("cpu", "memory")
        free = [fleet.balance(name).free for name in fleet.clusters]
        self._largest = {resource: max([1, *(each.get(resource, 0) for each in free)]) for resource in resources}

    def score(self, cluster: Cluster) -> float:
        free, total = self.cycle.fleet.balance(cluster.name).free, 0.0
        for resource, largest in self._largest.items():
            if resource in free:
                total += self._points(max(free[resource], 0) / largest)
        return 100 * total / len(self._largest)

    def _points(self, share: float) -> float:
        return share


class LeastFree(MostFree):
    name = "LeastFree"

    def _points(self, share: float) -> float:
        return 1 - share
