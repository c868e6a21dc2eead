"""Replicas that move are available where they go before they end where they were."""

from fleet.api.wording import listed
from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.leaving import has_had_time_to_move
from fleet.delivery.shares.division import Division
from fleet.delivery.state import PlacementState

_AWAITED, _UNKNOWN = "AwaitingReplicas", "SharesUnknown"
_LOOK_SECONDS = 10.0


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if state.placement is None or state.placement.division is None:
        return None
    copy, division = intent.copy, state.derived(Division)
    if intent.action is Action.SCALE:
        early = set(intent.shares) - set(division.permitted(copy) + division.retired(copy, copy.release))
        return _awaiting({cluster for each in early for cluster in division.awaited(each.workload)})
    if intent.action is not Action.REMOVE:
        return _unknown(division) if intent.release and division.lacks_shares(copy) else None
    if intent.cause is Cause.PREEMPTION and (division.problem or has_had_time_to_move(copy, state)):
        return None  # Its budgets have let it go, and its replicas have nowhere to go.
    serving = [each for each in copy.running_shares if each.replicas] if not copy.silent else []
    if not serving or not division.takers.keys() - {copy.name}:
        return None
    if not division.is_worked_out():
        return _unknown(division)
    hold = _awaiting({cluster for each in serving for cluster in division.awaited(each.workload)} - {copy.cluster})
    return hold and hold._replace(look_again_at=state.now + _LOOK_SECONDS if intent.cause is Cause.PREEMPTION else None)


def _awaiting(clusters: set[str]) -> Hold | None:
    return Hold(_AWAITED, f"its replicas have yet to be available on {listed(sorted(clusters))}") if clusters else None


def _unknown(division: Division) -> Hold:
    return Hold(_UNKNOWN, division.problem or "the shares are being worked out", division.look_again_at)
