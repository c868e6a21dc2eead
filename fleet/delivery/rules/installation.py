"""While one of Fleet's own CRDs is gone or going, objects vanish that nobody meant to delete. So nothing changes."""

from fleet.delivery.intents import Granted, Hold, Intent
from fleet.delivery.state import PlacementState


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if not state.missing_crd:
        return None
    return Hold("CRDMissing", f"the hub's CRD {state.missing_crd} is gone or being deleted; apply Fleet's CRDs again")
