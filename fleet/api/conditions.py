"""Status conditions."""

from collections.abc import Iterable
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from fleet.api.meta import Json
from fleet.api.times import format_time, parse_time

TRUE, FALSE, UNKNOWN = "True", "False", "Unknown"
_MAX_MESSAGE = 4096

WAITING_FOR_WAVE, EARLIER_WAVE_FAILED = "WaitingForWave", "EarlierWaveFailed"
"""Why an agent has not tried to apply an object."""


class Condition(NamedTuple):
    type: str
    status: str
    reason: str
    message: str = ""
    generation: int = 0
    since: float = 0.0
    """`lastTransitionTime`, in whole seconds since the epoch."""

    @staticmethod
    def from_wire(raw: Json) -> "Condition":
        return _shared(
            raw["type"],
            raw["status"],
            raw.get("reason", ""),
            raw.get("message", ""),
            raw.get("observedGeneration", 0),
            raw.get("lastTransitionTime"),
        )

    def to_wire(self) -> Json:
        wire: Json = {
            "type": self.type,
            "status": self.status,
            "reason": self.reason,
            "message": self.message,
            "lastTransitionTime": format_time(self.since),
        }
        if self.generation:
            wire["observedGeneration"] = self.generation
        return wire

    @property
    def is_true(self) -> bool:
        return self.status == TRUE

    @property
    def is_false(self) -> bool:
        return self.status == FALSE


@lru_cache(maxsize=2048)
def _shared(type_: str, status: str, reason: str, message: str, generation: int, since: str | None) -> Condition:
    """The bindings and Works of one rollout have the same few conditions between them."""
    texts = intern(type_), intern(status), intern(reason), intern(message)
    return Condition(*texts, generation, parse_time(since) if since else 0.0)


Conditions = tuple[Condition, ...]


def read_conditions(holder: Json | None) -> Conditions:
    """The `conditions` of a status, or of an entry within one."""
    return tuple(map(Condition.from_wire, holder.get("conditions") or ())) if holder else ()


def write_conditions(conditions: Iterable[Condition]) -> list[Json]:
    return [condition.to_wire() for condition in conditions]


def find(conditions: Iterable[Condition], type_: str, generation: int | None = None) -> Condition | None:
    """The condition of this type. With `generation`, one that describes another generation counts as absent."""
    for condition in conditions:
        if condition.type == type_:
            return condition if generation is None or condition.generation == generation else None
    return None


def is_true(conditions: Iterable[Condition], type_: str, generation: int | None = None) -> bool:
    found = find(conditions, type_, generation)
    return found is not None and found.status == TRUE


def is_false(conditions: Iterable[Condition], type_: str, generation: int | None = None) -> bool:
    found = find(conditions, type_, generation)
    return found is not None and found.status == FALSE


def stamped(new: Iterable[Condition], old: Iterable[Condition], generation: int, now: float) -> Conditions:
    """`new`, ready to store in place of `old`. A transition time moves only when the status does."""
    before = {condition.type: condition for condition in old}
    result = []
    for type_, status, reason, message, _, _ in new:
        previous = before.get(type_)
        since = previous.since if previous and previous.status == status else float(int(now))
        if len(message) > _MAX_MESSAGE:
            message = message[: _MAX_MESSAGE - 3] + "..."
        result.append(Condition(type_, status, reason, message, generation, since))
    return tuple(result)


def with_condition(conditions: Conditions, new: Condition, generation: int, now: float) -> Conditions:
    """Replace the condition of `new`'s type in place, or append it."""
    (ready,) = stamped([new], conditions, generation, now)
    return tuple(({condition.type: condition for condition in conditions} | {new.type: ready}).values())
