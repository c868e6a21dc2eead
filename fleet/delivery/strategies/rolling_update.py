"""Brings every chosen cluster to the latest release, and empties those that are no longer chosen."""

from collections.abc import Callable, Iterator

from fleet.api.strategy import ApplyStrategy
from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.rules import quota
from fleet.delivery.state import PlacementState
from fleet.model.views.binding import UNSCHEDULED, Release


def propose(state: PlacementState) -> Iterator[Intent]:
    if state.placement is None or state.is_external or not state.has_policy:
        return
    strategy, live = state.placement.apply_strategy, [each for each in state.copies if not each.terminating]
    for copy in live:
        if copy.state == UNSCHEDULED:
            yield removal_of(copy, Cause.UNSCHEDULED)
    # Until the scheduler has dropped its surplus, there seem to be copies to spare.
    if state.fulfilled is not None:
        # Those that are in trouble go first: they have the most to gain, and the least to lose.
        for copy in sorted((each for each in live if each.has_run), key=lambda each: each.serves):
            if update := _update(copy, state, strategy):
                yield update
    for copy in live:
        if state.desired and copy.is_unbound and copy.is_selected and copy.name not in state.unconfirmed:
            release = (state.derived(_stand_in) or state.desired)(copy.cluster)
            yield quota.fitting(Intent(Action.BIND, copy, Cause.ROLLOUT, release, strategy), state)
            if copy.strategy != strategy:  # If the Bind is held, the binding shows the strategy all the same.
                yield Intent(Action.UPDATE, copy, Cause.ROLLOUT, None, strategy)


def removal_of(dropped: Copy, cause: Cause) -> Intent:
    """For an unscheduled copy. `cause` applies unless there is a more particular one."""
    if dropped.cluster_left:
        return Intent(Action.REMOVE, dropped, Cause.CLEANUP)
    return Intent(Action.REMOVE, dropped, Cause.MOVE if dropped.marked else cause)


def _stand_in(state: PlacementState) -> Callable[[str], Release] | None:
    """What a new cluster gets while the latest release is rejected, or is paused on its way."""
    is_paused = state.placement is not None and state.placement.is_paused
    if not (is_paused or state.record.rejected) or (safe := state.rollback.safe) is None:
        return None
    still_runs = any(each.release.snapshot == safe.revision.name for each in state.copies)
    return safe.release if state.record.rejected or still_runs else None


def _update(copy: Copy, state: PlacementState, strategy: ApplyStrategy) -> Intent | None:
    if copy.is_unbound or copy.cluster_left:
        return None
    # Leaving ReportDiff with narrower selectors must not first apply what the old ones selected.
    strategy = strategy if state.has_current_selection else copy.strategy or strategy
    if state.desired and copy.is_selected and not copy.release.satisfies(release := state.desired(copy.cluster)):
        return Intent(Action.UPDATE, copy, Cause.ROLLOUT, release, strategy)
    return None if copy.strategy == strategy else Intent(Action.UPDATE, copy, Cause.ROLLOUT, None, strategy)
