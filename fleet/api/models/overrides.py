"""Overrides and their snapshots."""

from typing import Annotated, Any, Literal

from pydantic import Field

from fleet.api import names
from fleet.api.models.base import FREE_FORM, Column, Model, Object
from fleet.api.models.placement import ResourceSelector
from fleet.api.models.policy import ClusterSelector

_ONE_TO_TWENTY = Field(min_length=1, max_length=20)
_PLACEMENT = Column("Placement", ".spec.placement.name")
_SNAPSHOT_COLUMNS = (
    Column.label("Override", names.PARENT_OVERRIDE),
    Column.label("Index", names.OVERRIDE_INDEX),
    Column.label("Latest", names.IS_LATEST),
)


class PlacementReference(Model):
    """Limits the override to one placement. Cannot be added, changed or removed."""

    name: str
    scope: Literal["Cluster", "Namespaced"] = "Cluster"
    """Cluster for a ClusterResourcePlacement, Namespaced for a ResourcePlacement."""


class Patch(Model):
    op: Literal["add", "remove", "replace"]
    path: str
    """A JSON pointer. Not the kind, apiVersion or status, and of the metadata only labels and annotations."""
    value: Annotated[Any, FREE_FORM] = None
    """Any JSON. ${MEMBER-CLUSTER-NAME} and ${MEMBER-CLUSTER-LABEL-KEY-<key>} are filled in for each cluster."""


class OverrideRule(Model):
    cluster_selector: ClusterSelector | None = None
    """The clusters that the rule is for, by label. Without it, none; with no terms, all."""
    override_type: Literal["JSONPatch", "Delete"] = "JSONPatch"
    """Delete keeps the object off those clusters."""
    json_patch_overrides: Annotated[list[Patch], _ONE_TO_TWENTY] | None = None


class OverridePolicy(Model):
    override_rules: Annotated[list[OverrideRule], _ONE_TO_TWENTY]
    """Applied in order."""


class NamedResource(Model):
    group: str
    """The API group; empty for core kinds."""
    version: str
    kind: str
    name: str


class OverrideSpec(Model):
    placement: PlacementReference | None = None
    policy: OverridePolicy


class ClusterOverrideSpec(OverrideSpec):
    cluster_resource_selectors: Annotated[list[ResourceSelector], _ONE_TO_TWENTY]
    """The objects to change, by name. A Namespace stands for all that is in it too."""


class NamespacedOverrideSpec(OverrideSpec):
    resource_selectors: Annotated[list[NamedResource], _ONE_TO_TWENTY]
    """The objects to change, in the override's namespace."""


class ClusterResourceOverride(Object):
    """Changes cluster-scoped objects, or whole namespaces, on their way to some clusters."""

    spec: ClusterOverrideSpec

    columns = (_PLACEMENT,)


class ResourceOverride(Object):
    """Changes objects of its own namespace on their way to some clusters, after any ClusterResourceOverride."""

    spec: NamespacedOverrideSpec

    columns = (_PLACEMENT,)


class ClusterOverrideSnapshotSpec(Model):
    override_spec: ClusterOverrideSpec
    override_hash: str


class NamespacedOverrideSnapshotSpec(Model):
    override_spec: NamespacedOverrideSpec
    override_hash: str


class ClusterResourceOverrideSnapshot(Object):
    """One revision of a ClusterResourceOverride. Written by Fleet."""

    spec: ClusterOverrideSnapshotSpec

    columns = _SNAPSHOT_COLUMNS


class ResourceOverrideSnapshot(Object):
    """One revision of a ResourceOverride. Written by Fleet."""

    spec: NamespacedOverrideSnapshotSpec

    columns = _SNAPSHOT_COLUMNS
