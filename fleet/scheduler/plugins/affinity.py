"""Required and preferred cluster affinity."""

import math

from fleet.scheduler.amounts import UNIT
from fleet.scheduler.plugin import Cluster, Placement, Plugin, Tier
from fleet.scheduler.policy import PICK_FIXED, PICK_N, Preference


class ClusterAffinity(Plugin):
    name = "ClusterAffinity"
    tier = Tier.AFFINITY

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        policy = placement.policy
        return policy.type != PICK_FIXED and bool(policy.required or policy.preferred)

    def pre_filter(self) -> None:
        policy = self.cycle.placement.policy
        self._required = policy.required
        self._preferred = [(each, self._sorted_points(each)) for each in policy.preferred if policy.type == PICK_N]

    def filter(self, cluster: Cluster) -> str | None:
        for term in self._required:
            if term.matches(cluster):
                return None
        if cluster.name in self.cycle.incumbents and any(term.is_in_doubt(cluster) for term in self._required):
            return None
        return "cluster does not match with any of the required cluster affinity terms" if self._required else None

    def explain(self, cluster: Cluster) -> str:
        return "; or ".join(dict.fromkeys(term.why_unmet(cluster) for term in self._required))

    def score(self, cluster: Cluster) -> int:
        total = 0
        for preference, points in self._preferred:
            if preference.matches(cluster):
                total += preference.weight if points is None else points.get(cluster.name, 0)
        return total

    def _sorted_points(self, preference: Preference) -> dict[str, int] | None:
        """The range spans every cluster of the fleet, candidate or not."""
        if not preference.sort_by:
            return None
        values = {
            name: amount / UNIT
            for name, cluster in self.cycle.fleet.clusters.items()
            if (amount := cluster.value(preference.sort_by)) is not None
        }
        low, high = min(values.values(), default=0), max(values.values(), default=0)
        if low == high:
            return {}
        points = {}
        for value in set(values.values()):
            share = (value - low) / (high - low)
            points[value] = _round_half_away((share if preference.descending else 1 - share) * preference.weight)
        return {name: points[value] for name, value in values.items()}


def _round_half_away(number: float) -> int:
    whole = math.trunc(number)
    return whole + int(math.copysign(1, number)) if abs(number - whole) >= 0.5 else whole
