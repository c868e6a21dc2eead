"""Brings each running copy to its shares."""

from collections.abc import Iterator

from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.shares.division import Division, shares_after
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    divides = state.placement is not None and state.placement.division is not None
    for copy in (each for each in state.copies if (divides or each.shares) and each.has_run and each.is_selected):
        permitted = shares_after(copy, copy.release, state)
        division = state.derived(Division)
        target = division.target(copy) + division.retired(copy, copy.release) if divides else permitted
        # If the whole change is held, its harmless part goes ahead.
        for shares in dict.fromkeys((target, permitted)):
            if shares != copy.shares:
                yield Intent(Action.SCALE, copy, Cause.DIVISION, shares=shares)
