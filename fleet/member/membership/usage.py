"""How much CPU, memory and extended resources the cluster has, and how much is free."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from sys import intern
from typing import Self

from fleet.api.meta import Json, Meta
from fleet.api.pod_requests import Quantities, quantities_in, requests_of, total_of
from fleet.api.quantity import format_quantity, parse_quantity
from fleet.member.works.watches import stub

RUNNING_PODS = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
"""A field selector for the pods whose requests count."""

_PODS = "pods"
_MOST_GROUPS = 24


@dataclass(frozen=True, slots=True)
class Node:
    meta: Meta
    capacity: Quantities
    allocatable: Quantities
    takes_pods: bool
    pod_slots: int = 0

    @classmethod
    def of(cls, obj: Json) -> Self:
        status = obj.get("status") or {}
        is_ready = any((each["type"], each["status"]) == ("Ready", "True") for each in status.get("conditions") or ())
        takes_pods = is_ready and not (obj.get("spec") or {}).get("unschedulable")
        capacity, allocatable = (status.get(each) or {} for each in ("capacity", "allocatable"))
        slots = int(parse_quantity(allocatable.get(_PODS, 110)))
        return cls(stub(obj).meta, quantities_in(capacity), quantities_in(allocatable), takes_pods, slots)


@dataclass(frozen=True, slots=True)
class Pod:
    meta: Meta
    node: str
    requests: Quantities

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec = obj["spec"]
        return cls(stub(obj).meta, intern(spec.get("nodeName", "")), requests_of(spec))


def resource_usage(nodes: Iterable[Node], pods: Iterable[Pod]) -> Json:
    nodes, pods = list(nodes), list(pods)
    closed = {each.meta.name for each in nodes if not each.takes_pods}
    allocatable, usable = total_of(x.allocatable for x in nodes), total_of(x.allocatable for x in nodes if x.takes_pods)
    requested = total_of(each.requests for each in pods if each.node not in closed)
    available = {name: max(usable.get(name, Fraction()) - requested.get(name, 0), Fraction()) for name in allocatable}
    totals = {"capacity": total_of(each.capacity for each in nodes), "allocatable": allocatable, "available": available}
    usage: Json = {
        field: {name: format_quantity(amount, binary=name == "memory") for name, amount in amounts.items()}
        for field, amounts in totals.items()
    }
    return usage | {"nodeGroups": _node_groups(nodes, pods)}


def _node_groups(nodes: Iterable[Node], pods: Iterable[Pod]) -> list[Json]:
    """What is free node by node, in a list that stays short however many there are. It never overstates."""
    on_node: dict[str, list[Quantities]] = defaultdict(list)
    for pod in pods:
        on_node[pod.node].append(pod.requests)
    free = []
    for node in (each for each in nodes if each.takes_pods):
        used = total_of(here := on_node[node.meta.name]) | {_PODS: Fraction(len(here))}
        size = total_of([node.allocatable]) | {_PODS: Fraction(node.pod_slots)}
        free.append({name: max(amount - used.get(name, 0), Fraction()) for name, amount in size.items()})
    resources = sorted({name for each in free for name in each}, key=lambda name: ("/" not in name, name))
    alike = sorted(Counter(tuple(each.get(name, Fraction()) for name in resources) for each in free).items())
    step, groups = max(1, math.ceil(len(alike) / _MOST_GROUPS)), []
    for start in range(0, len(alike), step):
        sizes, counts = zip(*alike[start : start + step], strict=True)
        least = zip(resources, map(min, zip(*sizes, strict=True)), strict=True)
        shown = {name: format_quantity(amount, binary=name == "memory") for name, amount in least}
        groups.append({"count": sum(counts), "free": shown})
    return groups
