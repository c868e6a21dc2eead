"""The strategy: how a placement's resources are rolled out, applied, reported on and removed."""

from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Count, Model, Rule
from fleet.api.models.rules import Duration

ClusterAmount = Count | Annotated[str, Field(pattern=r"^((100|[0-9]{1,2})%|[0-9]+)$")]


OnFailure = Literal["Stop", "Rollback"]


class ServerSideApplyConfig(Model):
    force: bool | None = None
    """Take fields from other field managers in a conflict."""


class ApplyStrategy(Model):
    """How the member agent writes objects."""

    type: Literal["ClientSideApply", "ServerSideApply", "ReportDiff"] = "ClientSideApply"
    """ClientSideApply sets the manifest's fields, removes those that it has dropped, and keeps the rest. An object too
    large for its last-applied annotation is applied server-side. ReportDiff only compares, but adds Fleet's owner
    reference unless whenToTakeOver is Never.
    """
    comparison_option: Literal["PartialComparison", "FullComparison"] = "PartialComparison"
    """PartialComparison ignores fields that the hub's copy does not set. FullComparison counts them, the API server's
    defaults included. At most 100 differences are reported for an object.
    """
    when_to_apply: Literal["Always", "IfNotDrifted"] = "Always"
    """Always reverts edits made on the member. IfNotDrifted keeps and reports them."""
    when_to_take_over: Literal["Always", "IfNoDiff", "Never"] = "Always"
    """Whether to adopt an object that already exists on the member."""
    allow_co_ownership: bool | None = None
    """Also apply objects that have an owner outside Fleet."""
    server_side_apply_config: ServerSideApplyConfig | None = None
    """Only for ServerSideApply."""


class ReportBackStrategy(Model):
    """Whether the status of applied objects is brought back to the hub."""

    type: Literal["Disabled", "Mirror", "Aggregate"] = "Disabled"
    """Mirror copies each status to the destination. Aggregate sums the clusters' counts in the hub's workloads."""
    destination: Literal["OriginalResource", "WorkAPI"] | None = None
    """The hub's copy of each object, or the status of its Work. OriginalResource needs a policy of exactly one cluster.
    """


class DeleteStrategy(Model):
    propagation_policy: Literal["Delete", "Abandon"] = "Delete"
    """Abandon leaves the objects running on the members when the placement is deleted. A cluster that the policy drops
    is still emptied.
    """


class RollingUpdate(Model):
    max_unavailable: ClusterAmount = "25%"
    """How many of the target clusters may be unavailable at once: a number, or a percentage rounded up."""
    max_surge: ClusterAmount = "25%"
    """How many clusters beyond the target may hold the resources during a move."""
    unavailable_period_seconds: Count = 60
    """How long to wait before objects whose availability cannot be tracked count as available."""
    progress_deadline: Duration | None = None
    """A new release has failed if a cluster is not available this long after it got it. With Rollback, 10m."""
    on_failure: OnFailure | None = None
    """Stop, the default, lets a failed release go no further. Rollback also takes it back."""


class Pipeline(Model):
    strategy_name: Annotated[str, Field(min_length=1, max_length=253)]
    """The staged update strategy that has the stages."""
    on_failure: OnFailure = "Stop"
    """Stop leaves a failed release where it is. Rollback takes it back."""


class Strategy(Model):
    """How changes reach the chosen clusters."""

    type: Literal["RollingUpdate", "External"] = "RollingUpdate"
    """External leaves the rollout to staged update runs, and cannot be changed back."""
    rolling_update: RollingUpdate | None = None
    """The budgets of a rolling update."""
    pipeline: Pipeline | None = None
    """Starts a staged run for every change. The type must be External."""
    apply_strategy: ApplyStrategy | None = None
    delete_strategy: DeleteStrategy | None = None
    """What deleting the placement does on the members."""
    report_back_strategy: ReportBackStrategy | None = None

    # Not on the nested models, which bindings and Works share.
    rules = (
        Rule("self.type == 'External' || !has(self.pipeline)", "pipeline needs the strategy type External"),
        Rule(
            "self.type != 'External' || !has(self.rollingUpdate)",
            "rollingUpdate cannot be set when the strategy type is External",
        ),
        Rule(
            "!self.?applyStrategy.?serverSideApplyConfig.hasValue() || self.applyStrategy.type == 'ServerSideApply'",
            "serverSideApplyConfig can be set only when applyStrategy.type is ServerSideApply",
        ),
        Rule(
            "self.?reportBackStrategy.?type.orValue('') != 'Mirror' || has(self.reportBackStrategy.destination)",
            "when reportBackStrategy.type is 'Mirror', a destination must be specified",
        ),
    )
