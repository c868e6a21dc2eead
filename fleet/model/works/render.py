"""Turns a revision into the manifests of one cluster's Works. Pure."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import orjson

from fleet.api import directives
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.envelopes import entries_of, fault_in, is_bundle, is_envelope
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.pods import pod_templates
from fleet.api.steps import Steps, at_once
from fleet.model.overrides.matching import labels_read_by
from fleet.model.overrides.patching import overridden
from fleet.model.views.override import OverrideSnapshot
from fleet.model.views.shares import Shares
from fleet.model.views.snapshots import ResourceSnapshot, Revision
from fleet.model.views.work import MAX_MANIFEST_BYTES
from fleet.model.works import restarts
from fleet.model.works.shares import check_override, give_shares

Manifest = tuple[ObjectId, bytes]


class CannotRender(Exception):
    pass


class Rendered(NamedTuple):
    name: str
    envelope: ObjectId | None
    manifests: bytes
    """A JSON list."""
    digest: str
    has_waves: bool = False
    """Of the whole set."""


class Destination(NamedTuple):
    cluster: str
    labels: Mapping[str, str]
    overrides: Sequence[OverrideSnapshot]
    """In the order in which they apply."""
    shares: Shares = ()


def base_name(placement: Key) -> str:
    """A dotted name gets a hash, so that the Works of `shop.web` and of `shop/web` differ."""
    base = f"{placement.namespace}.{placement.name}" if placement.namespace else placement.name
    return f"{base}.{fingerprint(str(placement).encode())[:8]}" if "." in placement.name else base


def render(
    revision: Revision, to: Destination, is_cluster_scoped: Callable[[ObjectId], bool] = lambda _: False
) -> list[Rendered]:
    return at_once(rendering(revision, to, is_cluster_scoped))


def rendering(
    revision: Revision, to: Destination, is_cluster_scoped: Callable[[ObjectId], bool]
) -> Steps[list[Rendered]]:
    """All of a cluster's Works or none: raises CannotRender or OverrideFailed."""
    placement = revision.master.placement
    groups: dict[tuple[str, ObjectId | None], list[Manifest]] = {}
    for snapshot in revision.snapshots:
        name = f"{base_name(placement)}-{'work' if snapshot.part is None else snapshot.part}"
        for envelope, manifests in _groups(snapshot):
            yield
            confined_to = placement.namespace or (envelope.namespace if envelope else "")
            for id_, _ in manifests if confined_to else ():
                if id_.namespace != confined_to or is_cluster_scoped(id_):
                    source = envelope or f"snapshot {snapshot.meta.name}"
                    raise CannotRender(f"{source} holds {id_}, which would land outside the namespace {confined_to}")
            suffix = f"-envelope-{_envelope_hash(envelope)}" if envelope else ""
            groups[name + suffix, envelope] = list(_patched(manifests, revision, to))
    give_shares(list(groups.values()), to.shares)
    has_waves = yield from _follow_directives(list(groups.values()), revision, to)
    works = []
    for (name, envelope), manifests in groups.items():
        yield
        text = _joined(manifests, to.cluster)
        works.append(Rendered(name, envelope, text, fingerprint(text), has_waves))
    return works


def _follow_directives(groups: list[list[Manifest]], revision: Revision, to: Destination) -> Steps[bool]:
    """Marks the workloads that restart, in place. Returns whether any object has a wave."""

    def secret_version(id_: ObjectId) -> object:
        patching = [each for each in _hitting(id_, revision, to) if restarts.may_change_data(each.spec.rules)]
        read = labels_read_by(patching)
        labels = {key: value for key, value in to.labels.items() if read is None or key in read}
        return [restarts.secret_revision(revision, id_), [each.meta.name for each in patching], labels]

    placed, has_waves = dict(chain.from_iterable(groups)), False
    for manifests in groups:
        yield
        for position, (id_, body) in enumerate(manifests):
            if not directives.mentions(body):
                continue
            obj = orjson.loads(body)
            for fault in directives.faults_in(obj):
                raise CannotRender(f"the annotation {fault.annotation} of {id_} {fault.message}")
            has_waves |= bool(directives.wave_of(obj))
            if restarts.asks_for_restarts(obj):
                restarts.mark(obj, placed, secret_version)
                manifests[position] = id_, canonical_json(obj)
    return has_waves


def _groups(snapshot: ResourceSnapshot) -> Iterator[tuple[ObjectId | None, list[Manifest]]]:
    objects = list(zip(snapshot.ids, snapshot.bodies(), strict=True))
    yield None, [(id_, body) for id_, body in objects if not is_envelope(id_)]
    for id_, body in objects:
        if is_envelope(id_):
            yield id_, _opened(id_, orjson.loads(body))


def _opened(id_: ObjectId, envelope: Json) -> list[Manifest]:
    if not isinstance(envelope.get("data") or {}, dict):
        raise CannotRender(f"the data of {id_} is not a map")
    entries = entries_of(envelope)
    for place, entry in entries.items():
        if fault := fault_in(entry, id_):
            raise CannotRender(f"the entry {place[-1]} of {id_} {fault}")
    manifests = [(ObjectId.of(entry), canonical_json(entry)) for entry in entries.values()]
    # Of two duplicates the member keeps the first, so the order must be the one that KubeFleet users have today.
    return manifests if is_bundle(id_) else sorted(manifests, key=lambda manifest: manifest[1], reverse=True)


def _patched(manifests: list[Manifest], revision: Revision, to: Destination) -> Iterator[Manifest]:
    for id_, body in manifests:
        if not (overrides := _hitting(id_, revision, to)):
            yield id_, body
        elif (obj := overridden(orjson.loads(body), overrides, to.cluster, to.labels)) is not None:
            check_override(body, obj, to.shares)
            if (fault := _malformed_metadata(obj)) and fault != _malformed_metadata(orjson.loads(body)):
                raise CannotRender(f"the overrides of {id_} make it invalid: {fault}")
            yield id_, canonical_json(obj)


def _malformed_metadata(obj: Json) -> str:
    for holder in (obj, *pod_templates(obj)):
        if not isinstance(metadata := holder.get("metadata") or {}, dict):
            return "metadata must be a map"
        for field in ("labels", "annotations"):
            values = {} if metadata.get(field) is None else metadata[field]
            if not isinstance(values, dict) or not all(isinstance(each, str | None) for each in values.values()):
                return f"metadata.{field} must be a map of strings"
    return ""


def _hitting(id_: ObjectId, revision: Revision, to: Destination) -> list[OverrideSnapshot]:
    return [each for each in to.overrides if each.spec.hits(id_, revision.labels_of)]


def _joined(manifests: list[Manifest], cluster: str) -> bytes:
    text = b"[" + b",".join(body for _, body in manifests) + b"]"
    if len(text) > MAX_MANIFEST_BYTES + 2:
        largest, body = max(manifests, key=lambda manifest: len(manifest[1]))
        raise CannotRender(
            f"the objects for {cluster} would have {len(text)} bytes, and the limit is {MAX_MANIFEST_BYTES}; "
            f"the largest object is {largest}, with {len(body)}"
        )
    return text


def _envelope_hash(envelope: ObjectId) -> str:
    return hashlib.sha256(f"{envelope.kind}/{envelope.namespace}/{envelope.name}".encode()).hexdigest()[:16]
