"""The recorded revisions of a placement's policy and resources."""

from typing import Annotated

from pydantic import Field

from fleet.api import names
from fleet.api.models.base import Column, Manifest, Model, Object
from fleet.api.models.common import ConditionsStatus
from fleet.api.models.policy import ClusterDecision, Policy

_PLACEMENT = Column.label("Placement", names.PARENT_PLACEMENT)
_LATEST = Column.label("Latest", names.IS_LATEST)


class PolicySnapshotSpec(Model):
    policy: Policy | None = None
    policy_hash: str
    """Identifies the policy, leaving out numberOfClusters."""


class PolicySnapshotStatus(ConditionsStatus):
    observed_crp_generation: int = Field(alias="observedCRPGeneration")
    """The generation of the placement that the decisions were made for."""
    target_clusters: Annotated[list[ClusterDecision], Field(max_length=1000)] | None = None
    """The chosen clusters, and some that were not, with the reasons."""


class PolicySnapshot(Object):
    """One revision of a placement's policy, with the scheduler's decisions for it. Written by Fleet."""

    spec: PolicySnapshotSpec
    status: PolicySnapshotStatus | None = None

    columns = (_PLACEMENT, Column.label("Index", names.POLICY_INDEX), _LATEST, Column.condition("Scheduled"))


class ResourceSnapshotSpec(Model):
    selected_resources: list[Manifest]


class ResourceSnapshot(Object):
    """One revision of the objects that a placement selects, or a part of one that is over 800 KiB. Written by Fleet."""

    spec: ResourceSnapshotSpec
    status: ConditionsStatus | None = None

    columns = (_PLACEMENT, Column.label("Index", names.RESOURCE_INDEX), _LATEST)
