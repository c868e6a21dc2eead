"""A placement leaves the clusters that are being drained."""

from collections.abc import Iterator

from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.binding import UNSCHEDULED
from fleet.model.views.cluster import CORDON
from fleet.model.views.placement import Placement
from fleet.scheduler.policy import PICK_FIXED, Policy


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


def why_it_stays(placement: Placement, cluster: str) -> str:
    """Why the scheduler would put the copy straight back, so that only an edit can move it. Empty if it would not."""
    policy = Policy.from_wire(placement.policy)
    if policy.type == PICK_FIXED:
        return "its PickFixed policy names this cluster; edit clusterNames" if cluster in policy.cluster_names else ""
    if any(each.covers(CORDON) for each in policy.tolerations):
        return "it tolerates the cordon and would come back; narrow its policy"
    return ""
