"""A release that has failed, or was undone, goes to no further cluster."""

from fleet.api.wording import command
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.holds import RELEASE_REJECTED
from fleet.model.views.rollout import Outcome


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if (rejection := state.record.rejection) is None or not (intent.release or intent.copy.has_run):
        return None
    safe = state.rollback.safe
    if intent.action is Action.BIND and safe and intent.release == safe.release(intent.copy.cluster):
        return None
    fate = "was undone" if rejection.outcome is Outcome.UNDONE else "has failed"
    retry = command("rollout retry", *state.key)
    return Hold(RELEASE_REJECTED, f"revision {rejection.edition.revision} {fate}; change it, or run {retry}")
