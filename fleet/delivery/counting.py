"""How many copies serve, for the rules that keep a budget."""

from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Granted, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.shares import is_idle


def serving(state: PlacementState) -> int:
    return sum(map(_is_of_use, state.copies))


def others_serving(intent: Intent, state: PlacementState, granted: Granted) -> int:
    """Those that are left if this intent is carried out along with the granted ones."""
    return state.derived(serving) - granted.count(_disturbs_use) - _is_of_use(intent.copy)


def disturbs_serving(intent: Intent) -> bool:
    return intent.action is not Action.BIND and intent.copy.serves


def _is_of_use(copy: Copy) -> bool:
    """One that runs no replica stands in for no other, nor one whose untried release may land at any moment."""
    return copy.serves and not (copy.runs_nothing or is_idle(copy.shares)) and not (copy.unsent and copy.on_trial)


def _disturbs_use(intent: Intent) -> bool:
    return disturbs_serving(intent) and _is_of_use(intent.copy)
