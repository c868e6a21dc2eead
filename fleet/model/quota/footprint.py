"""What the pods of one copy ask for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fleet.api.directives import resolve
from fleet.api.meta import Json, ObjectId
from fleet.api.pod_requests import requests_of, total_of
from fleet.api.pods import pod_templates
from fleet.model.replicas.totals import Totals
from fleet.model.replicas.workloads import scale_target
from fleet.model.views.shares import Shares, workload_name
from fleet.scheduler.amounts import UNIT, Amounts

_COUNTS = (("spec", "replicas"), ("spec", "parallelism"), ("spec", "jobTemplate", "spec", "parallelism"))


class Pods(NamedTuple):
    sized_by: str
    """The workload, or its autoscaler."""
    number: int
    requests: Amounts
    """Of each."""


def pods_in(objects: Sequence[Json], nodes: int) -> list[Pods]:
    """A workload with an autoscaler counts at its maximum."""
    scalers, found = {target: each for each in objects if (target := scale_target(each))}, []
    for obj in objects:
        total = total_of(requests_of(each["spec"]) for each in pod_templates(obj))
        if requests := {name: int(amount * UNIT) for name, amount in total.items() if amount > 0}:
            scaler = scalers.get(workload_name(ObjectId.of(obj)))
            given = (
                resolve(scaler, ("spec", "maxReplicas")) if scaler else [x for at in _COUNTS for x in resolve(obj, at)]
            )
            number = next((x for x in given if type(x) is int and x >= 0), nodes if obj["kind"] == "DaemonSet" else 1)
            found.append(Pods(workload_name(ObjectId.of(scaler or obj)), number, requests))
    return found


class Bill:
    """One placement's charge. Replicas that are moving count once, so they can move at a full quota."""

    def __init__(self, totals: Totals | None) -> None:
        self._totals = {x.name: x.max_replicas or x.replicas or 0 for x in (totals.workloads if totals else ())}
        self._whole, self._replicas = Counter[str](), Counter[str]()
        self._divided: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, pods: Iterable[Pods], shares: Shares, requests: Amounts, sign: int = 1) -> None:
        """The placement's `requests` stand in for the pods', resource by resource."""
        self._whole.update({resource: sign * amount for resource, amount in requests.items()})
        given = {each.workload: each.max_replicas or each.replicas for each in shares}
        for name, number, of_each in pods:
            is_divided = name in self._totals and (name in given or not shares)
            number = given.get(name, 0 if is_divided else number)
            self._replicas[name] += sign * number
            amounts = {x: sign * number * amount for x, amount in of_each.items() if x not in requests}
            (self._divided[name] if is_divided else self._whole).update(amounts)

    def total(self) -> Amounts:
        total = Counter(self._whole)
        for name, amounts in self._divided.items():
            given = self._replicas[name]
            total.update({x: amount * min(given, self._totals[name]) // (given or 1) for x, amount in amounts.items()})
        return +total
