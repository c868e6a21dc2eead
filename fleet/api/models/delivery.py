"""Bundles, health rules and published decisions."""

from typing import Annotated

from pydantic import Field

from fleet.api import names
from fleet.api.models.base import Column, Manifest, Model, Object
from fleet.api.models.common import ConditionsStatus

Expression = Annotated[str, Field(min_length=1, max_length=4096)]


class BundleSpec(Model):
    manifests: Annotated[list[Manifest], Field(max_length=1000)]
    """Whole objects, of any scope and any namespace."""


class Bundle(Object):
    """Holds manifests that take effect on the members and not on the hub. `fleetctl bundle` makes it. Over 240 kB it
    makes several parts, which a selector's name takes together.
    """

    spec: BundleSpec

    columns = (Column.label("Bundle", names.BUNDLE),)


class HealthRuleSpec(Model):
    group: Annotated[str, Field(max_length=253)]
    """The API group of the objects to judge, without a version."""
    kind: Annotated[str, Field(min_length=1, max_length=63)]
    """Their kind."""
    in_progress: Expression | None = None
    """CEL over metadata, spec and status. It is tried first."""
    failed: Expression | None = None
    """It is tried second."""
    current: Expression
    """If it is true, the object is available. With no true expression the object is in progress."""
    message: Expression | None = None
    """The text to show while the object is not available."""


class HealthRule(Object):
    """Tells every member's agent when the objects of one kind are available."""

    spec: HealthRuleSpec
    status: ConditionsStatus | None = None

    columns = (
        Column("Group", ".spec.group"),
        Column("Kind", ".spec.kind"),
        Column.condition("Accepted"),
        Column.condition("Accepted", "message", name="Message"),
    )


class DecidedCluster(Model):
    cluster_name: str


class ClusterDecisionStatus(Model):
    decisions: list[DecidedCluster]


class ClusterDecision(Object):
    """A placement's clusters, in the form that Argo CD's clusterDecisionResource generator reads. Written by Fleet."""

    status: ClusterDecisionStatus | None = None

    columns = (Column.label("Placement", names.PARENT_PLACEMENT),)
