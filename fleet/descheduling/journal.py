"""The moves of every policy and their rate limits. The statuses hold it, and a new process reads it back. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection

from fleet.api.conditions import FALSE, TRUE, Condition, read_conditions, stamped, write_conditions
from fleet.api.meta import Json, Key, without_empty
from fleet.api.times import parse_time
from fleet.descheduling.moves import Move, Phase, stamp
from fleet.descheduling.policy import Policy

_OPEN_SHOWN, _FINISHED_SHOWN = 200, 50
_MINUTE = 60.0
_ORDER = {phase: position for position, phase in enumerate(Phase)}
_OPEN_PHASES = (Phase.PENDING, Phase.BLOCKED, Phase.PROPOSED, Phase.MOVING, Phase.STALLED)


class Journal:
    def __init__(self) -> None:
        self.open: dict[Key, list[Move]] = {}
        self.changed: set[str] = set()
        """The policies whose status may be out of date."""
        self._finished: dict[str, list[Move]] = defaultdict(list)
        self._starts: dict[str, list[float]] = defaultdict(list)

    def restore(self, policy: str, status: Json) -> None:
        self._starts[policy] = sorted(map(parse_time, status.get("recentStarts") or ()))
        for move in (Move.from_wire(raw, policy) for raw in status.get("moves") or ()):
            (self._finished[policy] if move.finished else self.open.setdefault(move.placement, [])).append(move)

    def forget(self, policy: str) -> None:
        self._finished.pop(policy, None)
        self._starts.pop(policy, None)

    def count_start(self, policy: str, at: float) -> None:
        self._starts[policy] = sorted([*(each for each in self._starts[policy] if each > at - _MINUTE), at])
        self.changed.add(policy)

    def knows_start(self, policy: str, at: float) -> bool:
        return any(stamp(each) >= stamp(at) for each in self._starts[policy][-1:])

    def rate_limited(self, policies: Collection[Policy], now: float) -> dict[str, float]:
        """By policy, when its limit lets the next move start, if that is not now."""
        return {
            policy.name: at
            for policy in policies
            if len(starts := self._starts[policy.name]) >= policy.moves_per_minute
            and (at := starts[-policy.moves_per_minute] + _MINUTE) > now
        }

    def record(self, placement: Key, moves: list[Move]) -> list[Move]:
        """Replace the placement's open moves. Returns those that have entered another phase."""
        before = self.open.pop(placement, [])
        if still_open := [move for move in moves if not move.finished]:
            self.open[placement] = still_open
        if moves == before:
            return []
        for move in (each for each in moves if each.finished):
            self._finished[move.policy] = [move, *self._finished[move.policy]][:_FINISHED_SHOWN]
        self.changed |= {move.policy for move in (*before, *moves)}
        known = {(move.uid, move.trigger, move.phase) for move in before}
        return [move for move in moves if (move.uid, move.trigger, move.phase) not in known]

    def status(self, policy: Policy, brake: str, stored: Json, generation: int, now: float) -> Json:
        moves = [x for each in self.open.values() for x in each if x.policy == policy.name and not x.standby]
        moves.sort(key=lambda move: (_ORDER[move.phase], move.placement, move.source, move.trigger))
        counts = Counter(move.phase for move in moves)
        conditions = stamped(_conditions(policy, brake), read_conditions(stored), generation, now)
        return without_empty(
            {
                "summary": {phase.lower(): counts[phase] for phase in _OPEN_PHASES},
                "moves": [move.to_wire() for move in (*moves[:_OPEN_SHOWN], *self._finished[policy.name])],
                "recentStarts": list(map(stamp, self._starts[policy.name])),
                "conditions": write_conditions(conditions),
            }
        )


def _conditions(policy: Policy, brake: str) -> tuple[Condition, Condition]:
    return (
        Condition("Valid", FALSE, "InvalidPolicy", f"It moves nothing, because {policy.error}.")
        if policy.error
        else Condition("Valid", TRUE, "PolicyAccepted", "Its selector and triggers are in force."),
        Condition("Frozen", TRUE, "MostClustersSilent", f"{brake}.")
        if brake
        else Condition("Frozen", FALSE, "FleetInContact", "The hub hears from enough clusters."),
    )
