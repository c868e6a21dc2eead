"""Overrides and their snapshots, of both families."""

from dataclasses import dataclass
from typing import Self

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import Json, Key, Meta, ObjectId
from fleet.model.views.snapshots import number_in


def namespace_id(name: str) -> ObjectId:
    return ObjectId(NAMESPACE.group, NAMESPACE.version, NAMESPACE.kind, "", name)


@dataclass(slots=True)
class OverrideSpec:
    wire: Json
    digest: str
    placement: Key | None
    """None when it applies to every placement."""
    targets: frozenset[ObjectId]

    @classmethod
    def of(cls, spec: Json, namespace: str) -> Self:
        selectors = spec.get("resourceSelectors" if namespace else "clusterResourceSelectors") or ()
        placement = None
        if reference := spec.get("placement"):
            placement = Key(namespace if reference.get("scope") == "Namespaced" else "", reference["name"])
        return cls(
            wire=spec,
            digest=fingerprint(canonical_json(spec)),
            placement=placement,
            targets=frozenset(ObjectId.from_wire(each | {"namespace": namespace}) for each in selectors),
        )

    @property
    def rules(self) -> list[Json]:
        return (self.wire.get("policy") or {}).get("overrideRules") or []

    def may_share_a_placement(self, other: Self) -> bool:
        return self.placement is None or other.placement in (None, self.placement)

    def hits(self, id_: ObjectId) -> bool:
        """An override of a Namespace also reaches everything in it."""
        return id_ in self.targets or (bool(id_.namespace) and namespace_id(id_.namespace) in self.targets)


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
