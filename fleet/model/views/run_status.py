"""A run's status, which holds its plan and all of its progress."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from fleet.api import names
from fleet.api.conditions import Condition, Conditions, find, is_false, read_conditions, write_conditions
from fleet.api.meta import Json, without_empty
from fleet.api.strategy import ApplyStrategy
from fleet.api.times import format_time, parse_time
from fleet.model.views.binding import Release
from fleet.model.views.measurements import Tally

DELETE_STAGE = "kubernetes-fleet.io/deleteStage"
APPROVAL, TIMED_WAIT, ANALYSIS = "Approval", "TimedWait", "Analysis"
_TASK_DONE = {APPROVAL: "ApprovalRequestApproved", TIMED_WAIT: "WaitTimeElapsed", ANALYSIS: "AnalysisPassed"}
SKIPPED = "Skipped: "
"""Starts the message of a cluster that the run has passed over."""


@dataclass(slots=True, kw_only=True)
class Part:
    """The run, a stage, a task or a cluster."""

    conditions: Conditions = ()

    def get(self, type_: str) -> Condition | None:
        return find(self.conditions, type_)

    @property
    def finished(self) -> bool:
        return self.get("Succeeded") is not None

    def _wire(self, **fields: object) -> Json:
        return without_empty(fields | {"conditions": write_conditions(self.conditions)})


@dataclass(slots=True)
class ClusterProgress(Part):
    name: str
    release: Release

    @classmethod
    def from_wire(cls, raw: Json, snapshot: str) -> Self:
        release = Release.from_wire(raw | {"resourceSnapshotName": snapshot})
        return cls(raw["clusterName"], release, conditions=read_conditions(raw))

    def to_wire(self) -> Json:
        return self._wire(clusterName=self.name, **self.release.to_wire() | {"resourceSnapshotName": None})

    @property
    def in_flight(self) -> bool:
        return self.get("Started") is not None and not self.finished

    @property
    def skipped(self) -> bool:
        outcome = self.get("Succeeded")
        return outcome is not None and outcome.message.startswith(SKIPPED)

    @property
    def failed(self) -> bool:
        return is_false(self.conditions, "Succeeded")

    @property
    def passed(self) -> bool:
        return self.finished and not self.failed and not self.skipped


@dataclass(slots=True)
class TaskProgress(Part):
    type: str
    request: str = ""
    tally: Tally = Tally()  # noqa: RUF009 - it is immutable

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        tally = Tally.from_wire(raw.get("analysis") or {})
        return cls(raw["type"], raw.get("approvalRequestName", ""), tally, conditions=read_conditions(raw))

    def to_wire(self) -> Json:
        analysis = self.tally.to_wire() if self.tally.taken else None
        return self._wire(type=self.type, approvalRequestName=self.request, analysis=analysis)

    @property
    def finished(self) -> bool:
        return self.get(_TASK_DONE[self.type]) is not None


@dataclass(slots=True)
class StageProgress(Part):
    name: str
    clusters: list[ClusterProgress] = field(default_factory=list)
    before: list[TaskProgress] = field(default_factory=list)
    after: list[TaskProgress] = field(default_factory=list)
    start: float | None = None
    end: float | None = None

    @classmethod
    def from_wire(cls, raw: Json, snapshot: str) -> Self:
        return cls(
            raw["stageName"],
            [ClusterProgress.from_wire(each, snapshot) for each in raw.get("clusters") or ()],
            [TaskProgress.from_wire(each) for each in raw.get("beforeStageTaskStatus") or ()],
            [TaskProgress.from_wire(each) for each in raw.get("afterStageTaskStatus") or ()],
            parse_time(raw["startTime"]) if raw.get("startTime") else None,
            parse_time(raw["endTime"]) if raw.get("endTime") else None,
            conditions=read_conditions(raw),
        )

    def to_wire(self) -> Json:
        return {"clusters": [each.to_wire() for each in self.clusters]} | self._wire(
            stageName=self.name,
            beforeStageTaskStatus=[each.to_wire() for each in self.before],
            afterStageTaskStatus=[each.to_wire() for each in self.after],
            startTime=None if self.start is None else format_time(self.start),
            endTime=None if self.end is None else format_time(self.end),
        )

    def copy(self) -> Self:
        return replace(
            self,
            clusters=[ClusterProgress(each.name, each.release, conditions=each.conditions) for each in self.clusters],
            before=[replace(each) for each in self.before],
            after=[replace(each) for each in self.after],
        )

    def deadline(self, wait: float) -> float | None:
        """When a timed wait after this stage ends. None until its clusters have finished."""
        progressing = self.get("Progressing")
        if progressing is None or not progressing.is_false or not all(each.finished for each in self.clusters):
            return None
        # The stamp is rounded down to a second, and the wait must have passed in full.
        return progressing.since + 1 + wait


@dataclass(slots=True)
class RunProgress(Part):
    """A cached one is shared by every reader: change a `copy`."""

    policy_index: str
    cluster_count: int
    revision: str
    apply_strategy: ApplyStrategy
    strategy: Json
    stages: list[StageProgress]
    deletion: StageProgress
    verdict: str = ""

    @classmethod
    def from_wire(cls, status: Json, placement: str) -> Self:
        revision = status.get("resourceSnapshotIndexUsed", "")
        snapshot = names.resource_snapshot_name(placement, int(revision)) if revision.isdecimal() else ""
        return cls(
            status.get("policySnapshotIndexUsed", ""),
            status.get("policyObservedClusterCount", 0),
            revision,
            ApplyStrategy.from_wire(status.get("appliedStrategy")),
            status.get("stagedUpdateStrategySnapshot") or {"stages": []},
            [StageProgress.from_wire(each, snapshot) for each in status.get("stagesStatus") or ()],
            StageProgress.from_wire(status.get("deletionStageStatus") or {"stageName": DELETE_STAGE}, ""),
            status.get("verdict", ""),
            conditions=read_conditions(status),
        )

    def to_wire(self) -> Json:
        return self._wire(
            policySnapshotIndexUsed=self.policy_index,
            policyObservedClusterCount=self.cluster_count or None,
            resourceSnapshotIndexUsed=self.revision,
            appliedStrategy=self.apply_strategy.to_wire(),
            stagedUpdateStrategySnapshot=self.strategy,
            stagesStatus=[each.to_wire() for each in self.stages],
            deletionStageStatus=self.deletion.to_wire(),
            verdict=self.verdict,
        )

    def copy(self) -> Self:
        return replace(self, stages=[each.copy() for each in self.stages], deletion=self.deletion.copy())

    def clusters(self) -> list[ClusterProgress]:
        """Those to update, in order."""
        return [cluster for stage in self.stages for cluster in stage.clusters]

    def outline(self) -> Iterator[Part]:
        """Every part but the clusters."""
        yield self
        for stage in (*self.stages, self.deletion):
            yield from (stage, *stage.before, *stage.after)


def ending(conditions: Conditions) -> Condition | None:
    """The condition that has ended a run, if one has."""
    return find(conditions, "Initialized" if is_false(conditions, "Initialized") else "Succeeded")
