"""Takes a release that has failed, or was undone, off the clusters that have it."""

from collections.abc import Iterator

from fleet.api.strategy import ApplyStrategy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.rollout import Outcome

_CAUSES = {Outcome.ROLLED_BACK: Cause.ROLLBACK, Outcome.UNDONE: Cause.UNDO}


def propose(state: PlacementState) -> Iterator[Intent]:
    rejection = state.record.recalled
    if rejection is None or (cause := _CAUSES.get(rejection.outcome)) is None:
        return
    for copy in sorted(state.running, key=lambda each: each.serves):
        facts = copy.cluster, copy.release, copy.provenance
        release = state.rollback.destination(*facts) if state.rollback.must_leave(*facts) else None
        if release not in (None, copy.release):
            yield Intent(Action.UPDATE, copy, cause, release, copy.strategy or ApplyStrategy())
