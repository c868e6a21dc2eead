"""The arithmetic of a disruption budget. Pure."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.meta import Json, Meta
from fleet.api.strategy import scaled
from fleet.hub.views.binding import Binding
from fleet.hub.views.placement import placement_type

_NOT_WITH_PICK_ALL = "cluster resource placement policy type PickAll is not supported with "


class Census(NamedTuple):
    """A placement's copies."""

    available: int
    total: int
    wanted: int | None
    """None for PickAll."""

    @classmethod
    def of(cls, policy: Json | None, bindings: Collection[Binding], unreachable: Collection[str] = ()) -> Self:
        """Copies on the `unreachable` clusters count as unavailable, whatever they last reported."""
        available = sum(b.has("Available") and not b.meta.terminating for b in bindings if b.cluster not in unreachable)
        return cls(available, len(bindings), wanted_by(policy))


def wanted_by(policy: Json | None) -> int | None:
    if policy is None or placement_type(policy) == "PickAll":
        return None
    return len(set(policy.get("clusterNames") or ())) or policy.get("numberOfClusters") or 0


@dataclass(frozen=True, slots=True)
class Budget:
    max_unavailable: int | str | None = None
    min_available: int | str | None = None

    @classmethod
    def from_wire(cls, spec: Json) -> Self:
        return cls(spec.get("maxUnavailable"), spec.get("minAvailable"))

    def fault(self, wanted: int | None) -> str:
        """Why it means nothing for a placement that wants this many clusters, or an empty string."""
        if wanted is None and self.max_unavailable is not None:
            return f"{_NOT_WITH_PICK_ALL}any specified max unavailable {self.max_unavailable}"
        if wanted is None and isinstance(self.min_available, str):
            return f"{_NOT_WITH_PICK_ALL}min available as a percentage {self.min_available}"
        return ""

    def removable(self, census: Census) -> int:
        """How many available copies may go now."""
        if self.fault(census.wanted):
            return 0
        wanted = census.wanted or 0
        if self.max_unavailable is not None:
            # A copy that is gone and was never replaced is still missing.
            unavailable = max(census.total, wanted) - census.available
            return max(0, scaled(self.max_unavailable, wanted) - unavailable)
        if self.min_available is not None:
            return max(0, census.available - scaled(self.min_available, wanted))
        return 0


@dataclass(slots=True)
class DisruptionBudget:
    """The cached object."""

    meta: Meta
    budget: Budget

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(Meta.of(obj), Budget.from_wire(obj.get("spec") or {}))
