"""Placements of both families."""

from dataclasses import dataclass
from typing import Self

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.conditions import Conditions, find, read_conditions
from fleet.api.meta import Json, Key, Meta
from fleet.api.strategy import ApplyStrategy, Pipeline, RollingUpdate
from fleet.model.views.holds import HeldChange
from fleet.model.views.losses import RecentLosses
from fleet.model.views.packed import Packed
from fleet.model.views.rollout import NO_RECORD, Request, RolloutRecord
from fleet.model.views.shares import DivisionPolicy

_TO_THE_HUB = {"type": "Mirror", "destination": "OriginalResource"}
"""What an agent is asked for when the hub is to sum the statuses. KubeFleet's agents know it too."""


@dataclass(slots=True)
class Placement:
    meta: Meta
    selectors: list[Json]
    selectors_digest: str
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
    holds: tuple[HeldChange, ...]
    """From the status, if that describes the current spec."""
    status: Packed
    depends_on: tuple[Key, ...] = ()
    pipeline: Pipeline | None = None
    rollout: RolloutRecord = NO_RECORD
    division: DivisionPolicy | None = None
    aggregates: bool = False
    unreachable_clusters: tuple[str, ...] = ()
    """From the status, for a reader who may not see the clusters."""

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec, status = obj["spec"], obj.get("status") or {}
        strategy = spec.get("strategy") or {}
        report_back = strategy.get("reportBackStrategy") or {}
        meta = Meta.of(obj)
        abandon = (strategy.get("deleteStrategy") or {}).get("propagationPolicy") == "Abandon"
        observed = status.get("observedGeneration") == meta.generation
        return cls(
            meta=meta,
            selectors=spec["resourceSelectors"],
            selectors_digest=fingerprint(canonical_json(spec["resourceSelectors"]))[:16],
            policy=spec.get("policy"),
            external=strategy.get("type") == "External",
            rolling_update=RollingUpdate.from_wire(strategy.get("rollingUpdate")),
            apply_strategy=ApplyStrategy.from_wire(strategy.get("applyStrategy")),
            abandons=abandon or (meta.terminating and meta.annotations.get(names.ABANDON) == "true"),
            report_back={"Mirror": report_back, "Aggregate": _TO_THE_HUB}.get(report_back.get("type", "")),
            history_limit=spec.get("revisionHistoryLimit") or 10,
            copies_status=spec.get("statusReportingScope") == "NamespaceAccessible" and not meta.namespace,
            conditions=read_conditions(status),
            holds=tuple(map(HeldChange.from_wire, status.get("holds") or ())) if observed else (),
            status=Packed(status),
            depends_on=dependencies_in(spec, meta.namespace),
            pipeline=Pipeline.from_wire(strategy.get("pipeline")),
            rollout=RolloutRecord.from_wire(status.get("rollout")),
            division=DivisionPolicy.from_wire((spec.get("policy") or {}).get("replicas")),
            aggregates=report_back.get("type") == "Aggregate",
            unreachable_clusters=tuple(status.get("unreachableClusters") or ()),
        )

    @property
    def is_manual(self) -> bool:
        """Nothing is rolled out, and no revision made, until someone starts a staged run."""
        return self.external and self.pipeline is None

    @property
    def keeps_fallbacks(self) -> bool:
        """Whether the snapshots that a rollback needs outlast the history limit and their overrides."""
        return bool(self.pipeline or self.rolling_update.progress_deadline or self.rollout.recalled)

    @property
    def is_paused(self) -> bool:
        return {"true": True, "false": False}.get(self.meta.annotations.get(names.PAUSED, ""), self.rollout.paused)

    @property
    def request(self) -> Request | None:
        """One that the hub has yet to answer."""
        request = Request.parse(self.meta.annotations.get(names.ROLLOUT_REQUEST))
        return request if request and request.id != self.rollout.answered else None

    @property
    def placement_type(self) -> str:
        return placement_type(self.policy)

    @property
    def condition_prefix(self) -> str:
        return "ResourcePlacement" if self.meta.namespace else "ClusterResourcePlacement"

    @property
    def has_brake(self) -> bool:
        # YAML reads a bare `off` as false, and some tools write that out as text.
        return self.meta.annotations.get(names.BRAKE, "").lower() not in ("off", "false")

    @property
    def confirmed_tokens(self) -> list[str]:
        return self.meta.annotations.get(names.CONFIRM_REMOVAL, "").replace(",", " ").split()

    @property
    def recent_losses(self) -> RecentLosses:
        return RecentLosses.parse(self.meta.annotations.get(names.RECENT_LOSSES))

    @property
    def has_invalid_selectors(self) -> bool:
        """As the hub has reported for the current spec."""
        scheduled = find(self.conditions, f"{self.condition_prefix}Scheduled", self.meta.generation)
        return scheduled is not None and scheduled.reason == "InvalidResourceSelectors"


def dependencies_in(spec: Json, namespace: str) -> tuple[Key, ...]:
    return tuple(Key("" if x.get("scope") == "Cluster" else namespace, x["name"]) for x in spec.get("dependsOn") or ())


def requested_by(policy: Json | None) -> int | None:
    """How many clusters a policy asks for. None for PickAll."""
    if policy is None or placement_type(policy) == "PickAll":
        return None
    return len(set(policy.get("clusterNames") or ())) or policy.get("numberOfClusters") or 0


def placement_type(policy: Json | None) -> str:
    return (policy or {}).get("placementType") or "PickAll"
