"""How much CPU, memory and extended resources the cluster has, and how much is free."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Self

from fleet.api.meta import Json, Meta
from fleet.api.quantity import format_quantity, parse_quantity
from fleet.member.works.cluster import stub

RUNNING_PODS = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
"""A field selector for the pods whose requests count."""

Amounts = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Node:
    meta: Meta
    capacity: Amounts
    allocatable: Amounts

    @classmethod
    def of(cls, obj: Json) -> Self:
        status = obj.get("status") or {}
        return cls(stub(obj).meta, _amounts([status.get("capacity")]), _amounts([status.get("allocatable")]))


@dataclass(frozen=True, slots=True)
class Pod:
    meta: Meta
    requests: Amounts

    @classmethod
    def of(cls, obj: Json) -> Self:
        containers = obj["spec"].get("containers") or ()
        return cls(stub(obj).meta, _amounts((each.get("resources") or {}).get("requests") for each in containers))


def resource_usage(nodes: Iterable[Node], pods: Iterable[Pod]) -> Json:
    nodes = list(nodes)
    allocatable, requested = _total(each.allocatable for each in nodes), _total(each.requests for each in pods)
    available = {name: max(amount - requested.get(name, 0), Fraction()) for name, amount in allocatable.items()}
    totals = {"capacity": _total(each.capacity for each in nodes), "allocatable": allocatable, "available": available}
    return {
        field: {name: format_quantity(amount, binary=name == "memory") for name, amount in amounts.items()}
        for field, amounts in totals.items()
    }


def _amounts(lists: Iterable[Json | None]) -> Amounts:
    pairs = (pair for each in lists for pair in (each or {}).items())
    return _shared(tuple((name, str(amount)) for name, amount in pairs if name in ("cpu", "memory") or "/" in name))


@lru_cache(maxsize=1024)
def _shared(amounts: Amounts) -> Amounts:
    """Replicas ask for the same amounts, and need only one copy of them."""
    return amounts


def _total(each: Iterable[Amounts]) -> dict[str, Fraction]:
    total = {"cpu": Fraction(), "memory": Fraction()}
    for amounts, count in Counter(each).items():
        for name, amount in amounts:
            with suppress(ValueError):
                total[name] = total.get(name, Fraction()) + count * parse_quantity(amount)
    return total
