"""When the room that a preemption holds is given back. Pure: the view is left as it was."""

from dataclasses import replace

from fleet.descheduling.preemption import missing_clusters, supposing_gone
from fleet.scheduler.cycle import schedule
from fleet.scheduler.policy import Placement
from fleet.scheduler.reservation import AVAILABLE, PENDING, Reservation
from fleet.scheduler.view import FleetView


def is_needless(reservation: Reservation, fleet: FleetView) -> bool:
    """Its placement is gone, has changed, or has found room elsewhere."""
    if reservation.preemption is None:
        return False
    placement = fleet.placements.get(reservation.preemption.placement)
    if placement is None or placement.snapshot != reservation.preemption.snapshot:
        return True
    return missing_clusters(placement, fleet) <= 0


def futile_reservations(placement: Placement, fleet: FleetView, now: float) -> list[Reservation]:
    """Those that it could not claim even with their victims gone, as when a taint or a group's limit has come since."""
    own = [
        each
        for each in fleet.reservations_for(placement)
        if each.preemption and each.preemption.placement == placement.key and each.phase in (PENDING, AVAILABLE)
    ]
    if not own:
        return []
    with supposing_gone(fleet, [victim for each in own for victim in fleet.victims_of(each)], own):
        for each in own:
            fleet.set_reservation(each.name, replace(each, phase=AVAILABLE))
        outcome = schedule(placement, fleet, now)
    outcome.abandon()
    return [each for each in own if each.cluster not in outcome.selected]
