"""The events and metrics of moves."""

from prometheus_client import Counter, Gauge, Histogram

from fleet.api.kinds import family_of
from fleet.descheduling.moves import Move, Phase
from fleet.hub.context import Hub

FROZEN = Gauge("fleet_descheduler_frozen", "1 while most clusters are silent and no move may start.")
ROUNDS = Histogram(
    "fleet_descheduler_round_seconds", "Length of a round of the descheduler.", buckets=(0.001, 0.01, 0.1, 1, 10)
)
_MOVES = Counter("fleet_descheduler_moves_total", "Moves that have reached a stage.", ["trigger", "stage"])
_STAGES = {Phase.STALLED: "Stalled", Phase.COMPLETED: "Completed", Phase.CANCELLED: "Cancelled"}


def announce_start(hub: Hub, move: Move) -> None:
    _announce(hub, move, "Started")


def announce_phase(hub: Hub, move: Move) -> None:
    if move.phase in _STAGES:
        _announce(hub, move, _STAGES[move.phase])


def _announce(hub: Hub, move: Move, stage: str) -> None:
    _MOVES.labels(move.trigger, stage.lower()).inc()
    if (placement := hub.placements.get(move.placement)) is None:
        return
    route = f"From {move.source} to {move.target}" if move.target else f"Off {move.source}"
    message = f"{route} by the DeschedulingPolicy {move.policy}, for {move.trigger} ({move.reason})"
    if stage != "Started" and move.message:
        message += f": {move.message}"
    record = hub.events.warning if move.phase is Phase.STALLED else hub.events.normal
    record(family_of(move.placement.namespace).placement, placement.meta, f"Move{stage}", message)
