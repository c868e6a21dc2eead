"""A deleted placement leaves every cluster."""

from collections.abc import Iterator

from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies if state.deleted else ():
        # Once the placement itself has gone, as when its finalizers were taken off, nobody could confirm a removal.
        if not copy.terminating and (state.placement is not None or not copy.has_run):
            yield Intent(Action.REMOVE, copy, Cause.DELETION)
