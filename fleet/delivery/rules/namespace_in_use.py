"""A placement that brings a namespace leaves after those that live in it, for it takes their objects with it."""

from fleet.delivery.intents import Granted, Hold, Intent
from fleet.delivery.state import PlacementState

REASON = "NamespaceInUse"


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if intent.copy.has_run and (resident := state.residents.get(intent.copy.cluster)):
        return Hold(REASON, f"it brings the namespace of {resident}, which is still here")
    return None
