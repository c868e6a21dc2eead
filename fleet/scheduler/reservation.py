"""A CapacityReservation: room on one cluster, held for one key."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.kinds import CAPACITY_RESERVATION
from fleet.api.meta import Json, Key, Meta, without_empty
from fleet.api.times import parse_time
from fleet.scheduler.amounts import Amounts, read_reported, write_amounts
from fleet.scheduler.annotations import Retention
from fleet.scheduler.binding import Binding

PENDING, AVAILABLE, CONSUMED, EXPIRED = "Pending", "Available", "Consumed", "Expired"
DEFAULT_TTL = 300
MOVE_SECONDS = 300
"""A victim of a preemption whose successors are not available by then is removed all the same, if its budget allows."""


@dataclass(slots=True)
class Reservation:
    name: str
    uid: str
    created: float
    cluster: str
    requests: Amounts
    key: str
    owner_namespace: str
    expires: float
    phase: str
    retained_from: tuple[Key, str] | None
    """The placement and the UID of the binding whose place it keeps."""
    consumed_by: str = ""
    preemption: "Preemption | None" = None

    @property
    def awaits_victims(self) -> bool:
        """Its room is kept from others already, and cannot be claimed yet."""
        return self.preemption is not None and self.phase == PENDING

    @classmethod
    def from_wire(cls, reservation: Json, default_ttl: float = DEFAULT_TTL) -> Self:
        meta, spec, status = Meta.of(reservation), reservation["spec"], reservation.get("status") or {}
        namespace, origin = spec.get("ownerNamespace", ""), spec.get("retainedFrom")
        stored = status.get("expiresAt")
        return cls(
            name=meta.name,
            uid=meta.uid or meta.name,
            created=meta.created,
            cluster=spec["clusterName"],
            requests=read_reported(spec.get("requests")),
            key=spec["key"],
            owner_namespace=namespace,
            expires=parse_time(stored) if stored else meta.created + int(spec.get("ttlSeconds") or default_ttl),
            # A retained reservation takes over from its binding with no gap, so it cannot wait for a status.
            phase=status.get("phase") or (AVAILABLE if origin else PENDING),
            retained_from=(Key(namespace, origin["placement"]), origin["bindingUID"]) if origin else None,
            consumed_by=status.get("consumedBy", ""),
            preemption=Preemption.from_wire(spec["preemption"], namespace) if "preemption" in spec else None,
        )


class Victim(NamedTuple):
    placement: Key
    binding: str
    uid: str


class Preemption(NamedTuple):
    placement: Key
    snapshot: str
    victims: tuple[Victim, ...]

    @classmethod
    def from_wire(cls, raw: Json, namespace: str) -> Self:
        victims = (
            Victim(Key(x.get("namespace", ""), x["placement"]), x["binding"], x["bindingUID"]) for x in raw["victims"]
        )
        return cls(Key(namespace, raw["placement"]), raw["policySnapshot"], tuple(victims))

    def to_wire(self) -> Json:
        victims = [
            without_empty({"placement": key.name, "namespace": key.namespace, "binding": binding, "bindingUID": uid})
            for key, binding, uid in self.victims
        ]
        return {"placement": self.placement.name, "policySnapshot": self.snapshot, "victims": victims}


def retained_reservation(binding: Binding, retention: Retention) -> Json:
    """The body of the reservation that keeps a released binding's place. Its name makes a second one collide."""
    suffix = hashlib.sha256(binding.uid.encode()).hexdigest()[:8]
    spec = {
        "clusterName": binding.cluster,
        "requests": write_amounts(binding.requests),
        "key": retention.key,
        "ownerNamespace": binding.placement.namespace,
        "ttlSeconds": retention.ttl,
        "retainedFrom": {"placement": binding.placement.name, "bindingUID": binding.uid},
    }
    return CAPACITY_RESERVATION.new(Key("", f"{binding.placement.name}-{suffix}"), spec=without_empty(spec))
