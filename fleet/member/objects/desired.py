"""The object that a manifest asks for, and the request that brings a live object to it."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import orjson

from fleet.api import names
from fleet.api.canonical import canonical_json
from fleet.api.directives import resolve
from fleet.api.merge_keys import MergeKeys
from fleet.api.meta import Json
from fleet.api.strategy import ApplyStrategy
from fleet.member.objects import managed_fields
from fleet.member.objects.bodies import (
    SERVER_METADATA,
    annotations_of,
    as_stored,
    is_secret,
    sanitized,
    with_metadata,
    without_computed,
)
from fleet.member.objects.comparison import Difference, differences, is_hashed, spec_hash
from fleet.member.objects.member_fields import REPLICAS, TTL, left_fields, with_members_values, withheld_ttl
from fleet.member.objects.merging import clash_patch, three_way_patch
from fleet.member.objects.redaction import without_values

_MAX_ANNOTATION_BYTES = 262_144
_WITHOUT_LISTS = ("ConfigMap", "Namespace")


class Patch(NamedTuple):
    body: Json


class Apply(NamedTuple):
    body: Json
    force: bool
    first: Json | None = None
    """A patch without which the server would refuse it."""


class Desired:
    def __init__(
        self,
        manifest: Json,
        owner: Json,
        strategy: ApplyStrategy,
        *,
        may_be_new: bool = False,
        autoscaled: bool = False,
    ) -> None:
        """`may_be_new` says that the manifest may have changed since the agent last saw it."""
        self.manifest = manifest
        self._stated = sanitized(manifest)
        self.plain = without_computed(self._stated)
        self.hash = spec_hash(manifest)
        self._owner, self._strategy, self._may_be_new = owner, strategy, may_be_new
        self._hashed = self._with_hash(self.plain)
        self._left = left_fields(self._stated, autoscaled=autoscaled)

    def _with_hash(self, obj: Json) -> Json:
        return with_metadata(obj, annotations=annotations_of(obj) | {names.SPEC_HASH: self.hash})

    def wanted_of(self, live: Json) -> Json:
        """`plain`, with the values that `live` has in the fields that are the member's."""
        return self._with_members_values(self.plain, live)

    def _with_members_values(self, obj: Json, live: Json) -> Json:
        return with_members_values(obj, sanitized(live), self._left) if self._left else obj

    @cached_property
    def _last_applied(self) -> str | None:
        """None under server-side apply, and empty if it does not fit."""
        if self._strategy.type != "ClientSideApply":
            return None
        record = with_metadata(self._hashed, ownerReferences=[self._owner])
        text = canonical_json(record).decode()
        annotations = annotations_of(self._hashed) | {names.LAST_APPLIED: text}
        size = sum(len(key.encode()) + len(str(value).encode()) for key, value in annotations.items())
        if size > _MAX_ANNOTATION_BYTES:  # A Secret counts with its values, so that it is applied as 0.1.0 did.
            return ""
        return canonical_json(without_values(record)).decode() if is_secret(record) else text

    def body(self) -> Json:
        """What is created."""
        withheld = [("spec", TTL)] if withheld_ttl(self.plain) is not None else []
        return self._body(with_members_values(self.plain, {}, withheld))

    def _body(self, wanted: Json, **metadata: object) -> Json:
        return with_metadata(self._annotated(wanted, self._last_applied), ownerReferences=[self._owner], **metadata)

    def _annotated(self, wanted: Json, last_applied: str | None) -> Json:
        hashed = self._with_hash(wanted)
        if last_applied is None:
            return hashed
        return with_metadata(hashed, annotations=annotations_of(hashed) | {names.LAST_APPLIED: last_applied})

    def was_applied_to(self, live: Json) -> bool:
        """Whether `live` was last written from this manifest. The hash alone misses some labels and annotations."""
        if annotations_of(live).get(names.SPEC_HASH) != self.hash:
            return False
        if self._last_applied and (previous := _last_applied_of(live)):
            return _unhashed(previous) == _unhashed(self.plain)
        for field, wanted in _unhashed(self.wanted_of(live)).items():
            present = _unhashed(live)[field]
            ours = managed_fields.our_metadata_keys(live, field) & present.keys()
            if any(key not in wanted or wanted[key] != present[key] for key in ours):
                return False
            if self._may_be_new and wanted.keys() - present.keys():
                return False
        return True

    def all_differences(self, live: Json) -> tuple[Difference, ...]:
        stated = self._with_members_values(self._stated, live)
        return differences(stated, stated, live)

    def is_intact(self, live: Json) -> bool:
        wanted = self.wanted_of(live)
        # An autoscaler's number can be recorded as ours, from an apply that only repeated it.
        if resolve(wanted, REPLICAS) not in ([], [None], resolve(live, REPLICAS)):
            return False
        return managed_fields.is_intact(wanted, live, applied_before=self.was_applied_to(live))

    def needs_update(self, live: Json, *, known_to_match: bool = False) -> bool:
        return not (self._record_holds(live) and (known_to_match or self.is_intact(live)))

    def merges_lists(self) -> bool:
        """Whether `update` has any use for the member's merge keys."""
        return bool(self._last_applied) and not (is_secret(self.plain) or self.plain["kind"] in _WITHOUT_LISTS)

    def _record_holds(self, live: Json) -> bool:
        """One that differs only in its owner or spelling stays: rewriting it raises a Deployment's generation."""
        recorded = annotations_of(live).get(names.LAST_APPLIED)
        fits = self._last_applied is None or _size_class(recorded) == _size_class(self._last_applied)
        return fits and self.was_applied_to(live)

    def update(self, live: Json, keys: MergeKeys | None = None) -> Patch | Apply | None:
        """The write that `live` needs, if any."""
        if not self.needs_update(live):
            return None
        recorded, wanted = annotations_of(live).get(names.LAST_APPLIED), self.wanted_of(live)
        guard = {field: live["metadata"][field] for field in ("uid", "resourceVersion") if field in live["metadata"]}
        if not self._last_applied:
            force = self._strategy.force or managed_fields.is_managed_by_us_alone(live)
            first = clash_patch(wanted, live) if self._strategy.force else None
            return Apply(self._body(wanted, **guard), force, first and _guarded(first, guard))
        if recorded == "" and names.LAST_APPLIED in managed_fields.our_metadata_keys(live, "annotations"):
            # The object has just become small enough. Only the server knows which fields the manifest has dropped.
            return Apply(self._body(wanted, **guard), force=True)
        wanted = self._annotated(wanted, recorded if self._record_holds(live) else self._last_applied)
        patch = three_way_patch(_last_applied_of(live), wanted, live, keys)
        return Patch(_guarded(patch, guard)) if patch else None


