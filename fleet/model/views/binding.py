"""Bindings of both families."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from sys import intern
from typing import NamedTuple, Self

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.conditions import Condition, Conditions, find, read_conditions
from fleet.api.meta import Json, Key, Meta
from fleet.api.strategy import ApplyStrategy
from fleet.model.views.shares import Shares, read_shares, write_shares
from fleet.model.views.snapshots import parent_of
from fleet.scheduler.amounts import NOTHING, Amounts, read_reported
from fleet.scheduler.annotations import REPLACE
from fleet.scheduler.binding import BOUND as BOUND
from fleet.scheduler.binding import SCHEDULED as SCHEDULED
from fleet.scheduler.binding import UNSCHEDULED as UNSCHEDULED
from fleet.scheduler.decision import Decision

PROBLEM_LISTS = ("failedPlacements", "driftedPlacements", "diffedPlacements", "warnedPlacements")
CARRIED_OVER = "The policy has changed since a staged run started it"
"""The message of a RolloutStarted that was kept True."""
UNANSWERED = ("ApplyInProgress", "DiffReportInProgress")
"""The reasons of a False condition that say only that the member has yet to report."""


class OverrideInputs(NamedTuple):
    """What rendering depends on besides names. Recording it makes a change of either wait for the rollout."""

    digest: str
    """Of the overrides' content, which can change under one name when an override is made again."""
    cluster_labels: tuple[tuple[str, str], ...]
    """Those that the overrides read."""


class Release(NamedTuple):
    """What a cluster runs: a resource snapshot with overrides."""

    snapshot: str
    cluster_overrides: tuple[str, ...] = ()
    resource_overrides: tuple[Key, ...] = ()
    inputs: OverrideInputs | None = None

    @staticmethod
    def from_wire(spec: Json) -> "Release":
        inputs = spec.get("overrideInputs")
        labels = tuple(sorted((inputs.get("clusterLabels") or {}).items())) if inputs else ()
        return _shared_release(
            spec.get("resourceSnapshotName", ""),
            tuple(spec.get("clusterResourceOverrideSnapshots") or ()),
            tuple(Key(each["namespace"], each["name"]) for each in spec.get("resourceOverrideSnapshots") or ()),
            OverrideInputs(inputs.get("digest", ""), labels) if inputs else None,
        )

    def to_wire(self) -> Json:
        """The fields of a binding's spec. Those that are unset are None."""
        inputs = self.inputs
        return {
            "resourceSnapshotName": self.snapshot,
            "clusterResourceOverrideSnapshots": list(self.cluster_overrides) or None,
            "resourceOverrideSnapshots": [{"name": name, "namespace": ns} for ns, name in self.resource_overrides]
            or None,
            "overrideInputs": inputs and {"digest": inputs.digest, "clusterLabels": dict(inputs.cluster_labels)},
        }

    @property
    def has_overrides(self) -> bool:
        return bool(self.cluster_overrides or self.resource_overrides)

    def satisfies(self, desired: "Release") -> bool:
        """A binding from KubeFleet or another driver records no inputs, and is not rolled for that alone."""
        return self == desired or (self.inputs is None and self[:3] == desired[:3])


_shared_release = lru_cache(maxsize=4096)(Release)


@lru_cache(maxsize=4096)
def release_digest(release: Release, strategy: ApplyStrategy | None) -> str:
    """Changes whenever the member is given something new to apply."""
    return fingerprint(canonical_json([release.to_wire(), (strategy or ApplyStrategy()).to_wire()]))[:12]


class Availability(StrEnum):
    """What a cluster has served, seen from one release."""

    AVAILABLE = "Available"
    """This release was available at the member's last report."""
    LOST = "Lost"
    """This release has been available, and no longer is."""
    EARLIER_STILL_SERVES = "EarlierStillServes"
    """The release before was available, and this one has not been applied in full."""
    EARLIER = "Earlier"
    """Only an earlier release has been available."""
    NEVER = "Never"


