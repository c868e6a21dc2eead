"""Runs and approval requests as the hub caches them."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import orjson

from fleet.api import names
from fleet.api.conditions import Condition, Conditions, is_true, read_conditions
from fleet.api.meta import Json, Key, Meta
from fleet.model.views.packed import Packed
from fleet.model.views.run_status import RunProgress, ending

INITIALIZE, STOP = "Initialize", "Stop"
BEFORE, AFTER = "before", "after"

TARGET_RUN = "kubernetes-fleet.io/targetUpdateRun"
_TARGET_STAGE = "kubernetes-fleet.io/targetUpdatingStage"
_TASK_TYPE = "kubernetes-fleet.io/taskType"
_IS_LATEST = "kubernetes-fleet.io/isLatestUpdateRunApproval"
RUN_UID = "fleetctl.dev/run-uid"
"""On an approval request: the run that made it, since a name can be used again."""
UPDATED_BY = "fleetctl.dev/staged-run"
"""On a binding: the name of the run that last wrote its release."""
RECEIPT = "fleetctl.dev/run-record"
SUPERSEDED, UNPROVEN = "UpdateRunSuperseded", "UpdateRunUnproven"
WAITING_EVENT = "UpdateRunWaitingToInitialize"


class Receipt(NamedTuple):
    """Noted on a run when it is planned and when it ends. Unlike the status, it is part of every backup."""

    name: str
    uid: str
    placement_uid: str
    succeeded: bool | None = None
    planned_at: float = 0.0
    """It orders runs that were created within one second."""

    @classmethod
    def on(cls, meta: Meta) -> Self | None:
        """One that was copied from a run of another name is ignored."""
        try:
            receipt = cls(**orjson.loads(meta.annotations.get(RECEIPT, "")))
        except (ValueError, TypeError):
            return None
        return receipt if receipt.name == meta.name else None

    def to_patch(self, run: Meta) -> Json:
        """The run's finalizer rides along."""
        annotations = {RECEIPT: orjson.dumps(self._asdict()).decode()}
        return {"metadata": {"finalizers": run.finalizers_with(names.RUN_FINALIZER), "annotations": annotations}}


@dataclass(slots=True)
class Run:
    meta: Meta
    placement: Key
    strategy: Key
    revision: str
    """As the spec asks for it. Empty for the hub's objects as they are when the run is planned."""
    state: str
    ending: Condition | None
    progress: RunProgress | None
    """None before the run is planned, and after it has ended."""
    status: Packed
    verdict: str = ""
    """Why the release has failed, if that is what ended the run."""

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta, spec, status = Meta.of(obj), obj["spec"], obj.get("status") or {}
        try:
            conditions = read_conditions(status)
            under_way = is_true(conditions, "Initialized") and ending(conditions) is None
            progress = RunProgress.from_wire(status, spec["placementName"]) if under_way else None
        except ValueError:  # The schema admits times that Python does not. `status` keeps them, for the report.
            conditions, progress = (), None
        return cls(
            meta=meta,
            placement=Key(meta.namespace, spec["placementName"]),
            strategy=Key(meta.namespace, spec["stagedRolloutStrategyName"]),
            revision=spec.get("resourceSnapshotIndex") or "",
            state=spec.get("state") or INITIALIZE,
            ending=ending(conditions),
            progress=progress,
            status=Packed(status),
            verdict=status.get("verdict", ""),
        )

    @property
    def is_automatic(self) -> bool:
        """A pipeline has made it."""
        return names.PIPELINE in self.meta.labels

    @property
    def is_superseded(self) -> bool:
        return self.ending is not None and self.ending.reason == SUPERSEDED

    @property
    def order(self) -> tuple[float, float]:
        """The older run has the lower."""
        return self.meta.created, receipt.planned_at if (receipt := Receipt.on(self.meta)) else math.inf


@dataclass(slots=True)
class Approval:
    meta: Meta
    run: str
    stage: str
    conditions: Conditions

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec = obj["spec"]
        return cls(Meta.of(obj), spec["parentStageRollout"], spec["targetStage"], read_conditions(obj.get("status")))

    @property
    def accepted(self) -> bool:
        return is_true(self.conditions, "ApprovalAccepted", self.meta.generation)

    @property
    def granted(self) -> bool:
        return self.accepted or is_true(self.conditions, "Approved", self.meta.generation)

    @property
    def granted_wrongly(self) -> bool:
        """Someone meant to approve it, but did not give its generation."""
        return is_true(self.conditions, "Approved") and not self.granted


def request_name(run: str, when: str, stage: str) -> str:
    return f"{run}-{when}-{stage}"


def request_fields(run: Meta, when: str, stage: str) -> Json:
    labels = {TARGET_RUN: run.name, _TARGET_STAGE: stage, _TASK_TYPE: f"{when}Stage", _IS_LATEST: "true"}
    return {
        "metadata": {"labels": labels, "annotations": {RUN_UID: run.uid}},
        "spec": {"parentStageRollout": run.name, "targetStage": stage},
    }
