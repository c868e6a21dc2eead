"""The scheduling policy: which clusters a placement goes to."""

from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Count, Model
from fleet.api.models.common import LabelSelector


class PropertyRequirement(Model):
    name: str
    """A property, such as kubernetes-fleet.io/node-count or resources.kubernetes-fleet.io/available-cpu."""
    operator: str
    """Gt, Ge, Lt, Le, Eq or Ne."""
    values: Annotated[list[str], Field(max_length=1)]
    """One quantity."""


class PropertySelector(Model):
    """Matches clusters whose properties meet every requirement. Only in required affinity terms."""

    match_expressions: list[PropertyRequirement]


class PropertySorter(Model):
    """Scales the weight by where a cluster's value lies among the others. Only in preferred affinity terms."""

    name: str
    sort_order: Literal["Ascending", "Descending"]
    """Descending prefers the highest value."""


class ClusterSelectorTerm(Model):
    label_selector: LabelSelector | None = None
    property_selector: PropertySelector | None = None
    property_sorter: PropertySorter | None = None


class ClusterSelector(Model):
    cluster_selector_terms: Annotated[list[ClusterSelectorTerm], Field(max_length=10)]
    """A cluster must match at least one term."""


class PreferredTerm(Model):
    weight: Annotated[int, Field(ge=-100, le=100)]
    """Added to the score of each cluster that matches."""
    preference: ClusterSelectorTerm


class ClusterAffinity(Model):
    required_during_scheduling_ignored_during_execution: ClusterSelector | None = None
    """Only clusters that match are chosen. One that stops matching keeps what it has."""
    preferred_during_scheduling_ignored_during_execution: list[PreferredTerm] | None = None
    """Ranks the clusters. Only for PickN."""


class Affinity(Model):
    cluster_affinity: ClusterAffinity | None = None


class SpreadConstraint(Model):
    topology_key: str
    """The cluster label whose values are the domains."""
    max_skew: Annotated[int, Field(ge=1, le=2**31 - 1)] = 1
    """The largest allowed difference between the numbers of clusters chosen in two domains."""
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"


class Toleration(Model):
    key: str | None = None
    """The taint's key. Empty, with operator Exists, tolerates every taint."""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str | None = None
    effect: Literal["NoSchedule"] | None = None


class Policy(Model):
    """Which clusters to place on. Without a policy, all of them."""

    placement_type: Literal["PickAll", "PickN", "PickFixed"] = "PickAll"
    """Every cluster that fits, the best numberOfClusters, or those in clusterNames. Cannot be changed."""
    cluster_names: Annotated[list[str], Field(max_length=100)] | None = None
    """Only for PickFixed."""
    number_of_clusters: Count | None = None
    """Only for PickN. Zero takes the resources off every cluster and keeps the placement."""
    affinity: Affinity | None = None
    """Selects and ranks clusters by labels and properties. Not for PickFixed."""
    topology_spread_constraints: list[SpreadConstraint] | None = None
    """Spreads the chosen clusters over domains such as regions. Only for PickN."""
    tolerations: Annotated[list[Toleration], Field(max_length=100)] | None = None
    """The cluster taints to disregard. They can be added, but not changed or removed."""


class ClusterScore(Model):
    affinity_score: int | None = None
    priority_score: int | None = None
    """The score from topology spread."""


class ClusterDecision(Model):
    """What the scheduler decided about one cluster, and why."""

    cluster_name: str
    selected: bool
    cluster_score: ClusterScore | None = None
    reason: str
