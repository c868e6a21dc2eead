"""Placements of both families."""

from dataclasses import dataclass
from typing import Self

from fleet.api.conditions import Conditions, read_conditions
from fleet.api.meta import Json, Meta
from fleet.api.strategy import ApplyStrategy, RollingUpdate
from fleet.hub.views.packed import Packed


@dataclass(slots=True)
class Placement:
    meta: Meta
    selectors: list[Json]
    policy: Json | None
    external: bool
    rolling_update: RollingUpdate
    apply_strategy: ApplyStrategy
    abandons: bool
    report_back: Json | None
    """The strategy as a Work carries it, or None when nothing is mirrored."""
    history_limit: int
    copies_status: bool
    conditions: Conditions
    status: Packed

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec, status = obj["spec"], obj.get("status") or {}
        strategy = spec.get("strategy") or {}
        report_back = strategy.get("reportBackStrategy") or {}
        meta = Meta.of(obj)
        return cls(
            meta=meta,
            selectors=spec["resourceSelectors"],
            policy=spec.get("policy"),
            external=strategy.get("type") == "External",
            rolling_update=RollingUpdate.from_wire(strategy.get("rollingUpdate")),
            apply_strategy=ApplyStrategy.from_wire(strategy.get("applyStrategy")),
            abandons=(strategy.get("deleteStrategy") or {}).get("propagationPolicy") == "Abandon",
            report_back=report_back if report_back.get("type") == "Mirror" else None,
            history_limit=spec.get("revisionHistoryLimit") or 10,
            copies_status=spec.get("statusReportingScope") == "NamespaceAccessible" and not meta.namespace,
            conditions=read_conditions(status),
            status=Packed(status),
        )

    @property
    def placement_type(self) -> str:
        return placement_type(self.policy)

    @property
    def condition_prefix(self) -> str:
        return "ResourcePlacement" if self.meta.namespace else "ClusterResourcePlacement"


def placement_type(policy: Json | None) -> str:
    return (policy or {}).get("placementType") or "PickAll"
