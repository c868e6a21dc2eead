"""Dividing replicas among clusters."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Count, Model, Rule
from fleet.api.models.common import LabelSelector
from fleet.api.models.rules import Duration


class ClusterWeight(Model):
    selector: LabelSelector | None = None
    """The clusters that this entry is for, each on its own. By default, all."""
    weight: Annotated[int, Field(ge=0, le=1_000_000)] = 1
    """With 0 a cluster gets only its min, unless it must take over from a dead one."""
    min: Count | None = None
    """The fewest replicas of each workload."""
    max: Count | None = None
    """The most."""

    rules = (Rule("!has(self.min) || !has(self.max) || self.min <= self.max", "min must not be above max"),)


class Failback(Model):
    after: Duration
    """How long the cluster must have been in contact again."""


class ReplicaDivision(Model):
    """Divides the replicas of each placed workload among the clusters, instead of giving all to each."""

    divide: Literal["Weighted", "ByCapacity", "Packed"]
    """By the weights; by the weights times how many pods fit; or filling one cluster after another."""
    clusters: Annotated[list[ClusterWeight], Field(max_length=100)] | None = None
    """The first entry that matches a cluster counts. One that none matches has the weight 1."""
    failback: Failback | None = None
    """Gives a cluster that was dead its share back by itself. Without it, run `fleetctl rebalance`."""
    unschedulable_after: Duration | None = None
    """Under ByCapacity and Packed, how long replicas may fit on no node before they move. The default is 1m."""


class Share(Model):
    """One workload's replicas on one cluster."""

    workload: str
    """Its group, kind, namespace and name."""
    replicas: int
    """For an autoscaler, its minReplicas."""
    max_replicas: int | None = None
    path: str | None = None
    """Where the number goes, if not to spec.replicas."""


class FailedOver(Model):
    cluster: str
    back_since: datetime | None = None


class DivisionRecord(Model):
    failed_over: list[FailedOver] | None = None
    """The clusters whose shares have gone to the others."""
    rebalancing: bool | None = None
    problem: str | None = None
    """Why the replicas cannot be divided."""


class Unschedulable(Model):
    """The pods of a workload that fit on no node."""

    count: int
    since: datetime


class NodeGroup(Model):
    count: int
    free: dict[str, str]
    """What each of these nodes has free, at least."""
