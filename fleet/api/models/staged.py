"""Staged updates: strategies, runs and approvals."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.analysis import Analysis, AnalysisStatus
from fleet.api.models.base import Column, Int32, Model, Object, Rule
from fleet.api.models.binding import BoundOverrides
from fleet.api.models.common import ConditionsStatus, LabelSelector
from fleet.api.models.rules import NAME_FITS_IN_A_LABEL, Duration, immutable
from fleet.api.models.strategy import ApplyStrategy, ClusterAmount

TaskType = Literal["Approval", "TimedWait", "Analysis"]
_MOST_AFTER_TASKS = 8
Concurrency = Annotated[
    Int32 | Annotated[str, Field(pattern=r"^(100|[1-9][0-9]?)%$")],
    Rule("type(self) != int || self >= 1", "maxConcurrency must be at least 1"),
]
_APPROVAL_HAS_NO_WAIT = Rule(
    "self.type != 'Approval' || !has(self.waitTime)", "AfterStageTaskType is Approval, waitTime is not allowed"
)


class StageTask(Model):
    type: TaskType
    """Wait for an approval, for waitTime or for good metrics. Only Approval can come before a stage."""
    wait_time: Annotated[str, Field(pattern=r"^(?:(?:0|[1-9][0-9]*)(\.[0-9]+)?(?:s|m|h))+$")] | None = None
    """Only for TimedWait: a duration such as 30s or 1h30m."""


class BeforeStageTask(StageTask):
    rules = (
        _APPROVAL_HAS_NO_WAIT,
        Rule("self.type != 'TimedWait'", "BeforeStageTaskType cannot be TimedWait"),
        Rule("self.type != 'Analysis'", "an Analysis judges a stage's clusters, so put it in afterStageTasks"),
    )


class AfterStageTask(StageTask):
    analysis: Analysis | None = None
    """Only for Analysis."""

    rules = (
        _APPROVAL_HAS_NO_WAIT,
        Rule("self.type != 'TimedWait' || has(self.waitTime)", "AfterStageTaskType is TimedWait, waitTime is required"),
        Rule("(self.type == 'Analysis') == has(self.analysis)", "type Analysis and the field analysis go together"),
        Rule("self.type != 'Analysis' || !has(self.waitTime)", "an Analysis has an interval, and no waitTime"),
    )


class Stage(Model):
    name: Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]+$")]
    """Unique in the strategy."""
    label_selector: LabelSelector | None = None
    """The clusters of this stage. An empty selector matches all, an absent one none."""
    sorting_label_key: str | None = None
    """A label whose integer value orders the clusters. Without it they go by name."""
    max_concurrency: Concurrency = 1
    """How many of the stage's clusters are updated at once: a number, or a percentage rounded down to at least 1."""
    progress_deadline: Duration | None = None
    """How long a cluster may take to become available, and an analysis may go without data. In a pipeline, 10m."""
    max_failures: ClusterAmount | None = None
    """How many clusters may miss the deadline: a number, or a percentage of the stage rounded down. By default none."""
    before_stage_tasks: Annotated[list[BeforeStageTask], Field(max_length=1)] | None = None
    """An approval to wait for before the stage starts."""
    after_stage_tasks: (
        Annotated[
            list[AfterStageTask],
            Field(max_length=_MOST_AFTER_TASKS),
            Rule("self.filter(t, t.type != 'Analysis').size() <= 2", "must have at most 2 items besides analyses"),
        ]
        | None
    ) = None
    """An approval, a timed wait and analyses, which run side by side before the next stage starts."""


class StagedUpdateStrategySpec(Model):
    stages: Annotated[list[Stage], Field(max_length=31)]
    """Run in order. Each of the placement's clusters must be in exactly one."""


class StagedUpdateStrategy(Object):
    """The stages in which a run updates clusters."""

    spec: StagedUpdateStrategySpec


RunState = Annotated[
    Literal["Initialize", "Run", "Stop"],
    Rule(
        "oldSelf == 'Initialize' ? self != 'Stop' : self != 'Initialize'",
        "invalid state transition",
        "'invalid state transition: cannot transition from %s to %s'.format([oldSelf, self])",
    ),
]


class RunSpec(Model):
    placement_name: Annotated[str, Field(max_length=255), immutable("placementName is immutable")]
    """The placement to roll out. Its strategy type must be External."""
    resource_snapshot_index: str | None = None
    """The revision to roll out. Without it, the latest."""
    staged_rollout_strategy_name: Annotated[str, immutable("stagedRolloutStrategyName is immutable")]
    """The staged update strategy that has the stages."""
    state: RunState = "Initialize"
    """Initialize only plans the stages. Run starts or resumes, and Stop pauses. It can change from Initialize to Run,
    and between Run and Stop.
    """

    rules = (
        Rule(
            """(has(self.resourceSnapshotIndex) ? self.resourceSnapshotIndex : '')
            == (has(oldSelf.resourceSnapshotIndex) ? oldSelf.resourceSnapshotIndex : '')""",
            "resourceSnapshotIndex is immutable",
        ),
    )


class TaskStatus(ConditionsStatus):
    type: TaskType
    approval_request_name: str | None = None
    analysis: AnalysisStatus | None = None


class ClusterUpdateStatus(ConditionsStatus, BoundOverrides):
    cluster_name: str


class StageStatus(ConditionsStatus):
    stage_name: str
    clusters: list[ClusterUpdateStatus]
    before_stage_task_status: Annotated[list[TaskStatus], Field(max_length=1)] | None = None
    after_stage_task_status: Annotated[list[TaskStatus], Field(max_length=_MOST_AFTER_TASKS)] | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None


class RunStatus(ConditionsStatus):
    policy_snapshot_index_used: str | None = None
    policy_observed_cluster_count: int | None = None
    resource_snapshot_index_used: str | None = None
    applied_strategy: ApplyStrategy | None = None
    staged_update_strategy_snapshot: StagedUpdateStrategySpec | None = None
    """The strategy as it was when the run was planned."""
    stages_status: list[StageStatus] | None = None
    deletion_stage_status: StageStatus | None = None
    """The last stage, which empties the clusters that are no longer chosen."""
    verdict: str | None = None
    """Why the release has failed, if that is what ended the run."""


class StagedUpdateRun(Object):
    """Rolls one revision of a placement out, stage by stage. It waits up to 10 minutes for a placement or a strategy
    that is not there yet.
    """

    spec: RunSpec
    status: RunStatus | None = None

    rules = (NAME_FITS_IN_A_LABEL,)
    columns = (
        Column("Placement", ".spec.placementName"),
        Column("Revision", ".status.resourceSnapshotIndexUsed"),
        Column("State", ".spec.state"),
        Column.condition("Initialized"),
        Column.condition("Progressing"),
        Column.condition("Succeeded"),
        Column("Strategy", ".spec.stagedRolloutStrategyName", wide=True),
    )


class ApprovalRequestSpec(Model):
    parent_stage_rollout: str
    """The run that waits."""
    target_stage: str
    """The stage before or after which it waits."""


class ApprovalRequest(Object):
    """A run's request to go on, named <run>-before-<stage> or <run>-after-<stage>. Grant it by adding the condition
    Approved=True, with the request's observedGeneration, to its status. One that was made beforehand is replaced.
    """

    spec: Annotated[ApprovalRequestSpec, immutable("The spec field is immutable")]
    status: ConditionsStatus | None = None

    columns = (
        Column("Run", ".spec.parentStageRollout"),
        Column("Stage", ".spec.targetStage"),
        Column.condition("Approved"),
    )
