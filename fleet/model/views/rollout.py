"""What a placement's status remembers of its releases, and what people ask of its rollout."""

from enum import StrEnum
from typing import NamedTuple, Self

import orjson

from fleet.api.meta import Json, Key
from fleet.api.times import format_micro_time, parse_time
from fleet.model.views.shares import DivisionRecord

_ATTEMPTS_KEPT = 10
UNDO, RETRY, REBALANCE = "undo", "retry", "rebalance"


class Edition(NamedTuple):
    """A revision with all the overrides that belong to it. Each cluster's release follows from it."""

    revision: int
    overrides: tuple[Key, ...]
    """Their snapshots."""
    overrides_digest: str
    digest: str
    """Of the content, and of the apply strategy. It stays the same if only the snapshots are made again."""

    def differs_only_in_strategy(self, other: "Edition") -> bool:
        is_alike = (self.revision, self.overrides_digest) == (other.revision, other.overrides_digest)
        return is_alike and self.digest != other.digest


class Outcome(StrEnum):
    IN_PROGRESS = "InProgress"
    SUCCEEDED = "Succeeded"
    SUPERSEDED = "Superseded"
    ABORTED = "Aborted"
    """Its run ended through no fault of the release."""
    FAILED = "Failed"
    ROLLED_BACK = "RolledBack"
    UNDONE = "Undone"
    RESTORED = "Restored"
    """Someone has sent all clusters back to it."""


class Attempt(NamedTuple):
    edition: Edition
    policy: str
    outcome: Outcome
    time: float
    """Of the outcome, in whole milliseconds."""
    run: str = ""
    cause: str = ""

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        overrides = tuple(Key(*each.rpartition("/")[::2]) for each in raw.get("overrides") or ())
        edition = Edition(raw["revision"], overrides, raw.get("overridesDigest", ""), raw["digest"])
        outcome, time = Outcome(raw["outcome"]), round(parse_time(raw["time"]), 3)
        return cls(edition, raw.get("policy", ""), outcome, time, raw.get("run", ""), raw.get("cause", ""))

    def to_wire(self) -> Json:
        edition = self.edition
        optional = {
            "overrides": list(map(str, edition.overrides)),
            "overridesDigest": edition.overrides_digest,
            "policy": self.policy,
            "run": self.run,
            "cause": self.cause,
        }
        return _given(optional) | {
            "revision": edition.revision,
            "digest": edition.digest,
            "outcome": self.outcome.value,
            "time": format_micro_time(self.time),
        }

    @property
    def is_safe(self) -> bool:
        return self.outcome in (Outcome.SUCCEEDED, Outcome.RESTORED)

    @property
    def is_bad(self) -> bool:
        return self.outcome in (Outcome.FAILED, Outcome.ROLLED_BACK, Outcome.UNDONE)


class RolloutRecord(NamedTuple):
    attempts: tuple[Attempt, ...] = ()
    rejected: bool = False
    paused: bool = False
    blocked: str = ""
    runs: int = 0
    retried_at: float = 0.0
    answered: str = ""
    refusal: str = ""
    division: DivisionRecord = DivisionRecord()

    @classmethod
    def from_wire(cls, raw: Json | None) -> "RolloutRecord":
        if not raw:
            return NO_RECORD
        attempts = tuple(map(Attempt.from_wire, raw.get("attempts") or ()))
        return cls(
            attempts,
            bool(attempts and raw.get("rejected")),
            bool(raw.get("paused")),
            raw.get("blocked", ""),
            raw.get("runs", 0),
            round(parse_time(raw["retriedAt"]), 3) if "retriedAt" in raw else 0.0,
            raw.get("answered", ""),
            raw.get("refusal", ""),
            DivisionRecord.from_wire(raw.get("division") or {}),
        )

    def to_wire(self) -> Json:
        fields = self._asdict() | {"attempts": [each.to_wire() for each in self.attempts]}
        others = {"division": self.division.to_wire()}
        del fields["retried_at"]
        return _given(fields | others | {"retriedAt": self.retried_at and format_micro_time(self.retried_at)})

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def open(self) -> Attempt | None:
        """The attempt that a pipeline's run is making."""
        return last if (last := self.last) and last.outcome is Outcome.IN_PROGRESS else None

    @property
    def rejection(self) -> Attempt | None:
        return self.last if self.rejected else None

    @property
    def recalled(self) -> Attempt | None:
        """What clusters must leave. That goes on after the content has changed, until something succeeds."""
        if self.rejected:
            return self.last
        newest = next((each for each in reversed(self.attempts) if each.is_bad or each.is_safe), None)
        is_taken_back = newest and newest.outcome in (Outcome.ROLLED_BACK, Outcome.UNDONE)
        return newest if newest and is_taken_back and self.retried_at < newest.time else None

    @property
    def safe(self) -> Attempt | None:
        """The last that succeeded, or that someone has restored."""
        return next((each for each in reversed(self.attempts) if each.is_safe), None)

    @property
    def safe_until(self) -> float:
        """A release that a cluster was given later than this has yet to succeed."""
        return safe.time if (safe := self.safe) else 0.0

    @property
    def fallbacks(self) -> list[Edition]:
        """The safe edition, and the one that an undo of it would return to."""
        return list(dict.fromkeys(each.edition for each in reversed(self.attempts) if each.is_safe))[:2]

    def after(self, now: float) -> float:
        """A time for something new. It is later than all attempts, even if a new leader's clock is behind."""
        return round(max([now, *(each.time + 0.001 for each in self.attempts)]), 3)

    def adding(self, attempt: Attempt) -> Self:
        grown = self._replace(attempts=(*self.attempts, attempt))
        old, recent = grown.attempts[:-_ATTEMPTS_KEPT], grown.attempts[-_ATTEMPTS_KEPT:]
        missing = set(grown.fallbacks) - {each.edition for each in recent if each.is_safe}
        latest_of_each = {each.edition: each for each in old if each.is_safe and each.edition in missing}
        return self._replace(attempts=(*sorted(latest_of_each.values(), key=lambda each: each.time), *recent))

    def without_last(self) -> Self:
        return self._replace(attempts=self.attempts[:-1], rejected=False)

    def concluding(self, attempt: Attempt) -> Self:
        """With `attempt` in place of the open one, if there is one."""
        return (self.without_last() if self.open else self).adding(attempt)._replace(rejected=attempt.is_bad)


NO_RECORD = RolloutRecord()


class Request(NamedTuple):
    """It stays on the placement, and the record names the last one that was answered."""

    id: str
    verb: str
    digest: str
    """Of the edition that it is about, so that it never hits a newer one."""
    revision: int | None = None
    """For an undo: where to send all clusters."""

    @classmethod
    def parse(cls, annotation: str | None) -> Self | None:
        try:
            request = cls(**orjson.loads(annotation)) if annotation else None
        except (ValueError, TypeError):
            return None
        is_sound = request and isinstance(request.id, str) and isinstance(request.revision, int | None)
        return request if request and is_sound and request.verb in (UNDO, RETRY, REBALANCE) else None

    def to_annotation(self) -> str:
        return orjson.dumps(self._asdict()).decode()


def of_revision(index: int) -> str:
    """Stands in for a request's digest, for an asker who may not see all the overrides."""
    return f"revision {index}"


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
