"""Finds the copies that are on clusters where their placement would no longer be put."""

from collections.abc import Iterable

from fleet.api.meta import Key
from fleet.scheduler.view import FleetView


def misplaced(view: FleetView, key: Key, clusters: Iterable[str]) -> list[str]:
    """Those whose labels meet none of the required terms. Properties are left out, since they move all the time."""
    placement = view.placements.get(key)
    if placement is None or not (terms := placement.policy.required):
        return []
    known = filter(None, map(view.clusters.get, clusters))
    return sorted(x.name for x in known if all(term.labels.first_unmet(x.labels) is not None for term in terms))
