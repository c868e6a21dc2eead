"""The brake on deleting many placements at once, or a hub namespace with the placements in it."""

from bisect import bisect_right

from fleet.api.wording import command
from fleet.delivery import brake
from fleet.delivery.intents import Cause, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.holds import REMOVAL_HELD
from fleet.model.views.losses import RecentLosses

_FEW_PLACEMENTS, _BURST_SECONDS = 10, 60
_QUIET_SECONDS = 2.0
"""A burst has ended when no placement has been deleted for this long."""
_IN_A_BURST, _WITH_NAMESPACE = "along with most other placements", "with its namespace"


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if not intent.copy.has_run or not _is_guarded(state):
        return None
    if intent.cause is not Cause.DELETION:
        # A namespace's contents are deleted in no particular order, and the placement's turn is still to come.
        return Hold("NamespaceDeleted", "its namespace is being deleted") if state.in_deleted_namespace else None
    if why := state.derived(_why_held):
        confirm = command("confirm", *state.key)
        message = f"it was deleted {why}. Run {confirm} to delete its objects too, or add --keep to leave them running"
        return Hold(REMOVAL_HELD, message, token=deletion_token(state))
    if (quiet_at := state.derived(_end_of_burst)) > state.now:
        return Hold("DeletionsUnderWay", "other placements are still being deleted, and are judged together", quiet_at)
    return None


def remember(state: PlacementState, memory: RecentLosses) -> RecentLosses:
    """The burst shrinks as its placements are confirmed or kept, and the rest of them must stay held."""
    waits = _is_guarded(state) and any(x.has_run and (x.awaits_decision or not x.terminating) for x in state.copies)
    return memory._replace(held_deletion=state.derived(_why_held)) if waits else memory


def deletion_token(state: PlacementState) -> str:
    return brake.token_for(state.key, state.placement and state.placement.meta.uid)


def _is_guarded(state: PlacementState) -> bool:
    if state.placement is None or not state.brake:
        return False
    return not (state.deleted and (state.placement.abandons or brake.is_confirmed(state, deletion_token(state))))


def _why_held(state: PlacementState) -> str:
    if state.placement is not None and (earlier := state.placement.recent_losses.held_deletion):
        return earlier
    return _WITH_NAMESPACE if state.in_deleted_namespace else _IN_A_BURST if _is_in_burst(state) else ""


def _is_in_burst(state: PlacementState) -> bool:
    deletions = state.fleet.arrivals.deletions
    if len(deletions) <= _FEW_PLACEMENTS or (own := deletions.get(state.key)) is None:
        return False
    near = sorted(x.stamp for x in deletions.values() if x.has_brake and abs(x.stamp - own.stamp) <= _BURST_SECONDS)
    count = max(
        bisect_right(near, start + _BURST_SECONDS) - first for first, start in enumerate(near) if start <= own.stamp
    )
    # Those that were made afterwards were never at risk.
    spared = sum(not x.meta.terminating and x.meta.created <= near[-1] for x in state.fleet.placements.values())
    return count > _FEW_PLACEMENTS and count > spared


def _end_of_burst(state: PlacementState) -> float:
    arrivals = state.fleet.arrivals
    if (
        len(arrivals.edits) + len(arrivals.deletions) <= _FEW_PLACEMENTS
        or (own := arrivals.deletions.get(state.key)) is None
    ):
        return 0.0
    latest = max(each.seen_at for each in arrivals.deletions.values() if each.has_brake)
    return min(latest + _QUIET_SECONDS, own.seen_at + _BURST_SECONDS)
