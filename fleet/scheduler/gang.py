"""A PlacementGang, and the record of its admission."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.conditions import find, is_true, read_conditions
from fleet.api.meta import Json, Key, without_empty
from fleet.scheduler.amounts import Amounts, read_reported, write_amounts
from fleet.scheduler.binding import Binding
from fleet.scheduler.decision import Score

WAITING, ADMITTED, TIMED_OUT = "Waiting", "Admitted", "TimedOut"
RELEASED = "Released"
DEFAULT_TIMEOUT = 300


class Pick(NamedTuple):
    cluster: str
    score: Score | None
    claimed: str = ""
    """The UID of the reservation that it consumes."""


class Admission(NamedTuple):
    """One member's line in the record."""

    placement: Key
    uid: str
    snapshot: str
    requests: Amounts
    picks: tuple[Pick, ...]

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        picks = tuple(
            Pick(each["name"], Score.from_wire(each.get("score")), each.get("reservationUID", ""))
            for each in raw.get("clusters") or ()
        )
        key = Key(raw.get("namespace", ""), raw["name"])
        return cls(key, raw["uid"], raw["policySnapshot"], read_reported(raw.get("requests")), picks)

    def to_wire(self) -> Json:
        clusters = [
            without_empty({"name": cluster, "score": score and score.to_wire(), "reservationUID": claimed})
            for cluster, score, claimed in self.picks
        ]
        identity = {"namespace": self.placement.namespace, "name": self.placement.name, "uid": self.uid}
        details = {"policySnapshot": self.snapshot, "requests": write_amounts(self.requests), "clusters": clusters}
        return without_empty(identity | details)

    def promises(self) -> list[Binding]:
        """Stand-ins that are charged and counted like the bindings to come."""
        return [
            Binding(self.placement, f"promised/{cluster}", cluster, requests=self.requests, claimed=claimed)
            for cluster, _, claimed in self.picks
        ]


@dataclass(frozen=True, slots=True)
class Gang:
    name: str
    min_members: int
    timeout: int = DEFAULT_TIMEOUT
    phase: str = WAITING
    record: tuple[Admission, ...] = ()
    released: bool = False
    """All of the record's bindings have been made. From then on the record is history, and members go singly."""
    message: str = ""

    @classmethod
    def from_wire(cls, gang: Json) -> Self:
        spec, status = gang["spec"], gang.get("status") or {}
        conditions, phase = read_conditions(status), status.get("phase") or WAITING
        admitted = find(conditions, ADMITTED)
        return cls(
            gang["metadata"]["name"],
            spec["minMembers"],
            spec.get("timeoutSeconds") or DEFAULT_TIMEOUT,
            phase,
            tuple(map(Admission.from_wire, status.get("members") or ())) if phase == ADMITTED else (),
            phase == ADMITTED and is_true(conditions, RELEASED),
            admitted.message if admitted else "",
        )

    @property
    def pending(self) -> tuple[Admission, ...]:
        """The record, while bindings still follow from it."""
        return () if self.released else self.record
