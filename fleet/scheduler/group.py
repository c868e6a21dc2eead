"""A PlacementGroup: limits on how its members share clusters and topology domains."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.meta import Json
from fleet.scheduler.cluster import Cluster


class Rule(NamedTuple):
    key: str
    """The topology label. Empty means that each cluster is a domain."""
    hard: bool
    max: int
    """0 for colocation, which has no limit."""

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        return cls(raw.get("topologyKey", ""), raw.get("whenUnsatisfiable") != "ScheduleAnyway", raw.get("max", 0))

    def domain(self, cluster: Cluster) -> str | None:
        return cluster.labels.get(self.key) if self.key else cluster.name

    def describe(self, domain: str | None) -> str:
        return f"{self.key}={domain}" if self.key else f"cluster {domain}"

    def census(self, clusters: Iterable[Cluster]) -> Counter[str | None]:
        """Members per domain, given the cluster of each member binding. Those in no domain count under None."""
        return Counter(map(self.domain, clusters))


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    limits: tuple[Rule, ...]
    colocate: Rule | None

    @classmethod
    def from_wire(cls, group: Json) -> Self:
        spec = group.get("spec") or {}
        colocate = None if spec.get("colocate") is None else Rule.from_wire(spec["colocate"])
        return cls(group["metadata"]["name"], tuple(map(Rule.from_wire, spec.get("limits") or ())), colocate)
