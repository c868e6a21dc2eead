"""The life of a reservation, and when a released binding leaves one behind."""

from typing import NamedTuple

from fleet.api.wording import listed
from fleet.scheduler.binding import UNSCHEDULED, Binding
from fleet.scheduler.gang import ADMITTED
from fleet.scheduler.reservation import AVAILABLE, CONSUMED, EXPIRED, PENDING, Reservation
from fleet.scheduler.view import FleetView


class Standing(NamedTuple):
    phase: str
    message: str = ""
    claimant: Binding | None = None


def standing_of(reservation: Reservation, fleet: FleetView, now: float) -> Standing:
    """The phase that the reservation should have. A claim made in time beats expiry, and both are final."""
    if reservation.phase in (CONSUMED, EXPIRED):
        return Standing(reservation.phase)
    claims = [binding for binding in fleet.charged_on(reservation.cluster) if binding.claimed == reservation.uid]
    if claims:
        # A binding that is only promised may yet come to nothing.
        made = next((binding for binding in claims if binding.uid), None)
        return Standing(CONSUMED if made else AVAILABLE, claimant=made or claims[0])
    if now >= reservation.expires:
        return Standing(EXPIRED)
    if reservation.phase == AVAILABLE:
        return Standing(AVAILABLE)
    if reservation.preemption:
        remaining = sorted(
            {*(str(each.placement) for each in fleet.victims_of(reservation)), *_gangs(reservation, fleet)}
        )
        return Standing(PENDING, f"waiting for {listed(remaining)} to leave") if remaining else Standing(AVAILABLE)
    if (cluster := fleet.clusters.get(reservation.cluster)) is None:
        return Standing(PENDING, f'cluster "{reservation.cluster}" is not found')
    if problem := cluster.why_ineligible(now) or fleet.balance(cluster.name).shortfall(reservation.requests):
        return Standing(PENDING, str(problem))
    for tenant in fleet.tenants_of(reservation.owner_namespace):
        if why := tenant.why_not_on(cluster) or tenant.shortfall(reservation.requests, fleet.charges.used_by(tenant)):
            return Standing(PENDING, why)
    return Standing(AVAILABLE)


def _gangs(reservation: Reservation, fleet: FleetView) -> set[str]:
    """Until a displaced gang waits again, its members would come back one by one."""
    victims = (
        fleet.placements.get(x.placement) for x in (reservation.preemption.victims if reservation.preemption else ())
    )
    gangs = (fleet.gangs.get(each.policy.gang) for each in victims if each)
    return {f"the gang {each.name}" for each in gangs if each and each.phase == ADMITTED}


def has_unrecorded_claim(binding: Binding, fleet: FleetView) -> bool:
    """Until the reservation says Consumed, the binding is the only record of its claim, and must stay as it is."""
    return bool(binding.claimed) and any(
        each.uid == binding.claimed and each.phase in (PENDING, AVAILABLE)
        for each in fleet.reservations_on(binding.cluster)
    )


def keeps_its_place(binding: Binding, fleet: FleetView, owner_uid: str | None) -> bool:
    """Whether a binding that is being deleted leaves a reservation: after a scale-down, or with its placement.

    `owner_uid` is that of the placement now under its name, unless there is none or it is being deleted.
    """
    if binding.retention is None or binding.marked or not binding.requests or not fleet.is_live(binding.cluster):
        return False
    return binding.state == UNSCHEDULED or owner_uid != binding.retention.placement_uid
