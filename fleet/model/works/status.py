"""A binding's status, from its Works. Pure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fleet.api.canonical import canonical_json
from fleet.api.conditions import FALSE, TRUE, WAITING_FOR_WAVE, Condition, Conditions, stamped, write_conditions
from fleet.api.meta import Json, ObjectId, without_empty
from fleet.model.health import Report, next_history
from fleet.model.views.binding import Binding, History
from fleet.model.views.shares import workload_name
from fleet.model.views.work import MAX_PROBLEMS, Work, failure_of, is_waiting, warning_of

_UNTRACKABLE = ("WorkNotTrackable", "SomeManifestsAreNotAvailabilityTrackable")
_OF_APPLIED = ("driftedPlacements", "warnedPlacements")
_MAX_LIST_BYTES = 300_000


@dataclass(frozen=True, slots=True)
class Synced:
    """How the attempt to bring a binding's Works up to date ended."""

    works: Sequence[Work] = ()
    """After a failure, those that the member still has."""
    waiting: str = ""
    override_error: str = ""
    sync_error: str = ""
    retry: Exception | None = None

    @property
    def failed(self) -> bool:
        return bool(self.override_error or self.sync_error)


class BindingStatus(NamedTuple):
    conditions: Conditions
    problems: Json | None
    history: History | None
    in_progress: bool = False
    """It is likely to be out of date in a moment."""

    def to_wire(self) -> Json:
        history = {"history": self.history.to_wire()} if self.history else {}
        return {"conditions": write_conditions(self.conditions), **(self.problems or {}), **history}

    def differs_from(self, binding: Binding) -> bool:
        # An available binding with no history is read as having served, so it is not rewritten only to say that.
        implied = binding.history is None and binding.is_available
        same_history = implied or self.history == binding.history
        return not same_history or (self.conditions, self.problems) != (binding.conditions, binding.problems)


def binding_status(binding: Binding, started: Condition | None, synced: Synced | None, now: float) -> BindingStatus:
    """`started` is the RolloutStarted to write, or None to leave it. `synced` is None before the binding is bound."""
    conditions, lists, in_progress = _stages(binding, synced) if synced else ([], (), True)
    # The unavailable period runs from Available's transition, so a new spec must start it afresh.
    previous = [c for c in binding.conditions if c.type != "Available" or c.generation == binding.meta.generation]
    new = stamped([started, *conditions] if started else conditions, previous, binding.meta.generation, now)
    kept = () if started else tuple(each for each in binding.conditions if each.type == "RolloutStarted")
    problems = without_empty({name: _entries(synced.works, _LISTS[name]) for name in lists}) if synced else None
    history = _history(binding, synced) if synced else binding.history
    return BindingStatus(kept + new, problems or None, history, in_progress)


def _history(binding: Binding, synced: Synced) -> History:
    report = _report(synced)
    runs_shares = report is Report.REFUSED and bool(binding.shares) and all(_runs(x, binding) for x in synced.works)
    return next_history(binding, report, sent=not synced.failed, runs_shares=runs_shares)


def _runs(work: Work, binding: Binding) -> bool:
    """Whether all that the member accepted is available, and that includes what sets the replicas."""
    divided = {each.workload for each in binding.shares}
    refused = [id_ for id_, _ in _failures([work], "Applied")]
    is_cut_short = work.problems is not None and len(work.problems.unpack()) >= MAX_PROBLEMS
    if is_cut_short or any(workload_name(x) in divided or x.kind == "HorizontalPodAutoscaler" for x in refused):
        return False
    available = work.fresh("Available")
    return not _has_unavailable(work) if refused else available is not None and available.is_true


def _report(synced: Synced) -> Report:
    applied = [work.fresh("Applied") for work in synced.works]
    # With no Works sent, the binding has no condition to say that the member has yet to answer for the earlier ones.
    if synced.failed and not (synced.works and all(map(_is_answered, synced.works))):
        return Report.UNAVAILABLE
    if synced.waiting or not applied or None in applied:
        return Report.NOTHING
    if not all(each and each.is_true for each in applied):
        # With no Works sent, the binding lists no failed objects, so only its history can say that the pods are down.
        return Report.UNAVAILABLE if synced.failed and any(map(_has_unavailable, synced.works)) else Report.REFUSED
    available = [work.fresh("Available") for work in synced.works]
    return Report.AVAILABLE if all(each and each.is_true for each in available) else Report.UNAVAILABLE


def _is_answered(work: Work) -> bool:
    return bool(work.fresh("Applied") or work.fresh("DiffReported"))


def _has_unavailable(work: Work) -> bool:
    failures = map(failure_of, work.problems.unpack() if work.problems else ())
    return any(each and each["type"] == "Available" for each in failures)


