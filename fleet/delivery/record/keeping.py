"""What a placement's record must become. Store it, read the state again, and ask until it stays the same."""

from fleet.delivery.record import dividing, pipeline, requests, rolling
from fleet.delivery.state import PlacementState
from fleet.model.views.rollout import RolloutRecord


def next_record(state: PlacementState) -> tuple[RolloutRecord, float | None]:
    """With the time at which it may change by itself."""
    placement, stored = state.placement, state.record
    if placement is None or state.deleted or state.missing_crd:
        return stored, None
    record = stored._replace(paused=placement.is_paused)
    if placement.is_manual:
        record = record._replace(attempts=(), rejected=False, blocked="")
    elif record.rejected and _has_changed(state):
        record = record._replace(rejected=False)
    if record != stored:
        return record, None
    if (request := placement.request) and (state.edition or placement.is_manual):
        return requests.answer(request, state), None
    division, of_shares = dividing.advance(state)
    if division != record.division:
        return record._replace(division=division), None
    if placement.is_manual:
        return record, of_shares
    record, of_release = pipeline.advance(state) if placement.pipeline else rolling.judge(state)
    return record, min(filter(None, (of_shares, of_release)), default=None)


def _has_changed(state: PlacementState) -> bool:
    """Whether the placement asks for something else than what was rejected."""
    rejection, safe = state.record.attempts[-1], state.record.safe
    if state.edition is None:
        return False
    only_clusters_were_new = safe is not None and safe.edition.digest == rejection.edition.digest
    has_other_policy = state.has_policy and state.policy_terms != rejection.policy
    return state.edition.digest != rejection.edition.digest or (only_clusters_were_new and has_other_policy)
