"""Evictions, moves and drains keep to the placement's disruption budget."""

from fleet.api.strategy import scaled
from fleet.delivery.counting import others_serving
from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.health import Health
from fleet.model.views.binding import UNSCHEDULED

REASON, INVALID = "DisruptionBudget", "InvalidDisruptionBudget"


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy, budget = intent.copy, state.budget
    nothing_to_protect = copy.health is Health.NEVER_SERVED or copy.runs_nothing
    if budget is None or intent.action is not Action.REMOVE or nothing_to_protect:
        return None
    if intent.cause is Cause.MOVE and state.requested == 0:
        return None  # The placement has been scaled to nothing, so this is no longer a move.
    if fault := budget.fault(state.requested):
        return Hold(INVALID, f"the disruption budget is not valid: {fault}; give it a whole number as minAvailable")
    requested = state.requested or 0
    if budget.max_unavailable is not None:
        # A copy that is gone and was never replaced is still missing. One that is down is not missed if it goes.
        total = len(state.copies) - state.derived(_down_and_dropped) - (copy.is_down and copy.state != UNSCHEDULED)
        needed = max(total, requested) - scaled(budget.max_unavailable, requested)
    elif budget.min_available is not None:
        needed = scaled(budget.min_available, requested)
    else:
        return Hold(REASON, "the disruption budget has neither minAvailable nor maxUnavailable, so no copy may go")
    if others_serving(intent, state, granted) >= needed:
        return None
    return Hold(REASON, "the disruption budget does not let the copy go until more copies are serving")


def _down_and_dropped(state: PlacementState) -> int:
    return sum(each.is_down and each.state == UNSCHEDULED for each in state.copies)
