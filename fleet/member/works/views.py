"""What the agent keeps in memory of Works and AppliedWorks."""

import base64
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import orjson

from fleet.api import names
from fleet.api.conditions import is_true, read_conditions
from fleet.api.keeping import Reason
from fleet.api.kinds import APPLIED_WORK
from fleet.api.meta import Json, Key, Meta
from fleet.api.strategy import ApplyStrategy
from fleet.member.objects.manifest import Identity, Manifest
from fleet.model.views.packed import Packed

RECORD = "fleetctl.dev/objects"
"""On an AppliedWork: every object that it may own, written before the object is, and why any of them must stay."""
RETIRING = "fleetctl.dev/retiring"
"""On an AppliedWork whose Work is gone and whose objects have yet to be removed: the placement that it served."""
BINDING = "fleetctl.dev/binding"
"""On an AppliedWork: the binding that placed its objects. A restore keeps its name, a new placement does not."""
HISTORY = "fleetctl.dev/history"
"""On an AppliedWork: the version of the Work that its record was last compared with."""

_MAX_RECORD_BYTES = 250_000


class History(NamedTuple):
    uid: str
    generation: int
    lineage: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Damaged text gives a history that no Work continues."""
        uid, generation, lineage = [*text.split("/", 2), "", ""][:3]
        return cls(uid, int(generation), lineage) if generation.isdecimal() else cls("", 0, lineage)

    def __str__(self) -> str:
        return f"{self.uid}/{self.generation}/{self.lineage}"


@dataclass(frozen=True, slots=True)
class Work:
    meta: Meta
    strategy: ApplyStrategy
    mirrors_status: bool
    manifests: tuple[Manifest, ...]
    listed: frozenset[Identity]
    waves: frozenset[int]
    status: Packed

    @classmethod
    def of(cls, obj: Json, before: "Work | None" = None) -> Self:
        """With the cached view in `before`, a change of status or metadata does not read the manifests again."""
        meta, spec = Meta.of(obj), obj.get("spec") or {}
        if before and (before.meta.uid, before.meta.generation) == (meta.uid, meta.generation):
            manifests, listed, waves = before.manifests, before.listed, before.waves
        else:
            raw = (spec.get("workload") or {}).get("manifests") or ()
            tenant = meta.labels.get(names.PARENT_NAMESPACE) or meta.labels.get(names.ENVELOPE_NAMESPACE, "")
            manifests = tuple(Manifest.of(ordinal, each, tenant) for ordinal, each in enumerate(raw))
            listed = frozenset(each.identity for each in manifests if each.claims)
            waves = frozenset(each.wave for each in manifests if each.wave is not None)
        mirrors = (spec.get("reportBackStrategy") or {}).get("type") == "Mirror"
        strategy = ApplyStrategy.from_wire(spec.get("applyStrategy"))
        return cls(meta, strategy, mirrors, manifests, listed, waves, Packed(obj.get("status") or {}))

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
    def source(self) -> Key:
        return source_of(self.placement, self.name)

    @property
    def writer(self) -> str:
        """The user that a tenant's objects are written as. Empty for the agent itself."""
        account, placement = self.meta.annotations.get(names.APPLY_AS), self.placement
        return f"system:serviceaccount:{placement.namespace}:{account}" if account and placement else ""

    @property
    def work_set(self) -> str:
        return self.meta.annotations.get(names.WORK_SET, "")

    @property
    def is_from_fleet(self) -> bool:
        """Whether Fleet's hub made it. Other Works mean what they do in KubeFleet."""
        return names.WORK_SET in self.meta.annotations

    @property
    def has_waves(self) -> bool:
        """Whether it or a sibling has an object that must wait for another."""
        return not self.strategy.reports_diff and (names.HAS_WAVES in self.meta.annotations or any(self.waves))

    @property
    def lineage(self) -> str:
        return self.meta.annotations.get(names.LINEAGE, "")

    @property
    def history(self) -> History | None:
        return History(self.meta.uid, self.meta.generation, self.lineage) if self.is_from_fleet else None

    @property
    def is_abandoned(self) -> bool:
        return names.ABANDON in self.meta.annotations

    @property
    def is_live(self) -> bool:
        return not self.meta.terminating and not self.is_abandoned

    @property
    def is_deleted(self) -> bool:
        """Deleted in the way that takes its objects with it."""
        held = self.meta.terminating and names.WORK_FINALIZER in self.meta.finalizers
        return held and not self.is_abandoned and not self.is_deleted_by_accident

    @property
    def is_deleted_by_accident(self) -> bool:
        """Deleted by hand or with its CRD, and not because the hub decided to remove its objects."""
        decided = self.meta.annotations.get(names.REMOVAL_DECIDED) == self.meta.uid
        return self.meta.terminating and self.is_from_fleet and not decided and not self.is_abandoned

    @property
    def is_read_only(self) -> bool:
        return self.strategy.reports_diff and self.strategy.when_to_take_over == "Never"

    @property
    def takes_over_freely(self) -> bool:
        return self.strategy.when_to_take_over == "Always"

    def read_status(self) -> Json:
        status: Json = self.status.unpack()
        return status

    def reported(self) -> set[Identity]:
        """KubeFleet's agent keeps its record of objects here."""
        return {Identity.from_wire(each["identifier"]) for each in self.read_status().get("manifestConditions") or ()}

    def reported_as_applied(self) -> set[Identity]:
        entries = self.read_status().get("manifestConditions") or ()
        return {Identity.from_wire(each["identifier"]) for each in entries if _was_ours(each)}

    def size_without_status(self) -> int:
        metadata = sum(len(k) + len(v) for each in (self.meta.labels, self.meta.annotations) for k, v in each.items())
        return 2048 + metadata + sum(each.size + 1 for each in self.manifests)


