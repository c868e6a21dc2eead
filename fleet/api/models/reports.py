"""Reports on single objects that failed to apply, drifted or differ."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Model
from fleet.api.models.common import Condition


class EnvelopeIdentifier(Model):
    """The envelope that holds the object."""

    name: str
    namespace: str | None = None
    type: Literal["ConfigMap", "ClusterResourceEnvelope", "ResourceEnvelope", "Bundle"] = "ConfigMap"


class ResourceIdentifier(Model):
    group: str | None = None
    version: str
    kind: str
    name: str
    namespace: str | None = None
    envelope: EnvelopeIdentifier | None = None


class Difference(Model):
    path: str
    """A JSON pointer."""
    value_in_hub: str | None = None
    value_in_member: str | None = None


class Drift(Model):
    observation_time: datetime
    first_drifted_observed_time: datetime
    observed_drifts: list[Difference] | None = None


class Diff(Model):
    observation_time: datetime
    first_diffed_observed_time: datetime
    observed_diffs: list[Difference] | None = None


class FailedResource(ResourceIdentifier):
    condition: Condition


class DriftedResource(Drift, ResourceIdentifier):
    target_cluster_observed_generation: int


class DiffedResource(Diff, ResourceIdentifier):
    target_cluster_observed_generation: int | None = None


class ResourceReports(Model):
    failed_placements: Annotated[list[FailedResource], Field(max_length=100)] | None = None
    """Objects that could not be applied or are not available."""
    drifted_placements: Annotated[list[DriftedResource], Field(max_length=100)] | None = None
    """Objects that were changed on the member after Fleet applied them."""
    diffed_placements: Annotated[list[DiffedResource], Field(max_length=100)] | None = None
    """Objects that differ from the hub's copy and that Fleet has not applied."""
