"""While a rollout is paused no further cluster starts, unless it stands in for one that was lost."""

from fleet.api.wording import command
from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.holds import PAUSED


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if state.placement is None or not state.placement.is_paused:
        return None
    if not intent.copy.has_run and (intent.action is not Action.BIND or _stands_in(intent, state)):
        return None
    return Hold(PAUSED, f"the rollout is paused; run {command('rollout resume', *state.key)}", is_planned=True)


def _stands_in(intent: Intent, state: PlacementState) -> bool:
    """With the policy unchanged, a new cluster is one that has joined, or takes over from an evicted copy."""
    if intent.copy.is_replacement:
        return True
    safe = state.record.safe
    return intent.cause is not Cause.RUN and safe is not None and safe.policy == state.policy_terms
