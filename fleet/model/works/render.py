"""Turns a revision into the manifests of one cluster's Works. Pure."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import orjson

from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.envelopes import fault_in, is_envelope
from fleet.api.meta import Json, Key, ObjectId
from fleet.model.overrides.patching import overridden
from fleet.model.views.override import OverrideSnapshot
from fleet.model.views.snapshots import ResourceSnapshot, Revision
from fleet.model.views.work import MAX_MANIFEST_BYTES

Manifest = tuple[ObjectId, bytes]


class CannotRender(Exception):
    pass


class Rendered(NamedTuple):
    name: str
    envelope: ObjectId | None
    manifests: bytes
    """A JSON list."""
    digest: str


class Destination(NamedTuple):
    cluster: str
    labels: Mapping[str, str]
    overrides: Sequence[OverrideSnapshot]
    """In the order in which they apply."""


def base_name(placement: Key) -> str:
    """A dotted name gets a hash, so that the Works of `shop.web` and of `shop/web` differ."""
    base = f"{placement.namespace}.{placement.name}" if placement.namespace else placement.name
    return f"{base}.{fingerprint(str(placement).encode())[:8]}" if "." in placement.name else base


def render(
    revision: Revision, to: Destination, is_cluster_scoped: Callable[[ObjectId], bool] = lambda _: False
) -> list[Rendered]:
    """All of a cluster's Works or none: raises CannotRender or OverrideFailed."""
    placement = revision.master.placement
    works = []
    for snapshot in revision.snapshots:
        name = f"{base_name(placement)}-{'work' if snapshot.part is None else snapshot.part}"
        for envelope, manifests in _groups(snapshot):
            confined_to = placement.namespace or (envelope.namespace if envelope else "")
            for id_, _ in manifests if confined_to else ():
                if id_.namespace != confined_to or is_cluster_scoped(id_):
                    source = envelope or f"snapshot {snapshot.meta.name}"
                    raise CannotRender(f"{source} holds {id_}, which would land outside the namespace {confined_to}")
            text = _joined(list(_patched(manifests, to)), to.cluster)
            suffix = f"-envelope-{_envelope_hash(envelope)}" if envelope else ""
            works.append(Rendered(name + suffix, envelope, text, fingerprint(text)))
    return works


def _groups(snapshot: ResourceSnapshot) -> Iterator[tuple[ObjectId | None, list[Manifest]]]:
    objects = list(zip(snapshot.ids, snapshot.bodies(), strict=True))
    yield None, [(id_, body) for id_, body in objects if not is_envelope(id_)]
    for id_, body in objects:
        if is_envelope(id_):
            yield id_, _opened(id_, orjson.loads(body))


def _opened(id_: ObjectId, envelope: Json) -> list[Manifest]:
    data = envelope.get("data") or {}
    if not isinstance(data, dict):
        raise CannotRender(f"the data of {id_} is not a map")
    for key, entry in sorted(data.items()):
        if fault := fault_in(entry, id_.namespace):
            raise CannotRender(f"the entry {key} of {id_} {fault}")
    manifests = [(ObjectId.of(entry), canonical_json(entry)) for entry in data.values()]
    # Of two duplicates the member keeps the first, so the order must be the one that KubeFleet users have today.
    return sorted(manifests, key=lambda manifest: manifest[1], reverse=True)


def _patched(manifests: list[Manifest], to: Destination) -> Iterator[Manifest]:
    for id_, body in manifests:
        if not any(each.spec.hits(id_) for each in to.overrides):
            yield id_, body
        elif (obj := overridden(orjson.loads(body), to.overrides, to.cluster, to.labels)) is not None:
            yield id_, canonical_json(obj)


def _joined(manifests: list[Manifest], cluster: str) -> bytes:
    text = b"[" + b",".join(body for _, body in manifests) + b"]"
    if len(text) > MAX_MANIFEST_BYTES + 2:
        largest, body = max(manifests, key=lambda manifest: len(manifest[1]))
        raise CannotRender(
            f"a Work for {cluster} would have {len(text)} bytes, and holds {MAX_MANIFEST_BYTES}; "
            f"its largest object is {largest}, with {len(body)}"
        )
    return text


def _envelope_hash(envelope: ObjectId) -> str:
    return hashlib.sha256(f"{envelope.kind}/{envelope.namespace}/{envelope.name}".encode()).hexdigest()[:16]
