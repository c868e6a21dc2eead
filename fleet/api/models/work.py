"""Works, the member's record of them, and envelopes. Works are written too often to carry CEL rules."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from fleet.api import names
from fleet.api.models.base import Column, Manifest, Model, Object
from fleet.api.models.common import Condition
from fleet.api.models.replicas import Unschedulable
from fleet.api.models.reports import Diff, Drift
from fleet.api.models.strategy import ApplyStrategy, ReportBackStrategy


class Workload(Model):
    manifests: list[Manifest] | None = None
    """The objects to apply, with overrides already made."""


class WorkSpec(Model):
    workload: Workload | None = None
    apply_strategy: ApplyStrategy | None = None
    report_back_strategy: ReportBackStrategy | None = None


class ManifestIdentifier(Model):
    ordinal: int
    """The object's position in the Work's manifests."""
    group: str | None = None
    version: str | None = None
    kind: str | None = None
    resource: str | None = None
    namespace: str | None = None
    name: str | None = None


class DriftDetails(Drift):
    observed_in_member_cluster_generation: int


class DiffDetails(Diff):
    observed_in_member_cluster_generation: int | None = None


class BackReportedStatus(Model):
    observation_time: datetime
    observed_status: Manifest | None = None


class ManifestCondition(Model):
    identifier: ManifestIdentifier
    conditions: list[Condition]
    drift_details: DriftDetails | None = None
    diff_details: DiffDetails | None = None
    back_reported_status: BackReportedStatus | None = None
    unschedulable: Unschedulable | None = None


class WorkStatus(Model):
    conditions: list[Condition]
    manifest_conditions: list[ManifestCondition] | None = None
    """The outcome for each object."""


class Work(Object):
    """Objects for one member to apply, in that member's namespace on the hub. Written by Fleet."""

    spec: WorkSpec | None = None
    status: WorkStatus | None = None

    columns = (
        Column.label("Placement", names.PARENT_PLACEMENT),
        Column.label("Revision", names.PARENT_RESOURCE_INDEX),
        Column.condition("Applied"),
        Column.condition("Available"),
    )


class AppliedWorkSpec(Model):
    work_name: str
    work_namespace: str
    """The Work's namespace on the hub."""


class AppliedResource(ManifestIdentifier):
    uid: str | None = None


class AppliedWorkStatus(Model):
    applied_resources: list[AppliedResource] | None = None


class AppliedWork(Object):
    """On a member, the owner of the objects applied for one Work. Written by Fleet."""

    spec: AppliedWorkSpec
    status: AppliedWorkStatus | None = None

    columns = (Column("Work", ".spec.workName"), Column("Hub-Namespace", ".spec.workNamespace"))


class Envelope(Object):
    """Wraps objects that should take effect on the members but not on the hub, such as quotas and webhooks."""

    data: Annotated[dict[str, Manifest], Field(max_length=50)]
    """Whole manifests, under names of your choice. They must have the same scope as the envelope."""
