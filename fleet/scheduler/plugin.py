"""The public API for scheduler plugins. docs/plugins.md is its guide."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from fleet.api.meta import Json
from fleet.scheduler.binding import Binding
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.ledger import ReservedRoom, Shortfall
from fleet.scheduler.policy import Placement
from fleet.scheduler.view import FleetView

__all__ = ["Cluster", "Cycle", "Placement", "Plugin", "Refusal", "Tier", "Wait"]

Refusal = str | Shortfall
"""Why a cluster does not fit, in words for the placement's owner."""


class Wait(NamedTuple):
    """Holds a whole placement back. It keeps the clusters that it has, and gains none."""

    reason: str
    retry_after: float | None = None
    """Seconds until the next try. A change to the placement, its profile or a cluster also brings one."""


class Tier(IntEnum):
    """Scores are compared tier by tier, in this order. They add up only within a tier."""

    RESERVATION = 0
    GROUPS = 1
    SPREAD = 2
    AFFINITY = 3
    INCUMBENT = 4
    PROFILE = 5


@dataclass(frozen=True)
class Cycle:
    """What a plugin may read. It must change none of it."""

    placement: Placement
    fleet: FleetView
    now: float
    kept: Sequence[Cluster]
    """The clusters that the placement keeps, whatever this cycle picks."""
    incumbents: Mapping[str, Binding]
    """By cluster, its bindings from an earlier policy. Those clusters compete afresh."""
    unreachable: Collection[str] = ()
    """While the placement is being moved, the clusters that have fallen silent."""

    @cached_property
    def claims(self) -> Mapping[str, ReservedRoom]:
        """By cluster, the reservation that a pick there would consume."""
        if not self.placement.policy.uses_capacity:
            return {}
        own = self.fleet.reservations_for(self.placement)
        mine = {each.name: each for each in own if self.now < each.expires and not each.awaits_victims}
        return {
            cluster: hold
            for cluster in {each.cluster for each in mine.values()} & self.fleet.clusters.keys()
            for hold in reversed(self.fleet.balance(cluster).holds)
            if hold.reservation.name in mine
        }


class Plugin:
    """Override the extension points that you need. One instance serves one cycle, so it can keep that cycle's state.

    No method may block, do I/O or read the clock: the same code answers `fleetctl plan` and `explain`.
    "Does not fit" is a return value. An exception means that the plugin is broken, and fails this cycle alone.
    """

    name: ClassVar[str]
    tier: ClassVar[Tier] = Tier.PROFILE

    def __init__(self, cycle: Cycle, settings: Any) -> None:
        self.cycle = cycle
        self.settings = settings

    @classmethod
    def configure(cls, args: Json) -> Any:
        """Turn a profile's `args` into `settings`, or raise ValueError to say what is wrong with them."""
        if args:
            raise ValueError("it takes no args")

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        """Whether to take part in this placement's cycles."""
        return True

    def pre_filter(self) -> Wait | None:
        """Runs once, before any cluster is looked at. Prepare here."""
        return None

    def filter(self, cluster: Cluster) -> Refusal | None:
        return None

    def explain(self, cluster: Cluster) -> str:
        """More about a refusal, for `fleetctl explain`. It is never stored."""
        return ""

    def score(self, cluster: Cluster) -> float:
        """From 0 to 100, higher first, and multiplied by the plugin's weight. Only PickN scores."""
        return 0

    def domain(self, cluster: Cluster) -> Hashable:
        """Override this if one pick changes `filter` or `score` for the next, and they are asked again after each.

        Clusters with equal domains must get equal answers, for only one of them is asked.
        """
        return None

    def reserve(self, cluster: Cluster) -> Refusal | None:
        """The cluster has been picked. A refusal undoes the pick, and the next best cluster is tried."""
        return None

    def unreserve(self, cluster: Cluster) -> None:
        """A pick that this plugin has reserved will not become a binding. Runs in the reverse order of `reserve`."""

    def permit(self, clusters: Sequence[Cluster]) -> Wait | None:
        """The last word on a cycle's picks, if it has any. To wait unreserves them all."""
        return None
