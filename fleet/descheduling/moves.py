"""A move as a policy's status records it, and the mark that it leaves on a binding."""

import math
from enum import StrEnum
from typing import NamedTuple, Self

import orjson

from fleet.api.meta import Json, Key, without_empty
from fleet.api.times import format_time, parse_time
from fleet.descheduling.policy import Trigger


class Phase(StrEnum):
    """In the order of a status."""

    STALLED = "Stalled"
    MOVING = "Moving"
    BLOCKED = "Blocked"
    PROPOSED = "Proposed"
    PENDING = "Pending"
    COMPLETED = "Completed"
    CANCELLED = "Cancelled"


class Move(NamedTuple):
    placement: Key
    binding: str
    uid: str
    source: str
    policy: str
    trigger: Trigger
    reason: str
    since: float
    phase: Phase = Phase.PENDING
    message: str = ""
    target: str = ""
    started: float = 0.0
    finished: float = 0.0
    standby: bool = False
    """It moves only if a newer binding cannot, so the status leaves it out."""

    @classmethod
    def from_wire(cls, raw: Json, policy: str) -> Self:
        since, started, finished = (
            parse_time(raw[name]) if name in raw else 0.0 for name in ("since", "startedAt", "finishedAt")
        )
        return cls(
            Key(raw.get("namespace", ""), raw["placement"]),
            raw["binding"],
            raw["bindingUID"],
            raw["from"],
            policy,
            Trigger(raw["trigger"]),
            raw["reason"],
            since,
            Phase(raw["phase"]),
            raw.get("message", ""),
            raw.get("to", ""),
            started,
            finished,
        )

    def to_wire(self) -> Json:
        return without_empty(
            {
                "placement": self.placement.name,
                "namespace": self.placement.namespace,
                "binding": self.binding,
                "bindingUID": self.uid,
                "from": self.source,
                "to": self.target,
                "trigger": self.trigger.value,
                "reason": self.reason,
                "phase": self.phase.value,
                "message": self.message,
                "since": stamp(self.since),
                "startedAt": stamp(self.started) if self.started else None,
                "finishedAt": stamp(self.finished) if self.finished else None,
            }
        )

    def now_is(self, phase: Phase, message: str = "") -> Self:
        return self._replace(phase=phase, message=message)

    @property
    def mark(self) -> "Mark":
        return Mark(self.policy, self.trigger, self.reason, self.since, self.started)


class Mark(NamedTuple):
    """The value of the annotation that asks for a replacement. A move is followed from this alone."""

    policy: str
    trigger: Trigger
    reason: str
    since: float
    started: float

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """None for a mark that someone else has made."""
        try:
            raw = orjson.loads(text)
            times = float(raw["since"]), float(raw["started"])
            return cls(str(raw["policy"]), Trigger(raw["trigger"]), str(raw["reason"]), *times)
        except (ValueError, KeyError, TypeError):
            return None

    def __str__(self) -> str:
        return orjson.dumps(self._asdict()).decode()


def stamp(seconds: float) -> str:
    """Rounded up, so that a toleration or a rate limit that is read back is never cut short."""
    return format_time(math.ceil(seconds))
