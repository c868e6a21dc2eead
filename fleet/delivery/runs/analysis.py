"""Judges a stage by its metrics. Pure: the hub asks the queries, and hands the readings back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from fleet.api.meta import Json
from fleet.api.times import format_duration, parse_duration
from fleet.delivery.runs import queries
from fleet.model.views.measurements import Measurement, Result, Tally

_RETRY_SECONDS = 30.0
"""After a measurement with no data, however long the interval."""


class Reading(NamedTuple):
    cluster: str
    """Empty for a query that is asked once."""
    value: float | None = None
    problem: str = ""


class Round(NamedTuple):
    """Names one measurement, so that its readings are never counted twice."""

    stage: str
    task: int
    number: int


class Inquiry(NamedTuple):
    round: Round
    provider: str
    queries: Mapping[str, str]
    """By cluster."""


class Analysis(NamedTuple):
    provider: str
    query: str
    low: float | None
    high: float | None
    interval: float
    needed: int
    failure_limit: int

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        low, high = (float(raw[each]) if each in raw else None for each in ("min", "max"))
        interval = parse_duration(raw.get("interval", "1m"))
        return cls(raw["provider"], raw["query"], low, high, interval, raw.get("count", 5), raw.get("failureLimit", 0))

    def queries_for(self, clusters: Mapping[str, Mapping[str, str]]) -> tuple[dict[str, str], list[Reading]]:
        """`clusters` has each one's labels. With the queries come the readings of those that cannot have one."""
        if not queries.is_per_cluster(self.query):
            return {"": self.query}, []
        asked, unaskable = {}, []
        for name, labels in clusters.items():
            try:
                asked[name] = queries.for_cluster(self.query, name, labels)
            except queries.BadQuery as error:
                unaskable.append(Reading(name, problem=str(error)))
        return asked, unaskable

    def next_at(self, tally: Tally, patience: float | None) -> float:
        """For a tally that has a measurement. `patience` is how long it may go without data."""
        last = tally.latest[-1].time
        if tally.no_data_since is None:
            return last + self.interval
        again = last + min(self.interval, _RETRY_SECONDS)
        return again if patience is None else min(again, tally.no_data_since + patience)

    def judge(self, readings: Sequence[Reading], now: float) -> Measurement:
        """One bad value makes it bad. Otherwise it is good only if every cluster has a value."""
        now, values = round(now, 3), [(x.value, x.cluster) for x in readings if x.value is not None]
        if values and self.high is not None and max(values)[0] > self.high:
            return Measurement(now, Result.BAD, f"{_shown(*max(values))} is above {self.high:g}")
        if values and self.low is not None and min(values)[0] < self.low:
            return Measurement(now, Result.BAD, f"{_shown(*min(values))} is below {self.low:g}")
        if lacking := next((each for each in readings if each.value is None), None):
            return Measurement(now, Result.NO_DATA, ": ".join(filter(None, (lacking.cluster, lacking.problem))))
        return Measurement(now, Result.GOOD, _shown(*(min if self.high is None else max)(values)))

    def failure(self, tally: Tally, patience: float | None) -> str:
        """Why it has failed, if it has."""
        last = tally.latest[-1]
        if tally.bad > self.failure_limit:
            return last.message
        if patience is not None and tally.no_data_since is not None and last.time >= tally.no_data_since + patience:
            return f"it had no data for {format_duration(patience)} ({last.message})"
        return ""

    def in_words(self, tally: Tally) -> str:
        bad = f", {tally.bad} bad of {self.failure_limit} allowed" if tally.bad else ""
        last = tally.latest[-1] if tally.latest else None
        lately = last and f", and the last {'had no data:' if last.result is Result.NO_DATA else 'was'} {last.message}"
        return f"{tally.good} of {self.needed} measurements good{bad}{lately or ''}"


def _shown(value: float, cluster: str) -> str:
    return f"{value:g} on {cluster}" if cluster else f"{value:g}"
