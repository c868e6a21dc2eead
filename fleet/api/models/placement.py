"""Placements and their status."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Column, Model, Object
from fleet.api.models.common import Condition, Conditions, LabelSelector, NamespacedName
from fleet.api.models.policy import Policy
from fleet.api.models.reports import ResourceIdentifier, ResourceReports
from fleet.api.models.strategy import Strategy

SelectionScope = Literal["NamespaceWithResources", "NamespaceOnly", "NamespaceWithResourceSelectors"]


class ResourceSelector(Model):
    group: str
    """The API group; empty for core kinds."""
    version: str
    kind: str
    name: str | None = None
    """Selects one object. With neither a name nor a label selector, all objects of the kind are selected."""
    label_selector: LabelSelector | None = None
    selection_scope: SelectionScope = "NamespaceWithResources"
    """For a Namespace: with all that is in it, alone, or with what the other selectors select in it."""


class PlacementSpec(Model):
    resource_selectors: Annotated[list[ResourceSelector], Field(min_length=1, max_length=100)]
    """The objects on the hub to place. An object is selected if any selector matches it."""
    policy: Policy | None = None
    strategy: Strategy | None = None
    revision_history_limit: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many policy snapshots and resource snapshots to keep."""
    status_reporting_scope: Literal["ClusterScopeOnly", "NamespaceAccessible"] = "ClusterScopeOnly"
    """NamespaceAccessible copies the status into the selected namespace, as a ClusterResourcePlacementStatus."""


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
    """How many report the resources available."""


class PlacementStatus(Model):
    observed_generation: int | None = None
    """The generation of the placement that this status describes."""
    summary: Summary | None = None
    conditions: Conditions | None = None
    """Ready gives the overall answer; the others follow the steps of a rollout."""
    observed_resource_index: str | None = None
    """The revision that the conditions describe."""
    selected_resources: list[ResourceIdentifier] | None = None
    placement_statuses: list[PerClusterStatus] | None = None
    """One entry per cluster."""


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
    """Places objects from its own namespace on member clusters that already have that namespace."""

    spec: PlacementSpec
    status: PlacementStatus | None = None

    columns = _status_columns(".status")


class ClusterResourcePlacement(ResourcePlacement):
    """Places cluster-scoped objects, and namespaces with what is in them, on member clusters."""


class ClusterResourcePlacementStatus(Object):
    """A copy of a ClusterResourcePlacement's status, for those who can read only its namespace. Written by Fleet."""

    source_status: PlacementStatus
    last_updated_time: datetime

    columns = _status_columns(".sourceStatus")
