"""Evictions, and the budgets that limit them."""

from typing import Annotated

from pydantic import Field

from fleet.api.models.base import Column, Int32, Model, Object, Rule
from fleet.api.models.common import Condition
from fleet.api.models.rules import immutable

Name = Annotated[str, Field(max_length=255)]
BudgetAmount = Annotated[
    Int32 | str,
    Rule(
        "type(self) == string ? self.matches('^(100|[0-9]{1,2})%$') : self >= 0",
        "If supplied value is String should match regex '^(100|[0-9]{1,2})%$' "
        "or If supplied value is Integer must be greater than or equal to 0",
    ),
]


class EvictionSpec(Model):
    placement_name: Annotated[Name, immutable("The PlacementName field is immutable")]
    """The ClusterResourcePlacement."""
    cluster_name: Annotated[Name, immutable("The ClusterName field is immutable")]
    """The cluster to take it off."""


class EvictionStatus(Model):
    conditions: list[Condition] | None = None


class Eviction(Object):
    """A request, judged once, to take a placement off one cluster. Taint the cluster to keep it from coming back. The
    condition Executed=True means that the removal has begun. The hub deletes an eviction 24 hours after its verdict,
    unless it has an owner or came from kubectl apply, server-side apply or Helm.
    """

    spec: EvictionSpec
    status: EvictionStatus | None = None

    columns = (
        Column("Placement", ".spec.placementName"),
        Column("Cluster", ".spec.clusterName"),
        Column.condition("Valid"),
        Column.condition("Executed"),
        # The last condition, since an invalid eviction has no Executed.
        Column("Message", ".status.conditions[-1:].message", wide=True),
    )


class DisruptionBudgetSpec(Model):
    max_unavailable: BudgetAmount | None = None
    """How many clusters may be unavailable after an eviction: a number or a percentage. Not for PickAll."""
    min_available: BudgetAmount | None = None
    """How many clusters must stay available: a number or, except for PickAll, a percentage."""

    rules = (
        Rule(
            "!has(self.maxUnavailable) || !has(self.minAvailable)",
            "Both MaxUnavailable and MinAvailable cannot be specified",
        ),
    )


class DisruptionBudget(Object):
    """Limits evictions, drains, moves and preemption of the ClusterResourcePlacement that has the same name.
    Percentages are of numberOfClusters, and round up. A budget with neither field lets no copy go.
    """

    spec: DisruptionBudgetSpec

    columns = (Column("Min-Available", ".spec.minAvailable"), Column("Max-Unavailable", ".spec.maxUnavailable"))
