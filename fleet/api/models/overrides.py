"""Overrides and their snapshots."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from fleet.api import names
from fleet.api.models.base import FREE_FORM, Column, Manifest, Model, Object, Rule
from fleet.api.models.common import LabelSelector
from fleet.api.models.placement import SelectionScope
from fleet.api.models.policy import ClusterSelectorTerm
from fleet.api.models.rules import NAME_FITS_IN_A_LABEL

_ONE_TO_TWENTY = Field(min_length=1, max_length=20)
_PLACEMENT = Column("Placement", ".spec.placement.name")
_SNAPSHOT_COLUMNS = (
    Column.label("Override", names.PARENT_OVERRIDE),
    Column.label("Index", names.OVERRIDE_INDEX),
    Column.label("Latest", names.IS_LATEST),
)

_SAME_PLACEMENT = (
    "has(self.placement) ? has(oldSelf.placement) && self.placement == oldSelf.placement : !has(oldSelf.placement)"
)
_PLACEMENT_CHANGED = "The placement field is immutable"

# Selectors that differ only in version or selectionScope name the same object.
_REPEATED = (
    "has(a.name) && a.name != '' && "
    "!self.exists_one(b, has(b.name) && a.name == b.name && a.kind == b.kind && a.group == b.group)"
)
_NO_OBJECT_TWICE = Rule(
    f"!self.exists(a, {_REPEATED})",
    "a resource selector already exists, and must be unique",
    f"""self.filter(a, {_REPEATED})
    .map(a, 'resource selector %s %s already exists, and must be unique'.format([a.kind, a.name]))[0]""",
)
ObjectName = Annotated[str, Field(max_length=1024)]

PatchPath = Annotated[
    str,
    Field(max_length=1024),
    Rule("self != ''", "path cannot be empty"),
    Rule("self == '' || self.startsWith('/')", "path must start with /"),
    Rule("!self.matches('^/(kind|apiVersion)(/|$)')", "cannot override typeMeta fields"),
    Rule("!self.matches('^/status(/|$)')", "cannot override status fields"),
    Rule("self != '/metadata'", "cannot override field metadata"),
    Rule(
        "!self.startsWith('/metadata/') || self.matches('^/metadata/(labels|annotations)(/|$)')",
        "cannot override metadata fields except annotations and labels",
    ),
    Rule(r"!self.matches(r'/\s*(/|$)')", "path cannot contain empty string"),
]


class PlacementReference(Model):
    """Limits the override to one placement. Cannot be added, changed or removed."""

    name: str
    """The placement's name."""
    scope: Literal["Cluster", "Namespaced"] = "Cluster"
    """Cluster for a ClusterResourcePlacement, Namespaced for a ResourcePlacement."""


class Patch(Model):
    op: Literal["add", "remove", "replace"]
    """As in RFC 6902. remove takes no value."""
    path: PatchPath
    """A JSON pointer. Not the kind, apiVersion or status, and of the metadata only labels and annotations. A negative
    list index counts from the end.
    """
    value: Annotated[Any, FREE_FORM] = None
    """Any JSON. ${MEMBER-CLUSTER-NAME} and ${MEMBER-CLUSTER-LABEL-KEY-<key>} are filled in for each cluster."""


class LabelTerm(ClusterSelectorTerm):
    rules = (
        Rule("!has(self.propertySelector) && !has(self.propertySorter)", "only labelSelector is supported"),
        Rule("has(self.labelSelector)", "labelSelector is required"),
    )


class ClusterLabelSelector(Model):
    cluster_selector_terms: Annotated[list[LabelTerm], Field(max_length=10)]
    """A cluster must match at least one term."""


class ImageRewrite(Model):
    prefix: Annotated[str, Field(min_length=1, max_length=512, alias="from")]
    """The start of an image's name. An image with no registry is also tried as docker.io names it in full."""
    to: Annotated[str, Field(max_length=512)]
    """What replaces it. Variables are filled in."""


