"""What each question needs from the hub, and no more."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fleet.api import kinds, names
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED, Family, family_of
from fleet.api.meta import Key, Resource
from fleet.insight.sources import Source
from fleet.model.state import FleetState

CLUSTERS = Source(kinds.MEMBER_CLUSTER)
TENANTS = Source(kinds.TENANT, is_optional=True)
_LATEST = f"{names.IS_LATEST}=true"


class Scope(NamedTuple):
    """Some placements: the cluster-scoped ones, those of a namespace, or with `everywhere` all."""

    namespace: str = ""
    name: str = ""
    everywhere: bool = False

    def sources(self, kind: Callable[[Family], Resource], labels: str = "", name: str = "") -> list[Source]:
        if self.everywhere:
            return [Source(kind(family), "", labels, name) for family in kinds.FAMILIES]
        return [Source(kind(family_of(self.namespace)), self.namespace, labels, name)]

    def placements(self, labels: str = "") -> list[Source]:
        return self.sources(lambda family: family.placement, labels, self.name)

    def children(self, kind: Callable[[Family], Resource], labels: str = "") -> list[Source]:
        parent = self.name and f"{names.PARENT_PLACEMENT}={names.label_value(self.name)}"
        return self.sources(kind, ",".join(filter(None, (parent, labels))))

    def if_allowed(self, sources: Iterable[Source]) -> list[Source]:
        """A team has rights in its namespace alone, and perhaps not to its snapshots."""
        is_teams = bool(self.namespace) and not self.everywhere
        return [each._replace(is_optional=is_teams) for each in sources]


EVERYWHERE = Scope(everywhere=True)


def decisions(scope: Scope) -> Iterator[Source]:
    """The clusters, and the placements with their policies and bindings."""
    yield from scope.placements()
    yield from scope.if_allowed([CLUSTERS, *scope.children(lambda family: family.policy_snapshot, _LATEST)])
    yield from scope.children(lambda family: family.binding)


def delivery(scope: Scope, fleet: FleetState) -> Iterator[Source]:
    """For `status_of` and `deliveries`."""
    yield from decisions(scope)
    yield from scope.if_allowed(_releases(scope, fleet))


def _releases(scope: Scope, fleet: FleetState) -> Iterator[Source]:
    yield from scope.children(lambda family: family.resource_snapshot, _LATEST)
    for master in fleet.resource_snapshots.values():
        if master.latest and master.announced_size > 1:
            revision = f"{names.RESOURCE_INDEX}={master.index}"
            yield from Scope(*master.placement).children(lambda family: family.resource_snapshot, revision)
    # Overrides of both families can reach a placement of either, but none reaches into another namespace.
    yield from (Source(CLUSTER_SCOPED.override), Source(CLUSTER_SCOPED.override_snapshot, labels=_LATEST))
    namespace = "" if scope.everywhere else scope.namespace
    yield from (Source(NAMESPACED.override, namespace), Source(NAMESPACED.override_snapshot, namespace, _LATEST))


def scheduling(fleet: FleetState) -> Iterator[Source]:
    """All that the scheduler's view is made of."""
    yield from (*decisions(EVERYWHERE), TENANTS)
    yield from map(Source, (kinds.SCHEDULER_PROFILE, kinds.CAPACITY_RESERVATION, kinds.GANG, kinds.GROUP))
    # Works are large, and matter only for telling whether a member's usage includes a charge yet.
    for name in {each.placement.name for each in fleet.bindings.values() if each.requests}:
        yield Source(kinds.WORK, labels=f"{names.PARENT_PLACEMENT}={name}")


def explanation(key: Key, fleet: FleetState) -> Iterator[Source]:
    """For `explain` and `wait`. Other placements matter only to one that shares room, a gang or a group with them."""
    yield from delivery(Scope(*key), fleet)
    yield Source(kinds.DESCHEDULING_POLICY, is_optional=True)
    if key.namespace:
        yield TENANTS
    if (placement := fleet.scheduler_view.placements.get(key)) and placement.policy.extended and not fleet.is_partial:
        yield from scheduling(fleet)


def everything(fleet: FleetState) -> Iterator[Source]:
    """Enough for any question about any placement."""
    yield from delivery(EVERYWHERE, fleet)
    yield from scheduling(fleet)
