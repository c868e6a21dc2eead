"""Packs manifests into Bundles that `kubectl apply` can store."""

from fleet.api import kinds, names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.meta import Json, Key

# kubectl repeats each object in an annotation, and annotations hold 256 KiB.
MAX_PART_BYTES = 240_000
_MAX_MANIFESTS = 1000


def size_for_kubectl(obj: Json) -> int:
    """As Go writes it, with the comma that follows it in a list."""
    return len(canonical_json(obj)) + 1


def pack(name: str, objects: list[Json]) -> list[Json]:
    parts: list[list[Json]] = [[]]
    room = MAX_PART_BYTES
    for obj in objects:
        if parts[-1] and (size_for_kubectl(obj) > room or len(parts[-1]) == _MAX_MANIFESTS):
            parts.append([])
            room = MAX_PART_BYTES
        parts[-1].append(obj)
        room -= size_for_kubectl(obj)
    version = fingerprint(canonical_json(objects))[:16]
    return [
        kinds.BUNDLE.new(
            # A dot keeps a part from taking the name of another Bundle.
            Key("", name if number == 1 else f"{name}.{number}"),
            metadata={
                "labels": {names.BUNDLE: name},
                "annotations": {names.BUNDLE_PART: f"{version}/{number}/{len(parts)}"},
            },
            spec={"manifests": manifests},
        )
        for number, manifests in enumerate(parts, start=1)
    ]


def placement_of(name: str) -> Json:
    bundle = kinds.BUNDLE
    selector = {"group": bundle.group, "version": bundle.version, "kind": bundle.kind, "name": name}
    spec = {"resourceSelectors": [selector], "policy": {"placementType": "PickAll"}}
    return kinds.CLUSTER_SCOPED.placement.new(Key("", name), spec=spec)
