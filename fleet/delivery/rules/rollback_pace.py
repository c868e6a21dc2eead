"""A rolling update is taken back at its own pace, and at once from the clusters that it has broken."""

from fleet.api.strategy import scaled
from fleet.delivery.intents import Granted, Hold, Intent
from fleet.delivery.state import PlacementState


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    """Copies that stay broken take no turn, or the failure itself could keep its rollback from ending."""
    if state.is_external or not _disturbs(intent):
        return None
    limit = state.limits.max_unavailable
    if state.derived(_returning) + granted.count(_disturbs) < max(1, scaled(limit, state.wanted)):
        return None
    return Hold("MaxUnavailable", f"maxUnavailable is {limit}, and the clusters that went back first are not available")


def _disturbs(intent: Intent) -> bool:
    return intent.copy.serves and not intent.copy.on_trial


def _returning(state: PlacementState) -> int:
    starting = (each for each in state.running if each.on_trial and not each.silent)
    if not state.record.rejected:  # A newer release is on its way, and shares the budget.
        return sum(not state.rollback.must_leave(x.cluster, x.release, x.provenance) for x in starting)
    return sum(each.provenance is not None and each.provenance.fallback == each.release for each in starting)
