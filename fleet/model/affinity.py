"""Finds the copies that are on clusters where their placement would no longer be put."""

from collections.abc import Iterable

from fleet.api.meta import Key
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.policy import Term
from fleet.scheduler.view import FleetView


def misplaced(view: FleetView, key: Key, clusters: Iterable[str]) -> list[str]:
    """Those whose labels meet none of the required terms. Properties are left out, since they move all the time."""
    placement = view.placements.get(key)
    if placement is None or not (terms := placement.policy.required):
        return []
    known = filter(None, map(view.clusters.get, clusters))
    return sorted(x.name for x in known if all(_rules_out(term, x) for term in terms))


def _rules_out(term: Term, cluster: Cluster) -> bool:
    if term.labels.first_unmet(cluster.labels) is not None:
        return True
    return any(not each.reads_properties and each.answer(cluster) is False for each in term.expressions)
