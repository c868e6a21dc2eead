"""A binding that someone else has deleted asks for a removal, which is judged like any other."""

from collections.abc import Iterator

from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState


def propose(state: PlacementState) -> Iterator[Intent]:
    for copy in state.copies:
        if copy.awaits_decision and (cause := _cause(copy, state)):
            yield Intent(Action.REMOVE, copy, cause)


def _cause(copy: Copy, state: PlacementState) -> Cause | None:
    """None until the scheduler has said whether the cluster is still wanted."""
    if state.missing_crd or (state.placement is None and state.in_deleted_namespace):
        return Cause.CLEANUP
    if state.deleted or state.placement is None:
        return Cause.DELETION
    if any(each.cluster == copy.cluster and each.is_selected for each in state.copies):
        return Cause.CLEANUP  # Its successor adopts the Works.
    if (known := state.scheduler_view.binding(state.key, copy.name)) and known.held:
        return None
    return Cause.RUN if state.is_external else Cause.UNSCHEDULED
