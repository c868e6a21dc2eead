"""Evictions, and the budgets that limit them."""

from typing import Annotated

from pydantic import Field

from fleet.api.models.base import Column, Int32, Model, Object
from fleet.api.models.common import Condition

Name = Annotated[str, Field(max_length=255)]
BudgetAmount = Int32 | str


class EvictionSpec(Model):
    placement_name: Name
    """The ClusterResourcePlacement."""
    cluster_name: Name
    """The cluster to take it off."""


class EvictionStatus(Model):
    conditions: list[Condition] | None = None


class Eviction(Object):
    """A request, judged once, to take a placement off one cluster. Taint the cluster to keep it from coming back."""

    spec: EvictionSpec
    status: EvictionStatus | None = None

    columns = (
        Column("Placement", ".spec.placementName"),
        Column("Cluster", ".spec.clusterName"),
        Column.condition("Valid"),
        Column.condition("Executed"),
        Column.condition("Executed", "message", name="Message", wide=True),
    )


class DisruptionBudgetSpec(Model):
    max_unavailable: BudgetAmount | None = None
    """How many clusters may be unavailable after an eviction: a number or a percentage. Not for PickAll."""
    min_available: BudgetAmount | None = None
    """How many clusters must stay available: a number or, except for PickAll, a percentage."""


class DisruptionBudget(Object):
    """Limits evictions of the ClusterResourcePlacement that has the same name."""

    spec: DisruptionBudgetSpec

    columns = (Column("Min-Available", ".spec.minAvailable"), Column("Max-Unavailable", ".spec.maxUnavailable"))
