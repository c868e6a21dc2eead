"""A staged run empties old clusters only while the new ones are Serving."""

from fleet.api.wording import listed
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.health import Health


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if intent.action is not Action.REMOVE or not state.is_external or intent.copy.health is Health.NEVER_SERVED:
        return None
    if unready := state.derived(_not_serving):
        return Hold("AwaitingSuccessors", f"the placement is not serving on {listed(unready)}")
    return None


def _not_serving(state: PlacementState) -> list[str]:
    chosen = [each for each in state.copies if each.is_selected]
    serving = sum(each.serves for each in chosen)
    # A cluster with no release waits for the next run, and is waited for only if nothing else would be left.
    awaited = (each for each in chosen if each.has_run or not serving)
    # One that is being replaced is no successor once enough others serve.
    return sorted(each.cluster for each in awaited if not each.serves and not (each.marked and serving >= state.wanted))
