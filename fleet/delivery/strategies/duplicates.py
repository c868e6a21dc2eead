"""A second binding for a cluster, which owns none of its Works, is removed."""

from collections.abc import Iterator

from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies if state.duplicates else ():
        if copy.name in state.duplicates:
            yield Intent(Action.REMOVE, copy, Cause.CLEANUP)
