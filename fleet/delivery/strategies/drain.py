"""A placement leaves the clusters that are being drained."""

from collections.abc import Iterator

from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.leaving import why_it_stays
from fleet.delivery.state import PlacementState
from fleet.model.views.binding import UNSCHEDULED


def propose(state: PlacementState) -> Iterator[Intent]:
    if state.placement is None or not state.draining:
        return
    for copy in state.copies:
        # One that the scheduler has dropped is on its way out already, and waits for its replacement.
        if (
            copy.cluster in state.draining
            and _is_wanted(copy, state)
            and not why_it_stays(state.placement, copy.cluster)
        ):
            yield Intent(Action.REMOVE, copy, Cause.DRAIN)


def _is_wanted(copy: Copy, state: PlacementState) -> bool:
    """Under the External strategy nothing else would remove a dropped copy before the next run."""
    return not copy.terminating and (copy.state != UNSCHEDULED or state.is_external)
