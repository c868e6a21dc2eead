"""A Work's status, from the outcomes of its manifests."""

from collections.abc import Sequence

import orjson

from fleet.api.conditions import FALSE, TRUE, Condition, read_conditions, stamped, write_conditions
from fleet.api.meta import Json, without_empty
from fleet.api.times import format_time
from fleet.member.objects.comparison import Difference
from fleet.member.objects.manifest import Identity, Manifest
from fleet.member.works.outcome import DIFF_REPORTED, Outcome
from fleet.member.works.views import Work

MAX_WORK_BYTES = 1_415_578
_OMITTED = "(omitted)"
_DETAILS = {
    "driftDetails": ("observedDrifts", "firstDriftedObservedTime"),
    "diffDetails": ("observedDiffs", "firstDiffedObservedTime"),
}


def work_status(work: Work, outcomes: Sequence[Outcome], old: Json, now: float) -> Json:
    """Equal to `old` unless there is news: no time in it moves by itself."""
    earlier: dict[Identity, list[Json]] = {}
    for entry in old.get("manifestConditions") or ():
        earlier.setdefault(Identity.from_wire(entry["identifier"]), []).append(entry)
    entries = [
        _entry(work, manifest, outcome, (earlier.get(manifest.identity) or [{}]).pop(0), now)
        for manifest, outcome in zip(work.manifests, outcomes, strict=True)
    ]
    conditions = _work_conditions(work, outcomes)
    room = MAX_WORK_BYTES - work.size_without_status()
    if len(orjson.dumps(entries)) > room:
        entries = _trimmed(entries, room)
        conditions.append(Condition("StatusTrimmed", TRUE, "Oversized", "Details are left out to make the Work fit."))
    stored = write_conditions(stamped(conditions, read_conditions(old), work.meta.generation, now))
    return {"conditions": stored} | ({"manifestConditions": entries} if entries else {})


def applied_resources(work: Work, outcomes: Sequence[Outcome]) -> list[Json]:
    pairs = zip(work.manifests, outcomes, strict=True)
    return [_identifier(manifest, outcome) | {"uid": outcome.uid} for manifest, outcome in pairs if outcome.applied]


def _identifier(manifest: Manifest, outcome: Outcome) -> Json:
    fields = {"ordinal": manifest.ordinal, "version": manifest.version, "resource": outcome.plural}
    return without_empty(fields | manifest.identity._asdict())


def _entry(work: Work, manifest: Manifest, outcome: Outcome, old: Json, now: float) -> Json:
    conditions = stamped(_manifest_conditions(work, outcome), read_conditions(old), outcome.generation or 0, now)
    entry: Json = {"identifier": _identifier(manifest, outcome), "conditions": write_conditions(conditions)}
    for field, found in (("driftDetails", outcome.drifts), ("diffDetails", outcome.diffs)):
        if found:
            entry[field] = _details(field, found, outcome.generation, old.get(field) or {}, now)
    if outcome.unschedulable:
        entry["unschedulable"] = dict(zip(("count", "since"), outcome.unschedulable, strict=True))
    if outcome.mirrored is not None:
        before = old.get("backReportedStatus") or {}
        fresh = {"observationTime": format_time(now), "observedStatus": outcome.mirrored}
        entry["backReportedStatus"] = before if before.get("observedStatus") == outcome.mirrored else fresh
    return entry


def _manifest_conditions(work: Work, outcome: Outcome) -> list[Condition]:
    if work.strategy.reports_diff:
        if outcome.reason in DIFF_REPORTED:
            return [Condition("DiffReported", TRUE, outcome.reason, outcome.message)]
        return [Condition("DiffReported", FALSE, "FailedToReportDiff", outcome.message)]
    conditions = [Condition("Applied", TRUE if outcome.applied else FALSE, outcome.reason, outcome.message)]
    if outcome.applied and outcome.availability:
        state = outcome.availability
        conditions.append(Condition("Available", TRUE if state.available else FALSE, state.reason, state.message))
    if outcome.warning:
        conditions.append(Condition("Warning", TRUE, *outcome.warning))
    return conditions


def _details(field: str, found: Sequence[Difference], generation: int | None, old: Json, now: float) -> Json:
    listed, first_seen = _DETAILS[field]
    entries = [each.to_wire() for each in found]
    same = (
        old.get(listed) in (entries, _summary(entries)) and old.get("observedInMemberClusterGeneration") == generation
    )
    details = {
        "observationTime": old["observationTime"] if same else format_time(now),
        first_seen: old.get(first_seen) or format_time(now),
        listed: entries,
    }
    return details if generation is None else details | {"observedInMemberClusterGeneration": generation}


def _work_conditions(work: Work, outcomes: Sequence[Outcome]) -> list[Condition]:
    def verdict(type_: str, good: Sequence[bool], if_all: str, otherwise: str, state: str) -> Condition:
        if all(good):
            return Condition(type_, TRUE, if_all, f"All manifests are {state}.")
        first = work.manifests[good.index(False)]
        name = first.identity if first.identity.name else f"manifest {first.ordinal}"
        message = f"{good.count(False)} of {len(good)} manifests are not {state}, starting with {name}."
        return Condition(type_, FALSE, otherwise, message)

    if work.strategy.reports_diff:
        good = [each.reason in DIFF_REPORTED for each in outcomes]
        return [
            verdict("DiffReported", good, "AllManifestsDiffReported", "SomeManifestsHaveNotReportedDiff", "compared")
        ]
    good = [each.applied for each in outcomes]
    applied = verdict("Applied", good, "AllManifestsApplied", "SomeManifestsAreNotApplied", "applied")
    if not applied.is_true:
        return [applied]
    judged = [each.availability for each in outcomes if each.availability]
    if_all = "WorkNotTrackable" if any(each.reason == "NotTrackable" for each in judged) else "AllManifestsAvailable"
    good = [each.available for each in judged]
    return [applied, verdict("Available", good, if_all, "SomeManifestsAreNotAvailable", "available")]


def _summary(differences: list[Json]) -> list[Json]:
    more = f" and {len(differences) - 1} more path(s)" if differences[1:] else ""
    return [{"path": differences[0]["path"] + more, "valueInHub": _OMITTED, "valueInMember": _OMITTED}]


def _trimmed(entries: list[Json], room: int) -> list[Json]:
    for entry in entries:
        entry.pop("backReportedStatus", None)
        for field, (listed, _) in _DETAILS.items():
            if field in entry:
                entry[field][listed] = _summary(entry[field][listed])
    if len(orjson.dumps(entries)) <= room:
        return entries
    # Thousands of tiny manifests: the hub needs only those that are in trouble, and a report that fits.
    kept = []
    for entry in entries:
        if entry.keys() & _DETAILS.keys() or any(each["status"] != TRUE for each in entry["conditions"]):
            room -= len(orjson.dumps(entry)) + 1
            if room < 0:
                break
            kept.append(entry)
    return kept