class OverrideRule(Model):
    cluster_selector: ClusterLabelSelector | None = None
    """The clusters that the rule is for, by label. Without it, none; with no terms, all."""
    override_type: Literal["JSONPatch", "Delete"] = "JSONPatch"
    """Delete keeps the object off those clusters."""
    json_patch_overrides: Annotated[list[Patch], _ONE_TO_TWENTY] | None = None
    """RFC 6902 operations, applied in order. Only for JSONPatch."""
    merge_patch: Manifest | None = None
    """A strategic merge patch, applied next. It creates missing maps, and finds containers by name."""
    images: Annotated[list[ImageRewrite], _ONE_TO_TWENTY] | None = None
    """Applied last, to every pod template. For each image the first that matches counts."""

    rules = (
        Rule(
            "self.overrideType != 'Delete' || !has(self.jsonPatchOverrides)",
            "JSONPatchOverrides cannot be set when the override type is Delete",
        ),
        Rule(
            "self.overrideType != 'Delete' || !has(self.mergePatch) && !has(self.images)",
            "mergePatch and images cannot be set when the override type is Delete",
        ),
        Rule(
            "self.overrideType == 'Delete' || has(self.jsonPatchOverrides) || has(self.mergePatch) || has(self.images)",
            "JSONPatchOverrides cannot be empty, unless the rule has mergePatch or images",
        ),
    )


class OverridePolicy(Model):
    override_rules: Annotated[list[OverrideRule], _ONE_TO_TWENTY]
    """Applied in order."""


class OverrideSelector(Model):
    group: Annotated[str, Field(max_length=253)]
    """The API group; empty for core kinds."""
    version: str
    """The API version in which the object is placed."""
    kind: Annotated[str, Field(max_length=63)]
    """Such as Namespace or Deployment."""
    name: ObjectName | None = None
    """Selects one object. With neither a name nor a label selector, all placed objects of the kind are selected."""
    label_selector: LabelSelector | None = None

    rules: ClassVar[tuple[Rule, ...]] = (
        Rule(
            "self.?name.orValue('') == '' || !has(self.labelSelector)",
            "name and labelSelector are mutually exclusive in a resource selector",
        ),
        # As when a template's variable was not set.
        Rule(
            "has(self.labelSelector) || self.?name.orValue('-') != ''",
            "resource name is required for resource selection; leave the field out to select all of the kind",
        ),
    )


class ClusterResourceSelector(OverrideSelector):
    selection_scope: SelectionScope = "NamespaceWithResources"
    """Has no effect in an override."""


class OverrideSpec(Model):
    placement: PlacementReference | None = None
    policy: OverridePolicy
    """The changes, and the clusters that get each."""


class ClusterOverrideSpec(OverrideSpec):
    cluster_resource_selectors: Annotated[list[ClusterResourceSelector], _ONE_TO_TWENTY, _NO_OBJECT_TWICE]
    """The objects to change. A Namespace stands for all that is in it too."""

    rules = (
        # A reference that the next rule refuses has to be changed to be repaired.
        Rule(f"oldSelf.?placement.?scope.orValue('') == 'Namespaced' || ({_SAME_PLACEMENT})", _PLACEMENT_CHANGED),
        Rule(
            "self.?placement.?scope.orValue('') != 'Namespaced'",
            "clusterResourceOverride placement reference cannot be Namespaced scope",
        ),
    )


class NamespacedOverrideSpec(OverrideSpec):
    resource_selectors: Annotated[list[OverrideSelector], _ONE_TO_TWENTY, _NO_OBJECT_TWICE]
    """The objects to change, in the override's namespace."""

    rules = (Rule(_SAME_PLACEMENT, _PLACEMENT_CHANGED),)


class ClusterResourceOverride(Object):
    """Changes cluster-scoped objects, or whole namespaces, on their way to some clusters."""

    spec: ClusterOverrideSpec

    rules = (NAME_FITS_IN_A_LABEL,)
    columns = (_PLACEMENT,)


class ResourceOverride(Object):
    """Changes objects of its own namespace on their way to some clusters, after any ClusterResourceOverride."""

    spec: NamespacedOverrideSpec

    rules = (NAME_FITS_IN_A_LABEL,)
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
