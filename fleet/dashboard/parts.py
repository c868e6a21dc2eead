"""The parts of the page's state, and the kinds that each is made from."""

from collections.abc import Iterable, Iterator

from fleet.api import kinds
from fleet.api.kinds import NAMESPACED
from fleet.api.meta import Resource
from fleet.insight import needs
from fleet.insight.sources import Source
from fleet.model.state import FleetState
from fleet.model.stores import state_of

_RUNS = [Source(kind) for family in kinds.FAMILIES for kind in (family.run, family.approval)]
_MOVES = Source(kinds.DESCHEDULING_POLICY)
_WINDOWS = Source(kinds.MAINTENANCE_WINDOW, is_optional=True)
OF_A_NAMESPACE = ("clusters", "placements", "grid", "runs")


def sources(namespace: str, fleet: FleetState) -> Iterator[Source]:
    if namespace:
        yield from needs.delivery(needs.Scope(namespace), fleet)
        yield from (Source(each, namespace) for each in (NAMESPACED.run, NAMESPACED.approval))
    else:
        yield from (*needs.everything(fleet), *_RUNS, _MOVES, _WINDOWS)


def _kinds_of(*groups: Iterable[Source]) -> frozenset[Resource]:
    return frozenset(source.resource for group in groups for source in group)


_EMPTY = state_of((), now=0)
_SCHEDULING = _kinds_of(needs.scheduling(_EMPTY), [Source(kinds.WORK)])
_DELIVERY = _kinds_of(needs.delivery(needs.EVERYWHERE, _EMPTY))
_DECISIONS = _kinds_of(needs.decisions(needs.EVERYWHERE))

KINDS = {
    "clusters": _kinds_of([needs.CLUSTERS]),
    "placements": _kinds_of(needs.EVERYWHERE.placements()),
    "grid": _DELIVERY,
    "capacity": _SCHEDULING,
    "runs": _kinds_of(_RUNS),
    "gangs": _DECISIONS | {kinds.GANG},
    "groups": _DECISIONS | {kinds.GROUP},
    "reservations": _SCHEDULING,
    "moves": _kinds_of([_MOVES]),
    "kept": _kinds_of([needs.CLUSTERS]),
    "windows": _kinds_of([_WINDOWS]),
    "tenants": _kinds_of([needs.TENANTS]),
}
"""A part stands still while any of its kinds cannot be followed: half of the facts would give a wrong answer."""