def _stages(binding: Binding, synced: Synced) -> tuple[list[Condition], tuple[str, ...], bool]:
    """The conditions, the lists that go with them, and whether the member is still at work."""
    if synced.override_error:
        message = f"Failed to apply the override rules on the resources: {synced.override_error}"
        return [Condition("Overridden", FALSE, "OverriddenFailed", message)], (), False
    done = [
        Condition("Overridden", TRUE, "OverriddenSucceeded" if binding.release.has_overrides else "NoOverrideSpecified")
    ]
    if synced.sync_error:
        return [*done, Condition("WorkSynchronized", FALSE, "SyncWorkFailed", synced.sync_error)], (), False
    done.append(Condition("WorkSynchronized", TRUE, "AllWorkSynced"))

    works, reports_diff = synced.works, binding.apply_strategy is not None and binding.apply_strategy.reports_diff
    stage = "DiffReported" if reports_diff else "Applied"
    silent = next((work for work in works if work.fresh(stage) is None), None)
    if synced.waiting or silent is not None or not works:
        message = synced.waiting or "The member has yet to report"
        reason = "DiffReportInProgress" if reports_diff else "ApplyInProgress"
        return [*done, Condition(stage, FALSE, reason, message)], (), True
    if failure := _first_failure(works, stage):
        reason = "NotAllWorkHaveDiffReported" if reports_diff else "NotAllWorkHaveBeenApplied"
        reason = WAITING_FOR_WAVE if _only_wait(works) else reason
        return [*done, Condition(stage, FALSE, reason, failure)], () if reports_diff else tuple(_LISTS), False
    if reports_diff:
        return [*done, Condition(stage, TRUE, "AllWorkHaveDiffReported")], ("diffedPlacements",), False

    done.append(Condition(stage, TRUE, "AllWorkHaveBeenApplied"))
    reports = [work.fresh("Available") for work in works]
    if failure := _first_failure(works, "Available"):
        lists = _OF_APPLIED if None in reports else ("failedPlacements", *_OF_APPLIED)
        return [*done, Condition("Available", FALSE, "NotAllWorkAreAvailable", failure)], lists, True
    untrackable = any(each is not None and each.reason in _UNTRACKABLE for each in reports)
    reason = "NotAllWorkAreAvailabilityTrackable" if untrackable else "AllWorkAreAvailable"
    return [*done, Condition("Available", TRUE, reason)], _OF_APPLIED, False


def _first_failure(works: Sequence[Work], stage: str) -> str:
    """Names the first object that holds this stage up. Empty if every Work has passed it."""
    failing = [work for work in works if (condition := work.fresh(stage)) is None or not condition.is_true]
    for id_, failure in sorted(_failures(failing, stage), key=lambda pair: pair[1]["reason"] == WAITING_FOR_WAVE):
        return f"{id_}: {(failure.get('message') or failure['reason'])[:1000]}"
    return f"The member has yet to report that all objects are {stage}" if failing else ""


def _only_wait(works: Sequence[Work]) -> bool:
    return {failure["reason"] for _, failure in _failures(works, "Applied")} == {WAITING_FOR_WAVE}


def _failures(works: Sequence[Work], stage: str) -> Iterator[tuple[ObjectId, Json]]:
    for manifest in (each for work in works if work.problems for each in work.problems.unpack()):
        if (failure := failure_of(manifest)) and failure["type"] == stage:
            yield ObjectId.from_wire(manifest["identifier"]), failure


def _failed(manifest: Json) -> Json | None:
    failure = failure_of(manifest)
    return {"condition": failure} if failure and failure["type"] != "DiffReported" else None


def _differences(field: str) -> Callable[[Json], Json | None]:
    def entry(manifest: Json) -> Json | None:
        if not (details := manifest.get(field)):
            return None
        generation = "observedInMemberClusterGeneration"
        return {"targetClusterObservedGeneration" if name == generation else name: v for name, v in details.items()}

    return entry


_LISTS = {
    "failedPlacements": _failed,
    "driftedPlacements": _differences("driftDetails"),
    "diffedPlacements": _differences("diffDetails"),
    "warnedPlacements": lambda manifest: {"condition": warning} if (warning := warning_of(manifest)) else None,
}


def _entries(works: Sequence[Work], entry_of: Callable[[Json], Json | None]) -> list[Json]:
    found: list[tuple[str, Json]] = []
    for work in works:
        for manifest in work.problems.unpack() if work.problems else ():
            if (entry := entry_of(manifest)) is not None:
                id_ = ObjectId.from_wire(manifest["identifier"])
                identity = {"version": "", "kind": "", "name": ""} | id_.to_wire()
                found.append(("/".join(id_), identity | without_empty({"envelope": work.envelope}) | entry))
    found.sort(key=lambda pair: (is_waiting(pair[1].get("condition")), pair[0], str(pair[1].get("envelope", ""))))
    kept, size = [], 0
    for _, entry in found[:MAX_PROBLEMS]:
        # However much a member reports, the binding's status must stay writable.
        if (size := size + len(canonical_json(entry))) > _MAX_LIST_BYTES:
            break
        kept.append(entry)
    return kept
