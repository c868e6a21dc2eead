"""A placement is on at most `maxSurge` clusters more than it wants."""

from fleet.api.strategy import scaled
from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    # Divided replicas leave a cluster only once the new ones have them all, so it cannot be emptied first.
    if intent.action is not Action.BIND or (state.placement and state.placement.division):
        return None
    surge = state.limits.max_surge
    if state.derived(_occupied) + granted.count(_binds) < state.wanted + scaled(surge, state.wanted):
        return None
    return Hold("MaxSurge", f"maxSurge is {surge}, and another cluster must be emptied first")


def _occupied(state: PlacementState) -> int:
    return sum(map(_takes_surge, state.copies))


def _takes_surge(copy: Copy) -> bool:
    """A copy that may go only once its replacement serves must not keep that replacement out."""
    if not copy.has_run or copy.is_unbound or copy.cluster_left or copy.only_compares or copy.silent or copy.marked:
        return False
    if copy.awaits_decision or (copy.is_down and not copy.is_selected):
        return False
    # One that is still starting does count, or a move would pass the limit while it starts.
    return copy.serves or not (copy.refused or copy.unsent)


def _binds(intent: Intent) -> bool:
    return intent.action is Action.BIND
