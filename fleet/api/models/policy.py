"""The scheduling policy: which clusters a placement goes to."""

from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Count, Model, Rule
from fleet.api.models.common import LabelSelector
from fleet.api.models.rules import SUBDOMAIN_PATTERN, LabelKeyOrEmpty, LabelValue, unique
from fleet.api.models.scheduling import PolicyExtensions

ClusterName = Annotated[str, Field(max_length=63, pattern=f"^{SUBDOMAIN_PATTERN}$")]


class PropertyRequirement(Model):
    name: str
    """A property, such as kubernetes-fleet.io/node-count or resources.kubernetes-fleet.io/available-cpu. After
    resources.kubernetes-fleet.io/ comes total-, allocatable- or available-, and any resource, such as nvidia.com/gpu.
    """
    operator: str
    """Gt, Ge, Lt, Le, Eq or Ne."""
    values: Annotated[list[str], Field(max_length=1)]
    """One quantity."""


class PropertySelector(Model):
    """Matches clusters whose properties meet every requirement. Only in required affinity terms."""

    match_expressions: list[PropertyRequirement]
    """A cluster fails a requirement, even Ne, if it lacks the property or its value is no quantity. Two requirements
    must not contradict each other.
    """


class PropertySorter(Model):
    """Scales the weight by where a cluster's value lies among the others. Only in preferred affinity terms."""

    name: str
    """The property to sort by."""
    sort_order: Literal["Ascending", "Descending"]
    """Descending prefers the highest value."""


class ClusterSelectorTerm(Model):
    label_selector: LabelSelector | None = None
    property_selector: PropertySelector | None = None
    property_sorter: PropertySorter | None = None


class CelSelector(Model):
    """Matches clusters for which every expression is true."""

    expressions: Annotated[list[Annotated[str, Field(min_length=1, max_length=1024)]], Field(max_length=10)]
    """CEL over `cluster`, which has name, labels, properties and taints. semver() and quantity() compare versions and
    amounts. A loop inside a loop makes the placement invalid. An expression that fails for a cluster rejects that
    cluster alone.
    """


class PlacementTerm(ClusterSelectorTerm):
    cel_selector: CelSelector | None = None


class RequiredTerm(PlacementTerm):
    rules = (Rule("!has(self.propertySorter)", "propertySorter is allowed only in a preferred affinity term"),)


class Preference(PlacementTerm):
    rules = (Rule("!has(self.propertySelector)", "propertySelector is allowed only in a required affinity term"),)


class ClusterSelector(Model):
    cluster_selector_terms: Annotated[list[RequiredTerm], Field(max_length=10)]
    """A cluster must match at least one term."""


class PreferredTerm(Model):
    weight: Annotated[int, Field(ge=-100, le=100)]
    """Added to the score of each cluster that matches."""
    preference: Preference
    """The clusters that get the weight."""


class ClusterAffinity(Model):
    required_during_scheduling_ignored_during_execution: ClusterSelector | None = None
    """Only clusters that match are chosen. One that stops matching keeps what it has."""
    preferred_during_scheduling_ignored_during_execution: list[PreferredTerm] | None = None
    """Ranks the clusters. Only for PickN."""


class Affinity(Model):
    cluster_affinity: ClusterAffinity | None = None
    """The clusters that are required, and those that are preferred."""


class SpreadConstraint(Model):
    topology_key: str
    """The cluster label whose values are the domains."""
    max_skew: Annotated[int, Field(ge=1, le=2**31 - 1)] = 1
    """The largest allowed difference between the numbers of clusters chosen in two domains. A domain with no usable
    cluster counts as empty, which caps every other at this number.
    """
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    """Whether a cluster that would pass maxSkew is refused, or only ranked last."""


class Toleration(Model):
    key: LabelKeyOrEmpty | None = None
    """The taint's key. Empty, with operator Exists, tolerates every taint."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """Equal compares the value too. Exists takes any."""
    value: LabelValue | None = None
    """The taint's value."""
    effect: Literal["NoSchedule"] | None = None
    """The taint's effect. Without it, any."""

    rules = (
        Rule(
            "self.operator != 'Exists' || self.?value.orValue('') == ''", "value must be empty when operator is Exists"
        ),
        Rule("self.operator == 'Exists' || self.?key.orValue('') != ''", "operator must be Exists when key is empty"),
    )


class Policy(PolicyExtensions):
    """Which clusters to place on. Without a policy, all of them."""

    placement_type: Literal["PickAll", "PickN", "PickFixed"] = "PickAll"
    """Every cluster that fits, the best numberOfClusters, or those in clusterNames. Cannot be changed."""
    cluster_names: Annotated[list[ClusterName], Field(max_length=100), unique("cluster names")] | None = None
    """Only for PickFixed."""
    number_of_clusters: Count | None = None
    """Only for PickN. Zero takes the resources off every cluster and keeps the placement."""
    affinity: Affinity | None = None
    """Selects and ranks clusters by labels and properties. Not for PickFixed."""
    topology_spread_constraints: list[SpreadConstraint] | None = None
    """Spreads the chosen clusters over domains such as regions. Only for PickN. A cluster without the label can still
    be chosen, unless the affinity requires the label.
    """
    tolerations: Annotated[list[Toleration], Field(max_length=100), unique("tolerations")] | None = None
    """The cluster taints to disregard. They can be added, but not changed or removed."""


def _no(field: str) -> str:
    return f"size(self.?{field}.orValue([])) == 0"


class PlacementPolicy(Policy):
    """Which clusters to place on. Without a policy, all of them."""

    rules = (
        *Policy.rules,
        Rule(
            "self.?preemption.orValue('') != 'LowerPriority' || has(self.requests) && !has(self.gang)",
            "preemption needs requests, and is not for the members of a gang",
        ),
        Rule(
            f"""self.placementType != 'PickFixed' || !has(self.affinity) && !has(self.numberOfClusters)
            && {_no("topologySpreadConstraints")} && {_no("tolerations")}""",
            "affinity, numberOfClusters, topologySpreadConstraints, and tolerations cannot be set "
            "when placementType is PickFixed",
        ),
        Rule(
            f"""self.placementType != 'PickAll'
            || {_no("clusterNames")} && !has(self.numberOfClusters) && {_no("topologySpreadConstraints")}""",
            "clusterNames, numberOfClusters, and topologySpreadConstraints cannot be set when placementType is PickAll",
        ),
        Rule(
            f"""self.placementType != 'PickAll'
            || {_no("affinity.?clusterAffinity.?preferredDuringSchedulingIgnoredDuringExecution")}""",
            "preferredDuringSchedulingIgnoredDuringExecution cannot be set when placementType is PickAll",
        ),
        Rule(
            f"self.placementType != 'PickN' || {_no('clusterNames')} && has(self.numberOfClusters)",
            "clusterNames cannot be set and numberOfClusters must be set when placementType is PickN",
        ),
    )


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
