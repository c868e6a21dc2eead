"""Answers a request for an undo, a retry or a rebalance."""

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.wording import command, listed
from fleet.delivery.record import dividing
from fleet.delivery.record.adoption import time_of_outcome, with_earlier_success
from fleet.delivery.state import PlacementState
from fleet.model.editions import edition_of
from fleet.model.overrides.releases import resolve
from fleet.model.rollback import Rollback
from fleet.model.views.placement import Placement
from fleet.model.views.rollout import REBALANCE, UNDO, Attempt, Edition, Outcome, Request, RolloutRecord, of_revision


class _Refused(FleetError):
    pass


def answer(request: Request, state: PlacementState) -> RolloutRecord:
    placement, edition = state.placement, state.edition
    try:
        if request.verb == REBALANCE:
            return _rebalance(state)._replace(answered=request.id, refusal="")
        if placement is None or placement.is_manual or edition is None:
            start = command("run start", *state.key)
            raise _Refused(f"it has no pipeline, so choose the revision yourself, with {start} and --revision")
        if request.digest not in (edition.digest, of_revision(edition.revision)):
            raise _Refused(f"its content has changed meanwhile; see {command('history', *state.key)}")
        record = _undo(request, state, placement, edition) if request.verb == UNDO else _retry(state)
    except _Refused as refusal:
        return state.record._replace(answered=request.id, refusal=str(refusal))
    return record._replace(answered=request.id, refusal="", blocked="")


def _rebalance(state: PlacementState) -> RolloutRecord:
    if state.placement is None or state.placement.division is None:
        raise _Refused("it does not divide its replicas; see policy.replicas")
    if problem := state.record.division.problem:
        raise _Refused(problem)
    return state.record._replace(division=dividing.start_rebalancing(state.record.division))


def _retry(state: PlacementState) -> RolloutRecord:
    record = state.record
    if attempt := record.open:
        return record.concluding(attempt._replace(outcome=Outcome.SUPERSEDED, time=time_of_outcome(state)))
    if not record.rejected:
        raise _Refused("no release has failed or was undone")
    return record._replace(rejected=False, retried_at=record.after(state.now))


def _undo(request: Request, state: PlacementState, placement: Placement, edition: Edition) -> RolloutRecord:
    record, time = state.record, time_of_outcome(state)
    is_back = record.rejection is not None and record.rejection.outcome is not Outcome.FAILED
    undone = Attempt(edition, state.policy_terms, Outcome.UNDONE, time)
    while (last := record.last) and last.edition == edition and (last.is_safe or record.open or record.rejected):
        record, undone = record.without_last(), undone._replace(run=undone.run or last.run, cause=last.cause)
    if attempt := record.open:
        record = record.concluding(attempt._replace(outcome=Outcome.SUPERSEDED))
    if request.revision is None:
        by_cluster = with_earlier_success(record, state).concluding(undone)
        going, staying = Rollback(state.fleet, placement, by_cluster).sort(state.fleet.bindings_of[state.key])
        if is_back and (not going or state.record.attempts[-1].outcome is Outcome.UNDONE):
            raise _Refused("its latest release has been taken back already; name a revision with --to-revision")
        safe = by_cluster.safe
        if not going and safe and safe.edition.differs_only_in_strategy(edition):
            raise _Refused("only its apply strategy has changed, which an undo leaves alone; edit the placement")
        if going or (safe and not staying):
            return by_cluster
        raise _Refused(_why_no_way_back(state, safe, edition))
    restored = _edition_at(request.revision, state, placement, edition)
    return record.adding(Attempt(restored, state.policy_terms, Outcome.RESTORED, time)).concluding(undone)


def _why_no_way_back(state: PlacementState, safe: Attempt | None, latest: Edition) -> str:
    if safe is None:
        return f"no earlier release is known to have succeeded; {_choices(state, latest)}"
    if safe.edition.revision == latest.revision:
        return "the release before had an override that has been deleted; apply that override again"
    return f"the snapshots of the release before are gone; {_choices(state, latest)}"


def _edition_at(index: int, state: PlacementState, placement: Placement, latest: Edition) -> Edition:
    """With the overrides that it last succeeded with, or else with today's."""
    fleet, key = state.fleet, state.key
    known = (each.edition for each in reversed(state.record.attempts) if each.is_safe and each.edition != latest)
    if found := next((each for each in known if each.revision == index and resolve(fleet, key, each)), None):
        return found
    if index == latest.revision:
        raise _Refused(f"revision {index} is its latest; {_choices(state, latest)}")
    if (revision := fleet.revision(key, names.resource_snapshot_name(key.name, index))) is None:
        raise _Refused(f"it has no revision {index}; {_choices(state, latest)}")
    return edition_of(placement, revision, fleet.releases.of(key, revision).overrides)


def _choices(state: PlacementState, latest: Edition) -> str:
    kept = {each.index or 0 for each in state.fleet.masters(state.key)} - {latest.revision}
    others = list(map(str, sorted(kept, reverse=True)))
    return f"choose --to-revision from {listed(others, 10)}" if others else "apply the earlier manifests again"
