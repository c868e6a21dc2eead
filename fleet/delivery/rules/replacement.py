"""A copy that is in trouble may still serve some users, so it stays until one of its replacements serves."""

from fleet.delivery.counting import others_serving
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy = intent.copy
    if intent.action is not Action.REMOVE or copy.serves or not copy.has_served:
        return None
    if others_serving(intent, state, granted) or not state.derived(_has_replacement):
        return None
    return Hold("AwaitingReplacement", "no other copy is serving yet")


def _has_replacement(state: PlacementState) -> bool:
    return any(each.is_selected for each in state.copies)
