"""How far an analysis has come, as its run's status has it."""

from enum import StrEnum
from typing import NamedTuple, Self

from fleet.api.meta import Json, without_empty
from fleet.api.times import format_micro_time, parse_time

_KEPT = 10


class Result(StrEnum):
    GOOD = "Good"
    BAD = "Bad"
    NO_DATA = "NoData"


class Measurement(NamedTuple):
    time: float
    result: Result
    message: str

    def to_wire(self) -> Json:
        return {"time": format_micro_time(self.time), "result": self.result.value, "message": self.message}


class Tally(NamedTuple):
    good: int = 0
    bad: int = 0
    taken: int = 0
    no_data_since: float | None = None
    latest: tuple[Measurement, ...] = ()

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        latest = tuple(
            Measurement(_time(each["time"]), Result(each["result"]), each.get("message", ""))
            for each in raw.get("measurements") or ()
        )
        since = _time(raw["noDataSince"]) if "noDataSince" in raw else None
        return cls(raw.get("good", 0), raw.get("bad", 0), raw.get("taken", 0), since, latest)

    def to_wire(self) -> Json:
        since = self.no_data_since and format_micro_time(self.no_data_since)
        counts = {"good": self.good, "bad": self.bad, "taken": self.taken}
        return without_empty(counts | {"noDataSince": since, "measurements": [x.to_wire() for x in self.latest]})

    def adding(self, new: Measurement) -> "Tally":
        return Tally(
            self.good + (new.result is Result.GOOD),
            self.bad + (new.result is Result.BAD),
            self.taken + 1,
            (self.no_data_since or new.time) if new.result is Result.NO_DATA else None,
            (*self.latest, new)[-_KEPT:],
        )


def _time(text: str) -> float:
    return round(parse_time(text), 3)