class History(NamedTuple):
    """Stored in a binding's status, since its conditions tell only the present."""

    release: str
    """A `release_digest`."""
    availability: Availability
    shares: Shares = ()
    """Those that it was last available with."""

    @staticmethod
    def from_wire(raw: Json | None) -> "History | None":
        if not raw:
            return None
        return _shared_history(raw.get("release", ""), raw.get("availability", ""), read_shares(raw.get("shares")))

    def to_wire(self) -> Json:
        wire = {"release": self.release, "availability": self.availability.value}
        return wire | {"shares": write_shares(self.shares)} if self.shares else wire


@lru_cache(maxsize=4096)
def _shared_history(release: str, availability: str, shares: Shares) -> History | None:
    return History(release, Availability(availability), shares) if availability in list(Availability) else None


@dataclass(slots=True)
class Binding:
    meta: Meta
    placement: Key
    cluster: str
    state: str
    policy_snapshot: str
    decision: Decision
    requests: Amounts
    release: Release
    apply_strategy: ApplyStrategy | None
    conditions: Conditions
    problems: Json | None
    """Those of PROBLEM_LISTS that are not empty."""
    history: History | None = None
    """As stored. Read it through `fleet.model.health`."""
    shares: Shares = ()

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta, spec, status = Meta.of(obj), obj["spec"], obj.get("status") or {}
        strategy = spec.get("applyStrategy")
        return cls(
            meta=meta,
            placement=parent_of(meta),
            cluster=intern(spec["targetCluster"]),
            state=intern(spec["state"]),
            policy_snapshot=intern(spec["schedulingPolicySnapshotName"]),
            decision=Decision.from_wire(spec["clusterDecision"]),
            requests=read_reported(spec["requests"]) if "requests" in spec else NOTHING,
            release=Release.from_wire(spec),
            apply_strategy=None if strategy is None else ApplyStrategy.from_wire(strategy),
            conditions=read_conditions(status),
            problems={name: status[name] for name in PROBLEM_LISTS if status.get(name)} or None,
            history=History.from_wire(status.get("history")),
            shares=read_shares(spec.get("shares")),
        )

    def fresh(self, condition_type: str) -> Condition | None:
        """The condition, if it describes the binding's current spec."""
        return find(self.conditions, condition_type, self.meta.generation)

    def has(self, condition_type: str) -> bool:
        condition = self.fresh(condition_type)
        return condition is not None and condition.is_true

    @property
    def is_available(self) -> bool:
        return self.has("Available") or self.has("DiffReported")

    @property
    def served_shares(self) -> Shares:
        """Those that it was last available with."""
        return self.shares if self.is_available else self.lasting_shares

    @property
    def lasting_shares(self) -> Shares:
        """Those of its history, less the replicas that it has been told to give up since."""
        if not (self.history and self.history.shares):
            return ()
        now = {each.workload: each.replicas for each in self.shares}
        return tuple(x._replace(replicas=min(x.replicas, now.get(x.workload, x.replicas))) for x in self.history.shares)

    @property
    def is_selected(self) -> bool:
        return self.state in (SCHEDULED, BOUND) and not self.meta.terminating

    @property
    def is_marked(self) -> bool:
        """Whether it is being replaced, or has been."""
        return REPLACE in self.meta.annotations

    @property
    def has_run(self) -> bool:
        """Whether it has been given a release, so that its cluster may hold objects."""
        return bool(self.release.snapshot)

    @property
    def removes_works(self) -> bool:
        return self.meta.annotations.get(names.REMOVAL_DECIDED) == self.meta.uid

    @property
    def awaits_decision(self) -> bool:
        """Someone other than the hub has deleted it, and the hub has yet to say what becomes of its Works."""
        if not (self.meta.terminating and self.has_run and names.WORK_FINALIZER in self.meta.finalizers):
            return False
        notes = self.meta.annotations
        return not (self.removes_works or names.ABANDON in notes or notes.get(names.WORKS_STAY) == self.meta.uid)

    @property
    def is_restored(self) -> bool:
        """The scheduler creates a binding and a second write binds it. One that was created bound is from a backup."""
        return self.has_run and (self.meta.generation == 1 or names.RESTORED in self.meta.annotations)
