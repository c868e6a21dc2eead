"""A placement's strategy, with the defaults that are assumed on reading and never written back."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

from fleet.api.meta import Json
from fleet.api.times import parse_duration

DEFAULT_DEADLINE = "10m"


@dataclass(frozen=True, slots=True)
class ApplyStrategy:
    type: str = "ClientSideApply"
    comparison: str = "PartialComparison"
    when_to_apply: str = "Always"
    when_to_take_over: str = "Always"
    allow_co_ownership: bool = False
    force: bool = False

    @staticmethod
    def from_wire(raw: Json | None) -> "ApplyStrategy":
        raw = raw or {}
        type_ = raw.get("type") or "ClientSideApply"
        return _shared_strategy(
            type_,
            raw.get("comparisonOption") or "PartialComparison",
            raw.get("whenToApply") or "Always",
            raw.get("whenToTakeOver") or "Always",
            bool(raw.get("allowCoOwnership")),
            type_ == "ServerSideApply" and bool((raw.get("serverSideApplyConfig") or {}).get("force")),
        )

    def to_wire(self) -> Json:
        wire: Json = {
            "type": self.type,
            "comparisonOption": self.comparison,
            "whenToApply": self.when_to_apply,
            "whenToTakeOver": self.when_to_take_over,
        }
        if self.allow_co_ownership:
            wire["allowCoOwnership"] = True
        if self.type == "ServerSideApply":
            wire["serverSideApplyConfig"] = {"force": self.force}
        return wire

    def to_patch(self) -> Json:
        """As a merge patch, which also clears what another strategy left."""
        return {"allowCoOwnership": None, "serverSideApplyConfig": None} | self.to_wire()

    @property
    def reports_diff(self) -> bool:
        return self.type == "ReportDiff"


_shared_strategy = cache(ApplyStrategy)


@dataclass(frozen=True, slots=True)
class RollingUpdate:
    max_unavailable: int | str = "25%"
    max_surge: int | str = "25%"
    unavailable_period: int = 60
    progress_deadline: float | None = None
    rolls_back: bool = False

    @classmethod
    def from_wire(cls, raw: Json | None) -> Self:
        raw = raw or {}
        rolls_back = raw.get("onFailure") == "Rollback"
        deadline = raw.get("progressDeadline", DEFAULT_DEADLINE if rolls_back else None)
        return cls(
            raw.get("maxUnavailable", "25%"),
            raw.get("maxSurge", "25%"),
            raw.get("unavailablePeriodSeconds", 60),
            parse_duration(deadline) if deadline else None,
            rolls_back,
        )


class Pipeline(NamedTuple):
    strategy: str
    rolls_back: bool = False

    @classmethod
    def from_wire(cls, raw: Json | None) -> Self | None:
        return cls(raw["strategyName"], raw.get("onFailure") == "Rollback") if raw else None


def scaled(amount: int | str, total: int, *, round_up: bool = True) -> int:
    """An integer as it is, or a percentage of `total`."""
    if isinstance(amount, str) and amount.endswith("%"):
        hundredths = int(amount[:-1]) * total
        return -(-hundredths // 100) if round_up else hundredths // 100
    return int(amount)
