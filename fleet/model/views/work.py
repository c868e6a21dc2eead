"""Works, without their manifests."""

from dataclasses import dataclass
from sys import intern
from typing import Self

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.conditions import EARLIER_WAVE_FAILED, WAITING_FOR_WAVE, Condition, Conditions, find, read_conditions
from fleet.api.meta import Json, Key, Meta, ObjectId, without_empty
from fleet.api.strategy import ApplyStrategy
from fleet.model.views.packed import Packed

MAX_PROBLEMS = 100
MAX_MANIFEST_BYTES = 1_400_000
"""Of all manifests of one Work together. etcd stores 1.5 MiB, and the status needs room too."""
_STAGES = ("Applied", "Available", "DiffReported")


@dataclass(slots=True)
class Work:
    meta: Meta
    cluster: str
    placement: Key
    binding: str
    """Empty for a Work that no binding made. The hub leaves those alone."""
    digest: str
    """Of the manifests."""
    apply_strategy: ApplyStrategy
    report_back: Json | None
    conditions: Conditions
    reported: bool
    """Whether an agent has ever written its status."""
    problems: Packed | None
    """The entries of `manifestConditions` that have failed, drifted, differ or have a warning."""
    mirrored: Packed | None
    """Pairs of an identifier and that object's status, where those go on to the original objects."""

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta, spec, status = Meta.of(obj), obj.get("spec") or {}, obj.get("status") or {}
        labels, manifests = meta.labels, status.get("manifestConditions") or ()
        report_back = spec.get("reportBackStrategy")
        to_original = report_back is not None and report_back.get("destination") == "OriginalResource"
        problems = _problems(manifests)
        return cls(
            meta=meta,
            cluster=intern(names.cluster_of_namespace(meta.namespace) or ""),
            placement=Key(labels.get(names.PARENT_NAMESPACE, ""), labels.get(names.PARENT_PLACEMENT, "")),
            binding=labels.get(names.PARENT_BINDING, ""),
            digest=intern(fingerprint(canonical_json((spec.get("workload") or {}).get("manifests") or []))),
            apply_strategy=ApplyStrategy.from_wire(spec.get("applyStrategy")),
            report_back=report_back,
            # A member writes this status, so only a bounded part of it is kept.
            conditions=tuple(
                {c.type: c._replace(message="") for c in read_conditions(status) if c.type in _STAGES}.values()
            ),
            reported=bool(status),
            problems=Packed(problems) if problems else None,
            mirrored=Packed(_mirrored(manifests)) if to_original else None,
        )

    def fresh(self, condition_type: str) -> Condition | None:
        return find(self.conditions, condition_type, self.meta.generation)

    @property
    def envelope(self) -> Json | None:
        """The envelope that it was made from, as statuses name it."""
        labels = self.meta.labels
        if names.ENVELOPE_KIND not in labels:
            return None
        name = self.meta.annotations.get(names.FULL_ENVELOPE_NAME) or labels.get(names.ENVELOPE_NAME, "")
        return without_empty(
            {"name": name, "namespace": labels.get(names.ENVELOPE_NAMESPACE), "type": labels[names.ENVELOPE_KIND]}
        )


def failure_of(manifest: Json) -> Json | None:
    """The condition that says why a manifest is not applied, or else not available."""
    failed = {each["type"]: each for each in manifest.get("conditions") or () if each["status"] == "False"}
    return failed.get("Applied") or failed.get("Available") or failed.get("DiffReported")


def is_waiting(failure: Json | None) -> bool:
    """Such objects can be many, and must not crowd their cause out of a list."""
    return failure is not None and failure["reason"] in (WAITING_FOR_WAVE, EARLIER_WAVE_FAILED)


def warning_of(manifest: Json) -> Json | None:
    return next((each for each in manifest.get("conditions") or () if each["type"] == "Warning"), None)


def _problems(manifests: list[Json] | tuple[()]) -> list[Json]:
    kept: dict[int, Json] = {}
    for test in (failure_of, warning_of, lambda each: each.get("driftDetails"), lambda each: each.get("diffDetails")):
        found = sorted(
            filter(test, manifests),
            key=lambda each: (is_waiting(failure_of(each)), ObjectId.from_wire(each["identifier"])),
        )
        kept |= {id(each): each for each in found[:MAX_PROBLEMS]}
    return [{name: value for name, value in each.items() if name != "backReportedStatus"} for each in kept.values()]


def _mirrored(manifests: list[Json] | tuple[()]) -> list[tuple[Json, Json]]:
    statuses = [(each, (each.get("backReportedStatus") or {}).get("observedStatus") or {}) for each in manifests]
    return [(x["identifier"] | _standing(x), observed["status"]) for x, observed in statuses if observed.get("status")]


def _standing(manifest: Json) -> Json:
    """The object's generation on the member, and whether it is available there."""
    available = find(read_conditions(manifest), "Available")
    return {"generation": available.generation, "available": available.is_true} if available else {}
