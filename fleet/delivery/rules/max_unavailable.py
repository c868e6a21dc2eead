"""Updates and removals leave at most `maxUnavailable` of the wanted clusters without a Serving copy."""

from fleet.api.strategy import scaled
from fleet.delivery.copies import Copy
from fleet.delivery.counting import disturbs_serving
from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.rules.dependencies import awaits_dependency
from fleet.delivery.rules.scheduler_consent import objection
from fleet.delivery.state import PlacementState
from fleet.model.health import Health
from fleet.model.views.binding import UNSCHEDULED


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy = intent.copy
    if intent.action is Action.BIND or copy.health is Health.NEVER_SERVED or not _applies(intent, state):
        return None
    if intent.action is Action.REMOVE:
        return _removal(copy, state, granted)
    if copy.on_trial:
        return None  # It has had its share of the budget already, and a fix must reach it.
    return _update(state, granted) if copy.serves else _update_of_degraded(state, granted)


def _applies(intent: Intent, state: PlacementState) -> bool:
    if intent.cause is Cause.DRAIN:
        return state.budget is None  # A disruption budget is the more specific word on drains.
    return not state.is_external


def _removal(copy: Copy, state: PlacementState, granted: Granted) -> Hold | None:
    # Against the number requested, so that a policy which finds too few clusters does not empty those that it has.
    trusted, gone = state.derived(_trusted), granted.count(_disturbs_settled) + granted.count(_removes_one_on_trial)
    if max(0, len(trusted) - gone - (copy.name in trusted)) >= state.wanted - _allowed(state, state.wanted):
        return None
    advice = "; a staged run must first fill the clusters that wait" if state.is_external else ""
    return _hold(state, f"too few other clusters are serving{advice}")


def _update(state: PlacementState, granted: Granted) -> Hold | None:
    # Against the number scheduled, or a policy that asks for too many clusters could never be updated.
    target = state.derived(_scheduled)
    if state.derived(_settled) - granted.count(_disturbs_settled) > target - _allowed(state, target):
        return None
    return _hold(state, "no cluster can be spared now")


def _update_of_degraded(state: PlacementState, granted: Granted) -> Hold | None:
    """It counts as unavailable already, yet may serve most of its users. So it gets a limit of its own."""
    at_a_time = max(1, _allowed(state, state.derived(_scheduled)))
    if state.derived(_on_trial) + granted.count(_starts_trial) < at_a_time:
        return None
    return _hold(state, "the clusters that were updated before it have yet to become available")


def _hold(state: PlacementState, why: str) -> Hold:
    message = f"maxUnavailable is {state.limits.max_unavailable}, and {why}"
    return Hold("MaxUnavailable", message, state.derived(_next_to_be_trusted))


def _allowed(state: PlacementState, target: int) -> int:
    return scaled(state.limits.max_unavailable, target)


def _scheduled(state: PlacementState) -> int:
    """The others need not wait for a cluster that the scheduler or a dependency keeps from starting."""
    chosen = [each for each in state.copies if each.state != UNSCHEDULED]
    lacking = {each.cluster for each in chosen if not each.has_run and awaits_dependency(each, state)}
    if state.fulfilled:
        return state.wanted - len(lacking)
    return min(state.wanted, len({x.cluster for x in chosen if x.has_run or not objection(x, state)} - lacking))


def _trusted(state: PlacementState) -> set[str]:
    return {x.name for x in state.copies if x.serves and x.counts_from <= state.now and not _is_to_be_tried(x, state)}


def _is_to_be_tried(copy: Copy, state: PlacementState) -> bool:
    """It serves an earlier version, and a release that asks no budget is on its way there."""
    if not (copy.on_trial and copy.is_selected):
        return False
    return copy.unsent or (state.desired is not None and not copy.release.satisfies(state.desired(copy.cluster)))


def _settled(state: PlacementState) -> int:
    """A copy that refused its release still serves, but keeps its slot, so that the release spreads no further."""
    return sum(each.serves and each.counts_from <= state.now and not each.on_trial for each in state.copies)


def _on_trial(state: PlacementState) -> int:
    return sum(each.on_trial and each.has_served and each.is_selected for each in state.copies)


def _next_to_be_trusted(state: PlacementState) -> float | None:
    return min((each.counts_from for each in state.copies if each.counts_from > state.now), default=None)


def _disturbs_settled(intent: Intent) -> bool:
    return disturbs_serving(intent) and not intent.copy.on_trial


def _removes_one_on_trial(intent: Intent) -> bool:
    return intent.action is Action.REMOVE and intent.copy.serves and intent.copy.on_trial


def _starts_trial(intent: Intent) -> bool:
    return intent.action is Action.UPDATE and intent.copy.has_run and not intent.copy.on_trial