@dataclass(frozen=True, slots=True)
class AppliedWork:
    meta: Meta
    status: Packed

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(Meta.of(obj), Packed(obj.get("status") or {}))

    @property
    def owner(self) -> Json:
        # Not `v1`, although the garbage collector would read less: KubeFleet's agent could not take over from ours.
        return self.meta.reference(APPLIED_WORK) | {"blockOwnerDeletion": True}

    @property
    def binding(self) -> str | None:
        return self.meta.annotations.get(BINDING)

    @property
    def history(self) -> History | None:
        text = self.meta.annotations.get(HISTORY)
        return None if text is None else History.parse(text)

    def spares_objects(self, binding: str | None) -> bool:
        """Whether a Work of this binding may only release them, as `fleetctl leave` promises while it holds this."""
        return names.LEAVE_FINALIZER in self.meta.finalizers or self.served_another_than(binding)

    def served_another_than(self, binding: str | None) -> bool:
        """Its earlier Work vanished unseen, as when a placement is abandoned while the agent is down."""
        return self.binding not in (None, binding)

    def applied_resources(self) -> list[Json]:
        return self.status.unpack().get("appliedResources") or []

    def recorded(self) -> set[Identity]:
        return set(self._record())

    def spared(self) -> dict[Identity, Reason]:
        return {each: reason for each, reason in self._record().items() if reason}

    def _record(self) -> Mapping[Identity, Reason | None]:
        return _decode_record(self.meta.annotations.get(RECORD, ""))

    def may_own(self) -> set[Identity]:
        return self.recorded() | set(map(Identity.from_wire, self.applied_resources()))


def source_of(placement: Key | None, work: str) -> Key:
    """What a kept object names as its origin. A Work that was made by hand stands for its placement."""
    return placement or Key("", names.label_value(work))


def encode_record(identities: Iterable[Identity], spared: Mapping[Identity, Reason] | None = None) -> str:
    """Compressed to fit an annotation. What still does not fit is known from the statuses once it has been applied."""
    rows = [[*each, spared[each]] if spared and each in spared else [*each] for each in identities]
    rows.sort(key=lambda row: (-len(row), row))  # Only the record knows what is spared, so those rows are cut last.
    while len(text := base64.b64encode(zlib.compress(orjson.dumps(rows))).decode()) > _MAX_RECORD_BYTES:
        del rows[len(rows) * 9 // 10 :]
    return text


@lru_cache(maxsize=2)  # One pass asks several times.
def _decode_record(text: str) -> Mapping[Identity, Reason | None]:
    # A record that someone has damaged is rewritten from the Work.
    with suppress(ValueError, TypeError, LookupError, zlib.error):
        rows = orjson.loads(zlib.decompress(base64.b64decode(text)))
        return {Identity(*map(str, row[:4])): Reason(row[4]) if row[4:] else None for row in rows}
    return {}


def _was_ours(entry: Json) -> bool:
    """Drift is looked for only in an object that the Work owns."""
    return is_true(read_conditions(entry), "Applied") or "driftDetails" in entry
