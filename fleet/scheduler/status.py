"""The status of a policy snapshot, and when it is worth a write."""

from collections.abc import Iterable
from typing import NamedTuple

from fleet.api.conditions import FALSE, TRUE, Condition, Conditions, find, stamped, write_conditions
from fleet.api.meta import Json
from fleet.scheduler.decision import Decision
from fleet.scheduler.outcome import Outcome

_MAX_DECISIONS = 1000


class SnapshotStatus(NamedTuple):
    placement_generation: int
    conditions: Conditions
    decisions: tuple[Decision, ...]

    def to_wire(self) -> Json:
        return {
            "observedCRPGeneration": self.placement_generation,
            "conditions": write_conditions(self.conditions),
            "targetClusters": [decision.to_wire() for decision in self.decisions],
        }


def next_status(
    outcome: Outcome, old: SnapshotStatus, *, generation: int, placement_generation: int, now: float, routine: bool
) -> SnapshotStatus | None:
    """The status to write, or None if the old one says the same.

    In a `routine` cycle, such as the first after a restart, the clusters that a fulfilled policy passed over are not
    worth a write by themselves.
    """
    if outcome.fulfilled is None:
        return None
    status, reason = (TRUE, "Fulfilled") if outcome.fulfilled else (FALSE, "Unfulfilled")
    condition = Condition("Scheduled", status, f"SchedulingPolicy{reason}", outcome.message)
    (condition,) = stamped([condition], old.conditions, generation, now)
    new = SnapshotStatus(placement_generation, (condition,), _capped(outcome.decisions))
    before = find(old.conditions, "Scheduled", generation)
    if before is None or before.reason != condition.reason or old.placement_generation != placement_generation:
        return new
    if not outcome.fulfilled and before.message != condition.message:
        return new
    if outcome.fulfilled and (routine or not outcome.open):
        return None if _selected(old.decisions) == _selected(new.decisions) else new
    return None if set(old.decisions) == set(new.decisions) else new


def _capped(decisions: list[Decision]) -> tuple[Decision, ...]:
    """Past the API's limit the same ones must be kept each time. The bindings tell of the rest."""
    if len(decisions) > _MAX_DECISIONS:
        decisions = sorted(decisions, key=lambda each: (not each.selected, each.cluster))
    return tuple(decisions[:_MAX_DECISIONS])


def _selected(decisions: Iterable[Decision]) -> set[Decision]:
    return {decision for decision in decisions if decision.selected}
