"""The object that a manifest asks for, and the request that brings a live object to it."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import orjson

from fleet.api import names
from fleet.api.canonical import canonical_json
from fleet.api.meta import Json
from fleet.api.strategy import ApplyStrategy
from fleet.member.objects import managed_fields
from fleet.member.objects.comparison import Difference, differences, is_hashed, spec_hash
from fleet.member.objects.manifest import (
    SERVER_METADATA,
    annotations_of,
    as_stored,
    is_secret,
    sanitized,
    with_metadata,
    without_computed,
)
from fleet.member.objects.merging import three_way_patch
from fleet.member.objects.redaction import without_values

_MAX_ANNOTATION_BYTES = 262_144


class Patch(NamedTuple):
    body: Json


class Apply(NamedTuple):
    body: Json
    force: bool


class Desired:
    def __init__(self, manifest: Json, owner: Json, strategy: ApplyStrategy, *, may_be_new: bool = False) -> None:
        """`may_be_new` says that the manifest may have changed since the agent last saw it."""
        self.manifest = manifest
        self._stated = sanitized(manifest)
        self.plain = without_computed(self._stated)
        self.hash = spec_hash(manifest)
        self._owner, self._strategy, self._may_be_new = owner, strategy, may_be_new
        self._hashed = with_metadata(self.plain, annotations=annotations_of(self.plain) | {names.SPEC_HASH: self.hash})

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
        """What is created or applied."""
        return with_metadata(self._annotated(self._last_applied), ownerReferences=[self._owner])

    def _annotated(self, last_applied: str | None) -> Json:
        if last_applied is None:
            return self._hashed
        return with_metadata(
            self._hashed, annotations=annotations_of(self._hashed) | {names.LAST_APPLIED: last_applied}
        )

    def was_applied_to(self, live: Json) -> bool:
        """Whether `live` was last written from this manifest. The hash alone misses some labels and annotations."""
        if annotations_of(live).get(names.SPEC_HASH) != self.hash:
            return False
        if self._last_applied and (previous := _last_applied_of(live)):
            return _unhashed(previous) == _unhashed(self.plain)
        for field, wanted in _unhashed(self.plain).items():
            present = _unhashed(live)[field]
            ours = managed_fields.our_metadata_keys(live, field) & present.keys()
            if any(key not in wanted or wanted[key] != present[key] for key in ours):
                return False
            if self._may_be_new and wanted.keys() - present.keys():
                return False
        return True

    def all_differences(self, live: Json) -> tuple[Difference, ...]:
        return differences(self._stated, self._stated, live)

    def is_intact(self, live: Json) -> bool:
        return managed_fields.is_intact(self.plain, live, applied_before=self.was_applied_to(live))

    def update(self, live: Json, *, known_to_match: bool = False) -> Patch | Apply | None:
        """The write that `live` needs, if any."""
        recorded = annotations_of(live).get(names.LAST_APPLIED)
        same = self.was_applied_to(live)
        # A record that differs only in its owner or its spelling stays: rewriting it raises a Deployment's generation.
        record_holds = same and (self._last_applied is None or _size_class(recorded) == _size_class(self._last_applied))
        if record_holds and (known_to_match or managed_fields.is_intact(self.plain, live, applied_before=True)):
            return None
        guard = {field: live["metadata"][field] for field in ("uid", "resourceVersion") if field in live["metadata"]}
        if not self._last_applied:
            force = self._strategy.force or managed_fields.is_managed_by_us_alone(live)
            return Apply(with_metadata(self.body(), **guard), force)
        if recorded == "" and names.LAST_APPLIED in managed_fields.our_metadata_keys(live, "annotations"):
            # The object has just become small enough. Only the server knows which fields the manifest has dropped.
            return Apply(with_metadata(self.body(), **guard), force=True)
        wanted = self._annotated(recorded if record_holds else self._last_applied)
        patch = three_way_patch(_last_applied_of(live), wanted, live)
        return Patch(patch | {"metadata": patch.get("metadata", {}) | guard}) if patch else None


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