def _guarded(patch: Json, guard: Json) -> Json:
    return patch | {"metadata": patch.get("metadata", {}) | guard}


def without_ports_of(live: Json, body: Json) -> Json:
    """For a dry run of a Service's replacement, in which the node ports that it holds would count as taken."""
    if (body["apiVersion"], body["kind"]) != ("v1", "Service"):
        return body
    held = resolve(live, ("spec", "ports", "*", "nodePort"))
    ports = [x | {"nodePort": None} if x.get("nodePort") in held else x for x in resolve(body, ("spec", "ports", "*"))]
    return body | {"spec": body["spec"] | {"ports": ports}}


def scrubbing_patch(live: Json) -> Json | None:
    """Takes a Secret's values out of the annotation in which 0.1.0 and KubeFleet's agent repeat them."""
    if not is_secret(live):
        return None
    with suppress(orjson.JSONDecodeError):
        record = orjson.loads(annotations_of(live).get(names.LAST_APPLIED) or "{}")
        if isinstance(record, dict) and (clean := without_values(record)) != record:
            annotations = {names.LAST_APPLIED: canonical_json(clean).decode()}
            return {"metadata": {"annotations": annotations, "resourceVersion": live["metadata"]["resourceVersion"]}}
    return None


def _size_class(last_applied: str | None) -> bool | None:
    """None if there is no record, and False for the empty one of an object that is too large."""
    return None if last_applied is None else bool(last_applied)


def _last_applied_of(live: Json) -> Json:
    with suppress(orjson.JSONDecodeError):
        obj = orjson.loads(annotations_of(live).get(names.LAST_APPLIED) or "{}")
        if isinstance(obj, dict) and isinstance(metadata := obj.get("metadata"), dict):
            kept = {field: value for field, value in metadata.items() if field not in SERVER_METADATA}
            return as_stored(obj | {"metadata": kept})
    return {}


def _unhashed(obj: Json) -> dict[str, Json]:
    metadata = obj["metadata"]
    result: dict[str, Json] = {}
    for field in ("labels", "annotations"):
        pairs = metadata[field].items() if isinstance(metadata.get(field), dict) else ()
        result[field] = {k: v for k, v in pairs if not is_hashed(k) and k not in (names.SPEC_HASH, names.LAST_APPLIED)}
    finalizers = metadata.get("finalizers")
    return result | {"finalizers": dict.fromkeys(map(str, finalizers if isinstance(finalizers, list) else ()))}
