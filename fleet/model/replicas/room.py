"""How many more pods fit on a cluster, counted node by node."""

from collections.abc import Sequence

from fleet.model.views.shares import UNLIMITED
from fleet.scheduler.amounts import UNIT, Amounts
from fleet.scheduler.cluster import Cluster

Requests = Sequence[tuple[str, int]]
_PODS = "pods"


class Room:
    def __init__(self, cluster: Cluster) -> None:
        """An agent that does not report its nodes, such as KubeFleet's, is taken to have one large one."""
        groups = cluster.node_groups()
        self._groups = [(1, cluster.available)] if groups is None else groups

    def fit(self, requests: Requests) -> int:
        return min(UNLIMITED, sum(count * _fit_on(free, requests) for count, free in self._groups))

    def take(self, requests: Requests, pods: int) -> None:
        """As many as fit."""
        groups = []
        for count, free in self._groups:
            each = _fit_on(free, requests)
            full = min(count, pods // each) if each else 0
            rest = pods - full * each if each and full < count else 0
            pods -= full * each + rest
            parts = (full, each), (int(rest > 0), rest), (count - full - (rest > 0), 0)
            groups += [(nodes, _less(free, requests, taken)) for nodes, taken in parts if nodes]
        self._groups = groups


def _fit_on(free: Amounts, requests: Requests) -> int:
    slots = free[_PODS] // UNIT if _PODS in free else UNLIMITED
    return max(0, min([slots, *(free.get(resource, 0) // amount for resource, amount in requests)]))


def _less(free: Amounts, requests: Requests, pods: int) -> Amounts:
    taken = {**dict(requests), _PODS: UNIT}
    return {resource: amount - pods * taken.get(resource, 0) for resource, amount in free.items()}
