"""A deleted placement leaves every cluster."""

from collections.abc import Iterator

from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies if state.deleted else ():
        if not copy.terminating:
            yield Intent(Action.REMOVE, copy, Cause.DELETION)
