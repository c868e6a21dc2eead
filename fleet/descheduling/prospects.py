"""What a preemptor gets once its victims have gone, and when it should give the room back. Pure."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.cycle import schedule
from fleet.scheduler.policy import PICK_ALL, PICK_N, Placement
from fleet.scheduler.reservation import AVAILABLE, PENDING, Reservation
from fleet.scheduler.view import FleetView


def missing_clusters(placement: Placement, fleet: FleetView) -> int:
    """PickAll asks for no number, so it preempts only to run at all."""
    policy = placement.policy
    wanted = {PICK_ALL: 1, PICK_N: placement.count}.get(policy.type, len(policy.cluster_names))
    return wanted - sum(not each.released for each in fleet.bindings_of(placement.key))


def is_needless(reservation: Reservation, fleet: FleetView) -> bool:
    """Its placement is gone, has changed, or has found room elsewhere."""
    if reservation.preemption is None:
        return False
    placement = fleet.placements.get(reservation.preemption.placement)
    if placement is None or placement.snapshot != reservation.preemption.snapshot:
        return True
    return missing_clusters(placement, fleet) <= 0


def futile_reservations(placement: Placement, fleet: FleetView, now: float) -> list[Reservation]:
    """Those that are of no use to it, as when a taint or a group's limit has come since it chose its victims."""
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

    def is_futile(reservation: Reservation) -> bool:
        if reservation.awaits_victims:
            return not outcome.fulfilled or reservation.cluster not in outcome.selected
        # Its victims are gone already, so the room is kept through a wait.
        is_refused = outcome.framework is not None and reservation.cluster in outcome.framework.rejected
        return is_refused or not fleet.is_live(reservation.cluster)

    return list(filter(is_futile, own))


@contextmanager
def supposing_gone(fleet: FleetView, victims: list[Binding], reservations: Sequence[Reservation]) -> Iterator[None]:
    """Each gives back to its cluster what it was charged."""
    unique = list({x.key: x for x in victims if fleet.binding(x.placement, x.name)}.values())
    clusters = {each.cluster: fleet.clusters[each.cluster] for each in unique if each.cluster in fleet.clusters}
    for victim in (each for each in unique if each.cluster in clusters and each.available_since is not None):
        cluster = fleet.clusters[victim.cluster]
        if cluster.sampled > (victim.available_since or 0):
            available = {name: amount + victim.requests.get(name, 0) for name, amount in cluster.available.items()}
            fleet.set_cluster(cluster.name, replace(cluster, available=available))
    present = [found for each in reservations if (found := fleet.reservations.get(each.name))]
    for each in present:
        fleet.set_reservation(each.name, None)
    try:
        with fleet.supposing([Change(each, None) for each in unique]):
            yield
    finally:
        for each in present:
            fleet.set_reservation(each.name, each)
        for name, cluster in clusters.items():
            fleet.set_cluster(name, cluster)
