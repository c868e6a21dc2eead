"""Topology spread."""

from collections import Counter
from collections.abc import Hashable, Iterable

from fleet.scheduler.plugin import Cluster, Placement, Plugin, Tier
from fleet.scheduler.policy import PICK_N, Spread

_SOFT_VIOLATION = -1000


class Tally:
    """A placement's bindings per domain of one constraint. Every value of the label in the fleet is a domain."""

    def __init__(self, constraint: Spread, fleet: Iterable[Cluster], placed: Iterable[Cluster]) -> None:
        self.constraint = constraint
        key = constraint.key
        self.counts = {cluster.labels[key]: 0 for cluster in fleet if key in cluster.labels}
        self._domains_with = Counter({0: len(self.counts)})
        self.low = self.high = 0
        for cluster in placed:
            self.add(cluster, 1)

    def count_at(self, cluster: Cluster) -> int | None:
        domain = cluster.labels.get(self.constraint.key)
        return None if domain is None else self.counts[domain]

    def add(self, cluster: Cluster, step: int) -> None:
        if (count := self.count_at(cluster)) is not None:
            self.counts[cluster.labels[self.constraint.key]] = count + step
            self._domains_with = self._moved(count, step)
            self.low, self.high = min(self._domains_with), max(self._domains_with)

    def skew_change(self, count: int) -> int:
        """What one more binding in a domain with this count does to the gap between the fullest and the emptiest."""
        if count == self.high:
            return 1
        return -1 if count == self.low and self._domains_with[count] == 1 else 0

    def violates(self, change: int) -> bool:
        return self.high - self.low + change > self.constraint.max_skew

    def excess(self, without: int | None = None) -> int:
        """How many bindings are too many for `maxSkew`, after removing one from a domain with the count `without`."""
        domains_with = self._domains_with if without is None else self._moved(without, -1)
        allowed = min(domains_with) + self.constraint.max_skew
        return sum((count - allowed) * domains for count, domains in domains_with.items() if count > allowed)

    def _moved(self, count: int, step: int) -> Counter[int]:
        return self._domains_with + Counter({count: -1, count + step: 1})


class TopologySpread(Plugin):
    name = "TopologySpread"
    tier = Tier.SPREAD

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return placement.policy.type == PICK_N and bool(placement.policy.spread)

    def pre_filter(self) -> None:
        clusters = self.cycle.fleet.clusters.values()
        self._tallies = [Tally(each, clusters, self.cycle.kept) for each in self.cycle.placement.policy.spread]
        bindings = self.cycle.fleet.bindings_of(self.cycle.placement.key)
        self._replacing = any(each.marked and not each.released for each in bindings)

    def _violates(self, tally: Tally, count: int) -> bool:
        if self._replacing:
            # One move cannot always close a wide gap, and must be allowed to narrow it.
            return count + 1 - tally.low > tally.constraint.max_skew
        return tally.violates(tally.skew_change(count))

    def domain(self, cluster: Cluster) -> Hashable:
        return tuple([cluster.labels.get(tally.constraint.key) for tally in self._tallies])

    def filter(self, cluster: Cluster) -> str | None:
        for tally in self._tallies:
            key, max_skew, hard = tally.constraint
            if hard and (count := tally.count_at(cluster)) is not None and self._violates(tally, count):
                return f'violated doNotSchedule topology spread constraint "{key}" (max skew {max_skew})'
        return None

    def score(self, cluster: Cluster) -> int:
        total = 0
        for tally in self._tallies:
            if (count := tally.count_at(cluster)) is not None:
                total += _SOFT_VIOLATION if self._violates(tally, count) else -tally.skew_change(count)
        return total

    def reserve(self, cluster: Cluster) -> None:
        for tally in self._tallies:
            tally.add(cluster, 1)

    def unreserve(self, cluster: Cluster) -> None:
        for tally in self._tallies:
            tally.add(cluster, -1)
