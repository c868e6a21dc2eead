"""A binding's part of each divided workload, and a placement's rules for dividing."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, Self

from fleet.api.meta import Json, ObjectId, without_empty
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.api.times import format_time, parse_duration, parse_time

WEIGHTED, PACKED = "Weighted", "Packed"
UNLIMITED = 2**31 - 1


def workload_name(id_: ObjectId) -> str:
    return f"{id_.group}/{id_.kind}/{id_.namespace}/{id_.name}"


def workload_id(name: str) -> ObjectId:
    """Without its version."""
    group, kind, namespace, own, *_ = *name.split("/", 3), "", "", ""
    return ObjectId(group, "", kind, namespace, own)


class Share(NamedTuple):
    workload: str
    replicas: int
    max_replicas: int | None = None
    """For an autoscaler, whose minimum is `replicas`."""
    path: str = ""
    """Of the number, if it is not at spec.replicas."""


Shares = tuple[Share, ...]
_shared = lru_cache(maxsize=4096)(Share)


def read_shares(raw: Iterable[Json] | None) -> Shares:
    return tuple(_shared(x["workload"], x["replicas"], x.get("maxReplicas"), x.get("path", "")) for x in raw or ())


def write_shares(shares: Shares) -> list[Json] | None:
    fields = ("workload", "replicas", "maxReplicas", "path")
    return [without_empty(dict(zip(fields, each, strict=True))) for each in shares] or None


def replicas_in(shares: Shares, workload: str) -> int | None:
    return next((each.replicas for each in shares if each.workload == workload), None)


def is_idle(shares: Shares) -> bool:
    """Whether it has shares, and they are all zero."""
    return bool(shares) and not any(each.replicas for each in shares)


class Terms(NamedTuple):
    weight: int = 1
    low: int = 0
    high: int = UNLIMITED


class DivisionPolicy(NamedTuple):
    mode: str
    entries: tuple[tuple[LabelSelector, Terms], ...] = ()
    failback_after: float | None = None
    unschedulable_after: float = 60.0
    fault: str = ""

    @classmethod
    def from_wire(cls, raw: Json | None) -> Self | None:
        if not raw:
            return None
        try:
            entries = tuple(
                (
                    LabelSelector.from_wire(each.get("selector") or {}),
                    Terms(each.get("weight", 1), each.get("min", 0), each.get("max", UNLIMITED)),
                )
                for each in raw.get("clusters") or ()
            )
        except InvalidSelector as error:
            return cls(raw["divide"], fault=f"a selector in policy.replicas is invalid: {error}")
        failback = parse_duration(raw["failback"]["after"]) if "failback" in raw else None
        return cls(raw["divide"], entries, failback, parse_duration(raw.get("unschedulableAfter", "1m")))

    def terms_for(self, labels: Mapping[str, str]) -> Terms:
        return next((terms for selector, terms in self.entries if selector.matches(labels)), Terms())


class DivisionRecord(NamedTuple):
    failed_over: tuple[tuple[str, float], ...] = ()
    """Each cluster whose share has gone to the others, and since when it is back, or 0."""
    rebalancing: bool = False
    problem: str = ""

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        entries = raw.get("failedOver") or ()
        failed_over = tuple((x["cluster"], parse_time(x["backSince"]) if "backSince" in x else 0.0) for x in entries)
        return cls(failed_over, bool(raw.get("rebalancing")), raw.get("problem", ""))

    def to_wire(self) -> Json:
        entries = [{"cluster": name} | ({"backSince": format_time(at)} if at else {}) for name, at in self.failed_over]
        return without_empty({"failedOver": entries, "rebalancing": self.rebalancing or None, "problem": self.problem})
