"""Starts a run for each change, and records how it ended."""

from collections.abc import Iterator
from itertools import count

from fleet.api import names
from fleet.api.canonical import fingerprint
from fleet.api.kinds import family_of
from fleet.api.meta import Json, Key
from fleet.delivery.record.adoption import time_of_outcome, with_earlier_success
from fleet.delivery.runs.plan import Absent, Unfit, plan_in
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies.catch_up import was_passed_over
from fleet.model.views.placement import Placement
from fleet.model.views.rollout import Attempt, Edition, Outcome, RolloutRecord
from fleet.model.views.run import UNPROVEN, Run
from fleet.model.views.snapshots import owned_by

_AFTER_ABORT_SECONDS = 5.0
"""Whatever aborts one run must not make a flood of them."""
_LONGEST_STEM = 50


def advance(state: PlacementState) -> tuple[RolloutRecord, float | None]:
    placement, record, edition = state.placement, state.record, state.edition
    if placement and (attempt := record.open):
        outcome, cause = _outcome(attempt, state, placement)
        ended = attempt._replace(outcome=outcome, cause=cause, time=time_of_outcome(state))
        return record if outcome is Outcome.IN_PROGRESS else record.concluding(ended), None
    if placement is None or edition is None or not state.has_policy or record.rejected:
        return record, None
    if not record.attempts and state.running:
        if _is_rolled_out(state, placement) and all(each.serves and each.is_selected for each in state.copies):
            return record.adding(Attempt(edition, state.policy_terms, Outcome.SUCCEEDED, time_of_outcome(state))), None
        record = with_earlier_success(record, state)
    safe = record.safe
    is_done = safe and (safe.edition, safe.policy) == (edition, state.policy_terms) and _is_rolled_out(state, placement)
    if is_done or (state.requested == 0 and not state.copies):
        return record._replace(blocked=""), None
    return _start(record, state, placement, edition)


def missing_run(state: PlacementState) -> Json | None:
    """The run of the open attempt, if it has yet to be created."""
    placement, attempt = state.placement, state.record.open
    if placement is None or placement.pipeline is None or attempt is None or state.deleted or _run_of(attempt, state):
        return None
    return _manifest(placement, attempt)


def surplus_runs(state: PlacementState) -> list[Run]:
    if state.placement is None or not state.record.runs:
        return []
    awaited = state.record.open and state.record.open.run
    ended = (x for x in state.fleet.runs_of[state.key] if x.is_automatic and x.ending and x.meta.name != awaited)
    kept = sorted((each for each in ended if not each.meta.terminating), key=lambda each: each.order)
    return kept[: -state.placement.history_limit]


def _outcome(attempt: Attempt, state: PlacementState, placement: Placement) -> tuple[Outcome, str]:
    run = _run_of(attempt, state)
    if run and (run.placement != state.key or not run.is_automatic):
        return Outcome.ABORTED, f"Another run has taken the name {attempt.run}"
    if run and run.ending and run.ending.is_true:
        return Outcome.SUCCEEDED, ""
    if run and run.verdict:
        rolls_back = placement.pipeline is not None and placement.pipeline.rolls_back
        return Outcome.ROLLED_BACK if rolls_back else Outcome.FAILED, run.verdict
    if state.edition not in (None, attempt.edition) or (state.has_policy and state.policy_terms != attempt.policy):
        return Outcome.SUPERSEDED, ""
    if run and run.ending:
        return Outcome.ABORTED, run.ending.message
    return Outcome.SUPERSEDED if run and _has_new_witness(run, state) else Outcome.IN_PROGRESS, ""


def _has_new_witness(run: Run, state: PlacementState) -> bool:
    """Whether a stage that has lost all its clusters would have one in a new run."""
    progressing = run.progress.get("Progressing") if run.progress else None
    if run.progress is None or progressing is None or progressing.reason != UNPROVEN:
        return False
    waiting = next(each for each in run.progress.stages if not each.finished)
    tried = {each.name for each in waiting.clusters if each.passed}
    try:
        afresh = plan_in(state.fleet, run)
    except (Absent, Unfit):
        return False
    return any(x.name not in tried for each in afresh.stages if each.name == waiting.name for x in each.clusters)


def _is_rolled_out(state: PlacementState, placement: Placement) -> bool:
    desired = state.desired
    return desired is not None and all(
        copy.silent
        or was_passed_over(copy, state)
        or (copy.release.satisfies(desired(copy.cluster)) and copy.strategy == placement.apply_strategy)
        for copy in state.running
    )


def _start(
    record: RolloutRecord, state: PlacementState, placement: Placement, edition: Edition
) -> tuple[RolloutRecord, float | None]:
    last = record.last
    is_repeat = last and last.outcome is Outcome.ABORTED and last.edition == edition
    if last and is_repeat and (due := last.time + _AFTER_ABORT_SECONDS) > state.now:
        return record, due
    number, name = next(_free_names(state, record.runs + 1))
    attempt = Attempt(edition, state.policy_terms, Outcome.IN_PROGRESS, record.after(state.now), name)
    run = Run.of(_manifest(placement, attempt))
    try:
        plan_in(state.fleet, run)
    except Unfit as fault:
        return record._replace(blocked=str(fault)), None
    except Absent as lack:  # Only a missing strategy does not mend itself.
        return record._replace(blocked="" if state.fleet.strategies.get(run.strategy) else str(lack)), None
    return record.adding(attempt)._replace(runs=number, blocked=""), None


def _free_names(state: PlacementState, first: int) -> Iterator[tuple[int, str]]:
    namespace, stem = state.key
    if len(stem) > _LONGEST_STEM:
        stem = f"{stem[: _LONGEST_STEM - 7].rstrip('.-')}-{fingerprint(stem.encode())[:6]}"
    names_ = ((number, f"{stem}-{number}") for number in count(first))
    return ((number, name) for number, name in names_ if state.fleet.runs.get(Key(namespace, name)) is None)


def _run_of(attempt: Attempt, state: PlacementState) -> Run | None:
    return state.fleet.runs.get(Key(state.key.namespace, attempt.run))


def _manifest(placement: Placement, attempt: Attempt) -> Json:
    meta = placement.meta
    spec = {
        "placementName": meta.name,
        "stagedRolloutStrategyName": placement.pipeline and placement.pipeline.strategy,
        "resourceSnapshotIndex": str(attempt.edition.revision),
        "state": "Run",
    }
    metadata = {"labels": {names.PIPELINE: meta.name}, "ownerReferences": owned_by(meta)}
    return family_of(meta.namespace).run.new(Key(meta.namespace, attempt.run), metadata=metadata, spec=spec)
