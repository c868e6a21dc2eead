"""What a pipeline does without a run: it fills the clusters that came late, and empties those that were replaced."""

from collections.abc import Iterator

from fleet.api.meta import Key
from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.rules import quota
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies.rolling_update import removal_of
from fleet.model.overrides.releases import Desired, resolve
from fleet.model.views.binding import UNSCHEDULED


def propose(state: PlacementState) -> Iterator[Intent]:
    if state.placement is None or state.placement.pipeline is None or not state.has_policy:
        return
    for copy in (each for each in state.copies if each.state == UNSCHEDULED and not each.terminating):
        if copy.marked or copy.cluster_left or not copy.has_run or state.derived(_no_run_will_empty):
            yield removal_of(copy, Cause.RUN)
    strategy = state.placement.apply_strategy
    for copy in (each for each in state.copies if each.is_selected and each.name not in state.unconfirmed):
        is_due = not _awaits_run(copy, state) if copy.is_unbound else was_passed_over(copy, state)
        if is_due and (safe := state.rollback.safe):
            action = Action.BIND if copy.is_unbound else Action.UPDATE
            intent = Intent(action, copy, Cause.CATCH_UP, safe.release(copy.cluster), strategy)
            yield quota.fitting(intent, state) if copy.is_unbound else intent


def was_passed_over(copy: Copy, state: PlacementState) -> bool:
    """It came while the last run was under way, and so has the release that had succeeded before that."""
    if (earlier := state.derived(_earlier_success)) is None or state.desired is None:
        return False
    return copy.release == earlier.release(copy.cluster) != state.desired(copy.cluster)


def _earlier_success(state: PlacementState) -> Desired | None:
    record, editions = state.record, state.record.fallbacks
    if record.open or record.rejected or len(editions) < 2 or editions[0] != state.edition:
        return None
    return resolve(state.fleet, state.key, editions[1])


def _awaits_run(copy: Copy, state: PlacementState) -> bool:
    """A cluster that an edit of the policy has added goes through the stages."""
    record, safe, last = state.record, state.record.safe, state.record.last
    if safe is None or last is None:
        return True
    if copy.is_replacement or safe.policy == state.policy_terms:
        return False
    if last.policy == state.policy_terms and (run := state.fleet.runs.get(Key(state.key.namespace, last.run))):
        return copy.created <= run.meta.created
    return not record.rejected or last.policy == state.policy_terms


def _no_run_will_empty(state: PlacementState) -> bool:
    record, safe = state.record, state.record.safe
    if safe is None or record.open:
        return False
    if (rejection := record.rejection) is None:
        return safe.policy == state.policy_terms
    # The clusters that were to take over may have nothing but the failed release.
    tainted = any(state.rollback.must_leave(x.cluster, x.release, x.provenance) for x in state.running)
    return not tainted and (safe.policy == state.policy_terms or rejection.policy != state.policy_terms)
