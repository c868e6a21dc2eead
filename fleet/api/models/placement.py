"""Placements and their status."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from fleet.api.models.base import Column, Model, Object, Rule
from fleet.api.models.common import Condition, Conditions, LabelSelector, NamespacedName
from fleet.api.models.policy import PlacementPolicy
from fleet.api.models.reports import ResourceIdentifier, ResourceReports
from fleet.api.models.rollout import RolloutRecord
from fleet.api.models.rules import NAME_FITS_IN_A_LABEL
from fleet.api.models.strategy import Strategy

SelectionScope = Literal["NamespaceWithResources", "NamespaceOnly", "NamespaceWithResourceSelectors"]
_IS_NAMESPACE = "s.group == '' && s.version == 'v1' && s.kind == 'Namespace'"
_SCOPES_THE_OTHERS = f"{_IS_NAMESPACE} && s.selectionScope == 'NamespaceWithResourceSelectors'"


class ResourceSelector(Model):
    group: str
    """The API group; empty for core kinds."""
    version: str
    """The API version, such as v1."""
    kind: str
    """Such as Namespace or ClusterRole."""
    name: str | None = None
    """Selects one object. With neither a name nor a label selector, all objects of the kind are selected."""
    label_selector: LabelSelector | None = None
    selection_scope: SelectionScope = "NamespaceWithResources"
    """For a Namespace: with all that is in it, alone, or with what the other selectors select in it."""
    with_references: bool | None = None
    """Also selects the ConfigMaps, Secrets, ServiceAccount and claims that the selected workloads name."""

    rules = (
        Rule(
            "self.?name.orValue('') == '' || !has(self.labelSelector)",
            "name and labelSelector are mutually exclusive in a resource selector",
        ),
    )


ResourceSelectors = Annotated[
    list[ResourceSelector],
    Field(min_length=1, max_length=100),
    Rule(
        f"size(self.filter(s, {_SCOPES_THE_OTHERS})) <= 1",
        "only one namespace selector with NamespaceWithResourceSelectors mode is allowed",
    ),
    Rule(
        f"!self.exists(s, {_SCOPES_THE_OTHERS} && (s.?name.orValue('') == '' || has(s.labelSelector)))",
        "namespace selector with NamespaceWithResourceSelectors mode must select by name (not by label)",
    ),
    Rule(
        f"!self.exists(s, {_SCOPES_THE_OTHERS}) || self.exists_one(s, {_IS_NAMESPACE})",
        "when using NamespaceWithResourceSelectors mode, only one namespace selector is allowed "
        "(cannot mix with other namespace selectors)",
    ),
]


class Dependency(Model):
    name: Annotated[str, Field(min_length=1, max_length=63)]
    """The name of a placement."""
    scope: Literal["Cluster", "Namespaced"] | None = None
    """Cluster lets a ResourcePlacement name a ClusterResourcePlacement. By default, the scope of this placement."""


class PlacementSpec(Model):
    resource_selectors: ResourceSelectors
    """The objects on the hub to place. An object is selected if any selector matches it. One object can have 1.4 MB as
    JSON. The namespaces default, kube-* and fleet-* cannot be selected.
    """
    policy: PlacementPolicy | None = None
    strategy: Strategy | None = None
    depends_on: Annotated[list[Dependency], Field(max_length=20)] | None = None
    """A cluster gets no new release of this placement until these are available there."""
    revision_history_limit: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many policy snapshots and resource snapshots to keep. A revision that a cluster still runs, or that a run or
    a rollback needs, is kept beyond this. It also limits a pipeline's finished runs.
    """
    status_reporting_scope: Literal["ClusterScopeOnly", "NamespaceAccessible"] = "ClusterScopeOnly"
    """NamespaceAccessible copies the status into the selected namespace, as a ClusterResourcePlacementStatus."""

    rules: ClassVar[tuple[Rule, ...]] = (
        Rule("has(self.policy) || !has(oldSelf.policy)", "policy cannot be removed once set"),
        Rule(
            "!has(self.policy) || self.policy.placementType == oldSelf.?policy.?placementType.orValue('PickAll')",
            "placement type is immutable",
        ),
        Rule(
            "self.?strategy.?type.orValue('') == 'External' || oldSelf.?strategy.?type.orValue('') != 'External'",
            "cannot change rollout strategy type from 'External' to other types",
        ),
    )


