"""Disruption budgets."""

from dataclasses import dataclass
from typing import Self

from fleet.api.meta import Json, Meta

_NOT_WITH_PICK_ALL = "cluster resource placement policy type PickAll is not supported with "


@dataclass(slots=True)
class DisruptionBudget:
    meta: Meta
    max_unavailable: int | str | None = None
    min_available: int | str | None = None

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec = obj.get("spec") or {}
        return cls(Meta.of(obj), spec.get("maxUnavailable"), spec.get("minAvailable"))

    def fault(self, requested: int | None) -> str:
        """Why it means nothing for a policy that asks for this many clusters, or an empty string."""
        if requested is None and self.max_unavailable is not None:
            return f"{_NOT_WITH_PICK_ALL}any specified max unavailable {self.max_unavailable}"
        if requested is None and isinstance(self.min_available, str):
            return f"{_NOT_WITH_PICK_ALL}min available as a percentage {self.min_available}"
        return ""
