"""A copy that is displaced, and is not moving elsewhere, leaves its cluster."""

from collections.abc import Iterator

from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState
from fleet.scheduler.annotations import PREEMPTED


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies:
        if not copy.terminating and must_make_room(copy, state):
            yield Intent(Action.REMOVE, copy, Cause.PREEMPTION)


def must_make_room(copy: Copy, state: PlacementState) -> bool:
    if (name := copy.annotations.get(PREEMPTED)) is None or copy.marked:
        return False
    reservation = state.scheduler_view.reservations.get(name)
    return reservation is not None and reservation.awaits_victims and state.now < reservation.expires
