"""Finds that a rolling update has missed its deadline. The status controller notes its success."""

from fleet.api.meta import Key
from fleet.api.times import format_duration
from fleet.delivery.copies import Copy
from fleet.delivery.deadlines import overdue_at
from fleet.delivery.record.adoption import time_of_outcome, with_earlier_success
from fleet.delivery.runs.surroundings import obstacle
from fleet.delivery.state import PlacementState
from fleet.model.views.rollout import Attempt, Outcome, RolloutRecord


def judge(state: PlacementState) -> tuple[RolloutRecord, float | None]:
    record, allowed = state.record, state.limits.progress_deadline
    if allowed is None or record.rejected or state.edition is None:
        return record, None
    # What has succeeded is not taken off the whole fleet because one more cluster has trouble with it.
    if (record.safe and record.safe.edition == state.edition) or not (trials := _trials(state)):
        return record, None
    since, copy = min(trials, key=lambda each: each[0])
    if (due := overdue_at(max(since, record.retried_at), allowed, state.listening_since)) > state.now:
        return record, due
    why = obstacle(state.fleet.bindings.get(Key(state.key.namespace, copy.name)))
    cause = f"{copy.cluster} was not available within {format_duration(allowed)} ({why.rstrip('.')})"
    outcome = Outcome.ROLLED_BACK if state.limits.rolls_back else Outcome.FAILED
    failure = Attempt(state.edition, state.policy_terms, outcome, time_of_outcome(state), cause=cause)
    return with_earlier_success(record, state).concluding(failure), None


def _trials(state: PlacementState) -> list[tuple[float, Copy]]:
    """The copies that have yet to serve the latest edition, and since when."""
    desired, safe_until = state.desired, state.record.safe_until
    given = [each for each in state.running if desired and each.release.satisfies(desired(each.cluster))]
    works_somewhere = any(each.has_served_its_release for each in given)
    return [
        (provenance.time, copy)
        for copy in given
        if not copy.has_served_its_release and (provenance := copy.provenance) and provenance.time > safe_until
        # A cluster that never ran the application says little of a release that others serve.
        if provenance.fallback or not works_somewhere
    ]