class ClusterPlacementSpec(PlacementSpec):
    rules = (
        *PlacementSpec.rules,
        Rule(
            "!has(self.dependsOn) || self.dependsOn.all(d, !has(d.scope) || d.scope == 'Cluster')",
            "a ClusterResourcePlacement can depend only on others of its kind",
        ),
        Rule("self.statusReportingScope == oldSelf.statusReportingScope", "statusReportingScope is immutable"),
        Rule(
            """self.statusReportingScope != 'NamespaceAccessible'
            || self.resourceSelectors.exists_one(s, s.kind == 'Namespace')""",
            "when statusReportingScope is NamespaceAccessible, "
            "exactly one resourceSelector with kind 'Namespace' is required",
        ),
    )


class PerClusterStatus(ResourceReports):
    cluster_name: str | None = None
    """Absent from an entry that stands for a cluster which could not be found."""
    observed_resource_index: str | None = None
    """The revision that this cluster's conditions describe."""
    applicable_cluster_resource_overrides: list[str] | None = None
    applicable_resource_overrides: list[NamespacedName] | None = None
    conditions: list[Condition] | None = None


class Summary(Model):
    """Counts of clusters. They are complete even when placementStatuses is cut."""

    desired: int | None = None
    """How many the policy asks for."""
    selected: int | None = None
    """How many the scheduler has chosen."""
    updated: int | None = None
    """How many have the latest revision and overrides."""
    available: int | None = None
    """How many are in contact and serve some revision."""


class Hold(Model):
    """A change that Fleet wants to make on some clusters, and why it waits."""

    action: str | None = None
    """Bind, Update, Scale or Remove."""
    cause: str | None = None
    """Who wants it, such as Rollout, Run, Rollback, Division, Move, Drain or Deletion."""
    reason: str | None = None
    message: str | None = None
    clusters: list[str] | None = None
    token: str | None = None
    """For the reason RemovalHeld: what the annotation fleetctl.dev/confirm-removal must hold for it to go ahead."""
    objects: list[str] | None = None
    """The first 200 of the objects that a held revision would drop."""


class PlacementStatus(Model):
    observed_generation: int | None = None
    """The generation of the placement that this status describes."""
    summary: Summary | None = None
    holds: list[Hold] | None = None
    """Absent while nothing waits."""
    rollout: RolloutRecord | None = None
    """The latest releases, and whether one is rejected or the rollout is paused."""
    misplaced_clusters: list[str] | None = None
    """Chosen clusters whose labels no longer meet the required affinity. The next edit of the policy drops them."""
    unreachable_clusters: list[str] | None = None
    """Clusters that have missed their heartbeats. Their entries in `placementStatuses` are what they last reported."""
    conditions: Conditions | None = None
    """Ready gives the overall answer; the others follow the steps of a rollout."""
    observed_resource_index: str | None = None
    """The revision that the conditions describe."""
    selected_resources: list[ResourceIdentifier] | None = None
    placement_statuses: list[PerClusterStatus] | None = None
    """One entry per cluster. A status that would pass 1 MB keeps those that need attention first."""


def _status_columns(root: str) -> tuple[Column, ...]:
    ready = f'{root}.conditions[?(@.type=="Ready")]'
    return (
        Column("Ready", f"{ready}.status"),
        Column("Reason", f"{ready}.reason"),
        *(Column(count.title(), f"{root}.summary.{count}", "integer") for count in Summary.model_fields),
        Column("Revision", f"{root}.observedResourceIndex", wide=True),
        Column("Message", f"{ready}.message", wide=True),
    )


class ResourcePlacement(Object):
    """Places objects from its own namespace on member clusters that have that namespace, or where a Tenant creates it.
    It can be in default, but not in a kube-* or fleet-* namespace.
    """

    spec: PlacementSpec
    status: PlacementStatus | None = None

    rules = (NAME_FITS_IN_A_LABEL,)
    columns = _status_columns(".status")


class ClusterResourcePlacement(ResourcePlacement):
    """Places cluster-scoped objects, and namespaces with what is in them, on member clusters."""

    spec: ClusterPlacementSpec


class ClusterResourcePlacementStatus(Object):
    """A copy of a ClusterResourcePlacement's status, for those who can read only its namespace. Written by Fleet."""

    source_status: PlacementStatus
    last_updated_time: datetime

    columns = _status_columns(".sourceStatus")
