"""A copy that is displaced, and is not moving elsewhere, leaves its cluster."""

from collections.abc import Iterator

from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.leaving import must_make_room
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies:
        if not copy.terminating and must_make_room(copy, state):
            yield Intent(Action.REMOVE, copy, Cause.PREEMPTION)
