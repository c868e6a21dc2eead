"""What is charged to a cluster and what is left. Every total is derived from bindings and reservations."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.api.wording import listed
from fleet.scheduler.amounts import NOTHING, Amounts, add_to, beyond, larger, show
from fleet.scheduler.annotations import Raise
from fleet.scheduler.binding import Binding
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.reservation import AVAILABLE, Reservation

# A raise may only put right the figure for a workload that has grown already, and no rollout will follow.
_GROWTH_SECONDS = 3600


class ReservedRoom(NamedTuple):
    """A reservation that nobody has claimed."""

    reservation: Reservation
    charge: Amounts
    """What it holds beyond the draining binding that it replaces."""


@dataclass(slots=True)
class Balance:
    cluster: Cluster
    charges: dict[Key, Amounts]
    """Per placement. A cluster runs one copy of it, however many of its bindings are coming and going."""
    placed: dict[str, int]
    staying: dict[str, int]
    """The part of `placed` that is not being released."""
    reserved: dict[str, int]
    free: dict[str, int]
    """Of each resource that the cluster reports. Negative where it has shrunk."""
    holds: list[ReservedRoom]
    released: set[Key]
    """The placements whose charge is not in `staying`."""

    def shortfall(
        self, requests: Amounts, placement: Key | None = None, hold: ReservedRoom | None = None
    ) -> "Shortfall | None":
        """Why `requests` do not fit. The placement's own charge, and the reservation that it claims, count for it."""
        own = self.charges.get(placement, NOTHING) if placement else NOTHING
        claimed = hold.reservation.requests if hold else NOTHING
        kept = NOTHING if placement in self.released else own
        for resource, amount in requests.items():
            if amount <= kept.get(resource, 0):
                continue
            if (free := self.free.get(resource)) is None:
                return Shortfall(self, resource, amount, None)
            # A claim is good whatever else has come to run there, but not on a cluster that has lost the nodes.
            ceiling = self.cluster.allocatable[resource] - self.staying.get(resource, 0) + kept.get(resource, 0)
            if own and not kept:
                # Its draining copy may have handed its room to a successor already.
                ceiling -= sum(each.reservation.requests.get(resource, 0) for each in self.holds if each is not hold)
            room = min(max(free, 0) + own.get(resource, 0) + claimed.get(resource, 0), ceiling)
            if amount > room:
                return Shortfall(self, resource, amount, max(room, 0), placement.namespace if placement else "")
        return None


class Shortfall(NamedTuple):
    """A refusal that is put into words only if someone reads it."""

    balance: Balance
    resource: str
    needed: int
    room: int | None
    namespace: str = ""
    """The asker's. A ResourcePlacement is told of no other namespace's reservations."""

    def __str__(self) -> str:
        balance, resource = self.balance, self.resource
        needs = f"needs {resource} {show(resource, self.needed)}"
        if self.room is None:
            return f"{needs}, which the cluster does not report"
        placed, reserved = balance.placed.get(resource, 0), balance.reserved.get(resource, 0)
        parts = [f"{show(resource, placed)} placed"]
        if reserved:
            held = (hold.reservation for hold in balance.holds if resource in hold.charge)
            holders = {x.name if self.namespace in ("", x.owner_namespace) else "others" for x in held}
            parts.append(f"{show(resource, reserved)} reserved by {listed(sorted(holders))}")
        if other := balance.cluster.allocatable[resource] - placed - reserved - balance.free[resource]:
            parts.append(f"{show(resource, other)} in other use")
        return f"{needs}, {show(resource, self.room)} free ({', '.join(parts)})"


def balance_of(cluster: Cluster, bindings: Collection[Binding], reservations: Collection[Reservation]) -> Balance:
    charges: dict[Key, Amounts] = {}
    unsettled: dict[Key, Amounts] = {}
    staying: dict[Key, Amounts] = {}
    holds = _holds(bindings, reservations) if reservations else []
    handed_over = {origin[1] for hold in holds if (origin := hold.reservation.retained_from)}
    unconsumed = {each.uid: each.requests for each in reservations if each.phase == AVAILABLE}
    for binding in bindings:
        # The room of a binding that has left a reservation is no longer its placement's to use, but for a claim.
        key = Key("/", binding.uid) if binding.uid in handed_over else binding.placement
        # A claim can still come to nothing, so a smaller one frees the rest only once the reservation is Consumed.
        requests = larger(unconsumed.get(binding.claimed, NOTHING), binding.requests)
        charges[key] = larger(charges.get(key, NOTHING), requests)
        if binding.available_since is None or cluster.sampled <= binding.available_since:
            unsettled[key] = larger(unsettled.get(key, NOTHING), requests)
        elif raised := open_raise(binding, cluster):
            unsettled[key] = larger(unsettled.get(key, NOTHING), beyond(requests, raised.earlier))
        if not binding.released:
            staying[key] = larger(staying.get(key, NOTHING), requests)
    placed, pending = _total(charges.values()), _total(unsettled.values())
    reserved = _total([hold.charge for hold in holds])
    free = {
        resource: min(
            allocatable - placed.get(resource, 0),
            cluster.available.get(resource, allocatable) - pending.get(resource, 0),
        )
        - reserved.get(resource, 0)
        for resource, allocatable in cluster.allocatable.items()
    }
    return Balance(cluster, charges, placed, _total(staying.values()), reserved, free, holds, charges.keys() - staying)


def open_raise(binding: Binding, cluster: Cluster) -> Raise | None:
    """Its last raise, unless the workload has become available again since, or has had long enough to grow."""
    raised = binding.raised
    if raised is None or (binding.available_since or 0.0) > raised.at:
        return None
    return raised if cluster.sampled <= raised.at + _GROWTH_SECONDS else None


def _holds(bindings: Collection[Binding], reservations: Collection[Reservation]) -> list[ReservedRoom]:
    claimed = {binding.claimed for binding in bindings}
    requests_of = {binding.uid: binding.requests for binding in bindings}
    return [
        ReservedRoom(
            each, beyond(each.requests, requests_of.get(each.retained_from[1], NOTHING) if each.retained_from else {})
        )
        for each in sorted(reservations, key=lambda each: (each.expires, each.name))
        if (each.phase == AVAILABLE or each.awaits_victims) and each.uid not in claimed
    ]


def _total(amounts: Collection[Amounts]) -> dict[str, int]:
    total: dict[str, int] = {}
    for each in amounts:
        add_to(total, each)
    return total
