"""Bindings. They are written many times in each rollout, so they carry no CEL rules."""

from fleet.api import names
from fleet.api.models.base import Column, Model, Object
from fleet.api.models.common import Conditions, NamespacedName
from fleet.api.models.policy import ClusterDecision
from fleet.api.models.replicas import Share
from fleet.api.models.reports import FailedResource, ResourceReports
from fleet.api.models.scheduling import Requests
from fleet.api.models.strategy import ApplyStrategy


class OverrideInputs(Model):
    """What the overrides are rendered with, fixed so that a change to it waits for its turn in a rollout."""

    digest: str | None = None
    """Identifies the content of the overrides."""
    cluster_labels: dict[str, str] | None = None


class BoundOverrides(Model):
    cluster_resource_override_snapshots: list[str] | None = None
    resource_override_snapshots: list[NamespacedName] | None = None
    override_inputs: OverrideInputs | None = None


class BindingSpec(BoundOverrides):
    state: str
    """Scheduled when chosen, Bound once rolled out to, Unscheduled while waiting to be removed."""
    target_cluster: str
    scheduling_policy_snapshot_name: str
    cluster_decision: ClusterDecision
    resource_snapshot_name: str
    """The revision for this cluster; empty until the rollout reaches it."""
    apply_strategy: ApplyStrategy | None = None
    requests: Requests | None = None
    """What the binding is charged on its cluster."""
    shares: list[Share] | None = None
    """Its part of each divided workload."""


class AvailabilityHistory(Model):
    """What the cluster has served so far. The budgets read it when the conditions say that it is not available."""

    release: str | None = None
    """Identifies the revision, overrides and apply strategy that were last sent to the member."""
    availability: str | None = None
    """Available, Lost (it was), EarlierStillServes, Earlier (only an earlier release was) or Never."""
    shares: list[Share] | None = None
    """Those that it was last available with."""


class BindingStatus(ResourceReports):
    conditions: Conditions | None = None
    history: AvailabilityHistory | None = None
    warned_placements: list[FailedResource] | None = None
    """Objects that are applied, and that the member has a warning about."""


class Binding(Object):
    """Ties a placement to one chosen cluster and one revision. Written by Fleet."""

    spec: BindingSpec
    status: BindingStatus | None = None

    columns = (
        Column.label("Placement", names.PARENT_PLACEMENT),
        Column("Cluster", ".spec.targetCluster"),
        Column("State", ".spec.state"),
        Column.condition("Applied"),
        Column.condition("Available"),
        Column("Snapshot", ".spec.resourceSnapshotName", wide=True),
    )
