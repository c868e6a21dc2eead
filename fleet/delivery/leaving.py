"""Whether a drain or a preemption takes a copy off its cluster."""

from fleet.delivery.copies import Copy
from fleet.delivery.state import PlacementState
from fleet.model.views.cluster import CORDON
from fleet.model.views.placement import Placement
from fleet.scheduler.annotations import PREEMPTED
from fleet.scheduler.policy import PICK_FIXED, Policy
from fleet.scheduler.reservation import MOVE_SECONDS


def why_it_stays(placement: Placement, cluster: str) -> str:
    """Why the scheduler would put the copy straight back, so that only an edit can move it. Empty if it would not."""
    policy = Policy.from_wire(placement.policy)
    if policy.type == PICK_FIXED:
        return "its PickFixed policy names this cluster; edit clusterNames" if cluster in policy.cluster_names else ""
    if any(each.covers(CORDON) for each in policy.tolerations):
        return "it tolerates the cordon and would come back; narrow its policy"
    return ""


def must_make_room(copy: Copy, state: PlacementState) -> bool:
    if (name := copy.annotations.get(PREEMPTED)) is None or copy.marked:
        return False
    reservation = state.scheduler_view.reservations.get(name)
    return reservation is not None and reservation.awaits_victims and state.now < reservation.expires


def has_had_time_to_move(victim: Copy, state: PlacementState) -> bool:
    reservation = state.scheduler_view.reservations.get(victim.annotations.get(PREEMPTED, ""))
    return reservation is not None and state.now >= reservation.created + MOVE_SECONDS
