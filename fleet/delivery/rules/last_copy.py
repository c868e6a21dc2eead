"""Nothing replaces a copy of a PickAll placement, so descheduling and drains leave its last Serving one.

Its budgets alone would not: they are of the clusters that it is on, and that number falls with each removal.
"""

from fleet.api.wording import listed
from fleet.delivery.counting import others_serving
from fleet.delivery.intents import Cause, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.health import Health
from fleet.model.views.cluster import CORDON

_RECHECK_SECONDS = 2.0


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if state.requested is not None or intent.copy.health is Health.NEVER_SERVED:
        return None
    if others_serving(intent, state, granted):
        return None
    if intent.cause is not Cause.DRAIN:
        why = "it is the last available copy" if intent.copy.serves else "no other copy is available"
        return Hold("LastCopy", why)
    # Draining the only cluster that a placement could run on is allowed: `maxUnavailable` lets one of one go.
    if state.budget is None and (others := [name for name in state.derived(_cordoned) if name != intent.copy.cluster]):
        message = f"no other copy is serving, and the placement is kept off {listed(others)} by a cordon"
        return Hold("LastCopy", message, state.now + _RECHECK_SECONDS)
    return None


def _cordoned(state: PlacementState) -> list[str]:
    """The cordoned clusters that meet the placement's affinity."""
    view = state.scheduler_view
    terms = placement.policy.required if (placement := view.placements.get(state.key)) else ()
    cordoned = (each for each in view.clusters.values() if CORDON in each.taints and not each.terminating)
    return sorted(each.name for each in cordoned if not terms or any(term.matches(each) for term in terms))
