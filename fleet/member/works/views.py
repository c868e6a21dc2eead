"""What the agent keeps in memory of Works and AppliedWorks."""

import base64
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import orjson

from fleet.api import names
from fleet.api.kinds import APPLIED_WORK
from fleet.api.meta import Json, Key, Meta
from fleet.api.strategy import ApplyStrategy
from fleet.member.objects.manifest import Identity, Manifest

RECORD = "fleetctl.dev/objects"
"""On an AppliedWork: every object that it may own, written before the object is."""
RETIRING = "fleetctl.dev/retiring"
"""On an AppliedWork whose Work is gone and whose objects have yet to be removed: the placement that it served."""
BINDING = "fleetctl.dev/binding"
"""On an AppliedWork: the binding that placed its objects. A restore keeps its name, a new placement does not."""

_MAX_RECORD_BYTES = 250_000


@dataclass(frozen=True, slots=True)
class Work:
    meta: Meta
    strategy: ApplyStrategy
    mirrors_status: bool
    manifests: tuple[Manifest, ...]
    listed: frozenset[Identity]
    status: bytes

    @classmethod
    def of(cls, obj: Json, before: "Work | None" = None) -> Self:
        """With the cached view in `before`, a change of status or metadata does not read the manifests again."""
        meta, spec = Meta.of(obj), obj.get("spec") or {}
        if before and (before.meta.uid, before.meta.generation) == (meta.uid, meta.generation):
            manifests, listed = before.manifests, before.listed
        else:
            raw = (spec.get("workload") or {}).get("manifests") or ()
            tenant = meta.labels.get(names.PARENT_NAMESPACE) or meta.labels.get(names.ENVELOPE_NAMESPACE, "")
            manifests = tuple(Manifest.of(ordinal, each, tenant) for ordinal, each in enumerate(raw))
            listed = frozenset(each.identity for each in manifests if each.claims)
        mirrors = (spec.get("reportBackStrategy") or {}).get("type") == "Mirror"
        strategy = ApplyStrategy.from_wire(spec.get("applyStrategy"))
        return cls(meta, strategy, mirrors, manifests, listed, _packed(obj.get("status")))

    @property
    def name(self) -> str:
        return self.meta.name

    @property
    def spec_version(self) -> tuple[str, int]:
        return self.meta.uid, self.meta.generation

    @property
    def placement(self) -> Key | None:
        name = self.meta.labels.get(names.PARENT_PLACEMENT)
        return Key(self.meta.labels.get(names.PARENT_NAMESPACE, ""), name) if name else None

    @property
    def binding(self) -> str | None:
        return self.meta.labels.get(names.PARENT_BINDING)

    @property
    def work_set(self) -> str:
        return self.meta.annotations.get(names.WORK_SET, "")

    @property
    def is_abandoned(self) -> bool:
        return names.ABANDON in self.meta.annotations

    @property
    def is_live(self) -> bool:
        return not self.meta.terminating and not self.is_abandoned

    @property
    def is_deleted(self) -> bool:
        """Deleted in the way that takes its objects with it."""
        return self.meta.terminating and names.WORK_FINALIZER in self.meta.finalizers and not self.is_abandoned

    @property
    def is_read_only(self) -> bool:
        return self.strategy.reports_diff and self.strategy.when_to_take_over == "Never"

    @property
    def takes_over_freely(self) -> bool:
        return self.strategy.when_to_take_over == "Always"

    def read_status(self) -> Json:
        return _unpacked(self.status)

    def reported(self) -> set[Identity]:
        """KubeFleet's agent keeps its record of objects here."""
        return {Identity.from_wire(each["identifier"]) for each in self.read_status().get("manifestConditions") or ()}

    def size_without_status(self) -> int:
        metadata = sum(len(k) + len(v) for each in (self.meta.labels, self.meta.annotations) for k, v in each.items())
        return 2048 + metadata + sum(each.size + 1 for each in self.manifests)


@dataclass(frozen=True, slots=True)
class AppliedWork:
    meta: Meta
    status: bytes

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(Meta.of(obj), _packed(obj.get("status")))

    @property
    def owner(self) -> Json:
        return self.meta.owner_reference(APPLIED_WORK, blockOwnerDeletion=True)

    @property
    def binding(self) -> str | None:
        return self.meta.annotations.get(BINDING)

    def spares_objects(self, binding: str | None) -> bool:
        """Whether a Work of this binding may only release them, as `fleetctl leave` promises while it holds this."""
        return names.LEAVE_FINALIZER in self.meta.finalizers or self.served_another_than(binding)

    def served_another_than(self, binding: str | None) -> bool:
        """Its earlier Work vanished unseen, as when a placement is abandoned while the agent is down."""
        return self.binding not in (None, binding)

    def applied_resources(self) -> list[Json]:
        return _unpacked(self.status).get("appliedResources") or []

    def recorded(self) -> set[Identity]:
        # A record that someone has damaged is rewritten from the Work.
        with suppress(ValueError, TypeError, zlib.error):
            rows = orjson.loads(zlib.decompress(base64.b64decode(self.meta.annotations.get(RECORD, ""))))
            return {Identity(*map(str, row)) for row in rows}
        return set()

    def may_own(self) -> set[Identity]:
        return self.recorded() | set(map(Identity.from_wire, self.applied_resources()))


def encode_record(identities: Iterable[Identity]) -> str:
    """Compressed to fit an annotation. What still does not fit is known from the statuses once it has been applied."""
    rows = sorted(map(list, identities))
    while len(text := base64.b64encode(zlib.compress(orjson.dumps(rows))).decode()) > _MAX_RECORD_BYTES:
        del rows[len(rows) * 9 // 10 :]
    return text


def _packed(status: Json | None) -> bytes:
    return zlib.compress(orjson.dumps(status or {}), 1)


def _unpacked(status: bytes) -> Json:
    unpacked: Json = orjson.loads(zlib.decompress(status))
    return unpacked
