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

_COUNTS = {"Job": ("spec", "parallelism"), "CronJob": ("spec", "jobTemplate", "spec", "parallelism")}


class Pods(NamedTuple):
    sized_by: str
    """The workload, or its autoscaler."""
    number: int
    requests: Amounts
    """Of each."""


def pods_in(objects: Sequence[Json], nodes: int) -> list[Pods]:
    """Each workload counts at the most that it can run: its own number, or an autoscaler's maximum."""
    scalers, found = defaultdict(list), []
    for each in objects:
        if target := scale_target(each):
            scalers[target].append(each)
    for obj in objects:
        total = total_of(requests_of(each["spec"]) for each in pod_templates(obj))
        if requests := {name: int(amount * UNIT) for name, amount in total.items() if amount > 0}:
            name = workload_name(ObjectId.of(obj))
            sizes = [(workload_name(ObjectId.of(x)), _number(x, ("spec", "maxReplicas"))) for x in scalers[name]]
            own = nodes if obj["kind"] == "DaemonSet" else _number(obj, _COUNTS.get(obj["kind"], ("spec", "replicas")))
            found.append(Pods(*max([*sizes, (name, own)], key=lambda each: each[1]), requests))
    return found


def _number(obj: Json, path: tuple[str, ...]) -> int:
    return next((each for each in resolve(obj, path) if type(each) is int and each >= 0), 1)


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
            amounts = {x: sign * number * amount for x, amount in of_each.items() if not requests.get(x)}
            (self._divided[name] if is_divided else self._whole).update(amounts)

    def total(self) -> Amounts:
        total = Counter(self._whole)
        for name, amounts in self._divided.items():
            given = self._replicas[name]
            total.update({x: amount * min(given, self._totals[name]) // (given or 1) for x, amount in amounts.items()})
        return +total
