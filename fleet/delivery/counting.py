"""How many copies serve, for the rules that keep a budget."""

from fleet.delivery.intents import Action, Granted, Intent
from fleet.delivery.state import PlacementState


def serving(state: PlacementState) -> int:
    return sum(each.serves for each in state.copies)


def others_serving(intent: Intent, state: PlacementState, granted: Granted) -> int:
    """Those that are left if this intent is carried out along with the granted ones."""
    return state.derived(serving) - granted.count(disturbs_serving) - intent.copy.serves


def disturbs_serving(intent: Intent) -> bool:
    return intent.action is not Action.BIND and intent.copy.serves
