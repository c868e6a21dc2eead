"""The schema of every kind that Fleet serves. The CRDs are generated from it; the controllers do not import it.

To add a kind, write its model, list it here and run `make generate`.
"""

from fleet.api import kinds
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.models import (
    analysis,
    binding,
    delivery,
    descheduling,
    eviction,
    membership,
    overrides,
    placement,
    scheduling,
    snapshots,
    staged,
    tenants,
    windows,
    work,
)
from fleet.api.models.base import Kind

_V1 = ("v1",)
_ALPHA = ("v1alpha1",)

KINDS = (
    Kind(kinds.MEMBER_CLUSTER, membership.MemberCluster, "cluster", _V1),
    Kind(kinds.INTERNAL_MEMBER_CLUSTER, membership.InternalMemberCluster, "imc", _V1),
    Kind(CLUSTER_SCOPED.placement, placement.ClusterResourcePlacement, "crp", _V1),
    Kind(NAMESPACED.placement, placement.ResourcePlacement, "rp", _V1),
    Kind(kinds.PLACEMENT_STATUS, placement.ClusterResourcePlacementStatus, "crps", _V1),
    Kind(CLUSTER_SCOPED.policy_snapshot, snapshots.PolicySnapshot, "csps", _V1),
    Kind(NAMESPACED.policy_snapshot, snapshots.PolicySnapshot, "sps"),
    Kind(CLUSTER_SCOPED.resource_snapshot, snapshots.ResourceSnapshot, "crs", _V1),
    Kind(NAMESPACED.resource_snapshot, snapshots.ResourceSnapshot, "rs"),
    Kind(CLUSTER_SCOPED.binding, binding.Binding, "crb", _V1),
    Kind(NAMESPACED.binding, binding.Binding, "rb"),
    Kind(kinds.WORK, work.Work, "", _V1),
    Kind(kinds.APPLIED_WORK, work.AppliedWork, "", _V1),
    Kind(CLUSTER_SCOPED.envelope, work.Envelope),
    Kind(NAMESPACED.envelope, work.Envelope),
    Kind(CLUSTER_SCOPED.override, overrides.ClusterResourceOverride, "", _V1 + _ALPHA),
    Kind(NAMESPACED.override, overrides.ResourceOverride, "", _V1 + _ALPHA),
    Kind(CLUSTER_SCOPED.override_snapshot, overrides.ClusterResourceOverrideSnapshot, "", _V1 + _ALPHA),
    Kind(NAMESPACED.override_snapshot, overrides.ResourceOverrideSnapshot, "", _V1 + _ALPHA),
    Kind(CLUSTER_SCOPED.strategy, staged.StagedUpdateStrategy, "csus", _V1 + _ALPHA, empty_status=True),
    Kind(NAMESPACED.strategy, staged.StagedUpdateStrategy, "sus", _V1),
    Kind(CLUSTER_SCOPED.run, staged.StagedUpdateRun, "csur", _V1 + _ALPHA),
    Kind(NAMESPACED.run, staged.StagedUpdateRun, "sur", _V1),
    Kind(CLUSTER_SCOPED.approval, staged.ApprovalRequest, "careq", _V1 + _ALPHA),
    Kind(NAMESPACED.approval, staged.ApprovalRequest, "areq", _V1),
    Kind(kinds.EVICTION, eviction.Eviction, "crpe", _ALPHA),
    Kind(kinds.DISRUPTION_BUDGET, eviction.DisruptionBudget, "crpdb", _ALPHA),
    Kind(kinds.SCHEDULER_PROFILE, scheduling.SchedulerProfile),
    Kind(kinds.CAPACITY_RESERVATION, scheduling.CapacityReservation),
    Kind(kinds.GANG, scheduling.PlacementGang),
    Kind(kinds.GROUP, scheduling.PlacementGroup),
    Kind(kinds.DESCHEDULING_POLICY, descheduling.DeschedulingPolicy),
    Kind(kinds.TENANT, tenants.Tenant),
    Kind(kinds.BUNDLE, delivery.Bundle),
    Kind(kinds.HEALTH_RULE, delivery.HealthRule),
    Kind(kinds.MAINTENANCE_WINDOW, windows.MaintenanceWindow),
    Kind(kinds.ANALYSIS_PROVIDER, analysis.AnalysisProvider),
    Kind(kinds.CLUSTER_DECISION, delivery.ClusterDecision, inline_status=True),
)
