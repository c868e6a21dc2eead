"""Overrides and their snapshots, of both families."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import Json, Key, Meta, ObjectId
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.model.views.snapshots import number_in

LabelsOf = Callable[[ObjectId], Mapping[str, str]]


def namespace_id(name: str) -> ObjectId:
    return ObjectId(NAMESPACE.group, NAMESPACE.version, NAMESPACE.kind, "", name)


@dataclass(slots=True)
class OverrideSpec:
    wire: Json
    digest: str
    placement: Key | None
    """None when it applies to every placement."""
    targets: frozenset[ObjectId]
    """One with no name stands for some or all objects of its kind."""
    by_labels: tuple[tuple[ObjectId, LabelSelector], ...] = ()
    """Which objects those stand for."""
    fault: str = ""
    """Of a label selector that got past admission. Rendering then fails, and ships nothing unpatched."""

    @classmethod
    def of(cls, spec: Json, namespace: str) -> Self:
        selectors = spec.get("resourceSelectors" if namespace else "clusterResourceSelectors") or ()
        placement = None
        if reference := spec.get("placement"):
            placement = Key(namespace if reference.get("scope") == "Namespaced" else "", reference["name"])
        targets = [(ObjectId.from_wire(x | {"namespace": namespace}), x.get("labelSelector") or {}) for x in selectors]
        fault, unnamed = "", [(id_, labels) for id_, labels in targets if not id_.name]
        try:
            by_labels = tuple((id_, LabelSelector.from_wire(labels)) for id_, labels in unnamed)
        except InvalidSelector as error:
            fault, by_labels = str(error), tuple((id_, LabelSelector()) for id_, _ in unnamed)
        digest = fingerprint(canonical_json(spec))
        return cls(spec, digest, placement, frozenset(id_ for id_, _ in targets), by_labels, fault)

    @property
    def rules(self) -> list[Json]:
        return (self.wire.get("policy") or {}).get("overrideRules") or []

    def may_share_a_placement(self, other: Self) -> bool:
        return self.placement is None or other.placement in (None, self.placement)

    def hits(self, id_: ObjectId, labels_of: LabelsOf) -> bool:
        """An override of a Namespace also reaches everything in it."""
        return self._selects(id_, labels_of) or (
            bool(id_.namespace) and self._selects(namespace_id(id_.namespace), labels_of)
        )

    def _selects(self, id_: ObjectId, labels_of: LabelsOf) -> bool:
        return id_ in self.targets or any(
            kind[:4] == id_[:4] and (not labels.requirements or labels.matches(labels_of(id_)))
            for kind, labels in self.by_labels
        )


@dataclass(slots=True)
class Override:
    meta: Meta
    spec: OverrideSpec

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta = Meta.of(obj)
        return cls(meta, OverrideSpec.of(obj["spec"], meta.namespace))


@dataclass(slots=True)
class OverrideSnapshot:
    meta: Meta
    override: Key
    index: int | None
    """None for an object whose name and labels disagree, such as a copy made by hand. It is ignored."""
    latest: bool
    spec: OverrideSpec

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta = Meta.of(obj)
        parent, _, suffix = meta.name.rpartition("-")
        index = number_in(meta.labels, names.OVERRIDE_INDEX)
        named_right = suffix == str(index) and meta.labels.get(names.PARENT_OVERRIDE) == names.label_value(parent)
        return cls(
            meta=meta,
            override=Key(meta.namespace, parent),
            index=index if named_right else None,
            latest=meta.labels.get(names.IS_LATEST) == "true",
            spec=OverrideSpec.of(obj["spec"]["overrideSpec"], meta.namespace),
        )
