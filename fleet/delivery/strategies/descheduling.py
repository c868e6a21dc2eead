"""A PickAll placement leaves the clusters that the descheduler has marked and asked to empty."""

from collections.abc import Iterator

from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies if state.descheduled else ():
        if copy.name in state.descheduled and copy.marked and not copy.terminating:
            yield Intent(Action.REMOVE, copy, Cause.DESCHEDULING)
