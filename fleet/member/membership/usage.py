"""How much CPU, memory and extended resources the cluster has, and how much is free."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from sys import intern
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
    takes_pods: bool

    @classmethod
    def of(cls, obj: Json) -> Self:
        status = obj.get("status") or {}
        is_ready = any((each["type"], each["status"]) == ("Ready", "True") for each in status.get("conditions") or ())
        takes_pods = is_ready and not (obj.get("spec") or {}).get("unschedulable")
        return cls(stub(obj).meta, _amounts(status.get("capacity")), _amounts(status.get("allocatable")), takes_pods)


@dataclass(frozen=True, slots=True)
class Pod:
    meta: Meta
    node: str
    requests: Amounts

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec = obj["spec"]
        inits = tuple(
            (_requests(each), each.get("restartPolicy") == "Always") for each in spec.get("initContainers") or ()
        )
        containers = tuple(map(_requests, spec.get("containers") or ()))
        requests = _scheduled_requests(inits, containers, _requests(spec), _amounts(spec.get("overhead")))
        return cls(stub(obj).meta, intern(spec.get("nodeName", "")), requests)


@lru_cache(maxsize=1024)  # Replicas ask for the same amounts, and need only one copy of them.
def _scheduled_requests(
    inits: tuple[tuple[Amounts, bool], ...], containers: tuple[Amounts, ...], of_pod: Amounts, overhead: Amounts
) -> Amounts:
    """As kube-scheduler counts. An init container that is marked True is a sidecar, and keeps running."""
    sidecars: list[Amounts] = []
    moments = []
    for requests, is_sidecar in inits:
        moments.append(_total([*sidecars, requests]))
        sidecars += [requests] * is_sidecar
    moments.append(_total([*sidecars, *containers]))
    peak = {name: max(each.get(name, Fraction()) for each in moments) for moment in moments for name in moment}
    peak |= {name: amount for name, amount in _total([of_pod]).items() if name in dict(of_pod)}
    return (*((name, format_quantity(amount, binary=False)) for name, amount in peak.items()), *overhead)


def resource_usage(nodes: Iterable[Node], pods: Iterable[Pod]) -> Json:
    nodes = list(nodes)
    closed = {each.meta.name for each in nodes if not each.takes_pods}
    allocatable, usable = _total(x.allocatable for x in nodes), _total(x.allocatable for x in nodes if x.takes_pods)
    requested = _total(each.requests for each in pods if each.node not in closed)
    available = {name: max(usable.get(name, Fraction()) - requested.get(name, 0), Fraction()) for name in allocatable}
    totals = {"capacity": _total(each.capacity for each in nodes), "allocatable": allocatable, "available": available}
    return {
        field: {name: format_quantity(amount, binary=name == "memory") for name, amount in amounts.items()}
        for field, amounts in totals.items()
    }


def _requests(holder: Json) -> Amounts:
    return _amounts((holder.get("resources") or {}).get("requests"))


def _amounts(amounts: Json | None) -> Amounts:
    return tuple(
        (name, str(each)) for name, each in (amounts or {}).items() if name in ("cpu", "memory") or "/" in name
    )


def _total(each: Iterable[Amounts]) -> dict[str, Fraction]:
    total = {"cpu": Fraction(), "memory": Fraction()}
    for amounts, count in Counter(each).items():
        for name, amount in amounts:
            with suppress(ValueError):
                total[name] = total.get(name, Fraction()) + count * parse_quantity(amount)
    return total
