"""An Unknown cluster is sent no new release. It takes its turn when it is back."""

from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.health import Health
from fleet.model.views.holds import AWAITING_REPORT, UNREACHABLE


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy = intent.copy
    if intent.action is Action.REMOVE or not (copy.has_run or intent.release):
        return None
    if copy.silent:
        return Hold(UNREACHABLE, "the cluster has missed its heartbeats, and takes its turn when it is back")
    if intent.action is Action.UPDATE and copy.health is Health.UNKNOWN:
        return Hold(AWAITING_REPORT, "the member has yet to report on what it was last sent")
    return None
