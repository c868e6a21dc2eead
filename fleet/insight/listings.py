"""The tables of `fleetctl get`: what each needs from the hub, and its rows."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fleet.api import kinds
from fleet.api.meta import Json, Key, Resource
from fleet.insight import images, kept, moves, needs, rows, tenants, windows
from fleet.insight.loading import Live
from fleet.insight.needs import Scope
from fleet.insight.sources import Source
from fleet.model.state import FleetState
from fleet.scheduler import tables


class Listing(NamedTuple):
    rows: Callable[[FleetState, float], list[Json]]
    identity: tuple[str, ...]
    """The fields that tell its rows apart. The first names the row's subject."""
    subject: Resource | None
    """The kind that names and labels choose among. None for the placements in scope."""
    needs: Callable[[Scope, FleetState], Iterable[Source]] = lambda _scope, _fleet: ()
    warnings: Callable[[FleetState], Iterable[str]] = lambda _: ()

    def sources(self, scope: Scope, labels: str, fleet: FleetState) -> Iterator[Source]:
        yield from self._subjects(scope, labels)
        yield from self.needs(scope, fleet)

    def chosen_rows(self, live: Live, scope: Scope, labels: str) -> list[Json]:
        chosen = self.subjects(live, scope, labels)
        return [row for row in self.rows(live.fleet, live.now) if self.subject_of(row) in chosen]

    def subjects(self, live: Live, scope: Scope, labels: str) -> set[Key]:
        return {key for source in self._subjects(scope, labels) for key in live.keys(source)}

    def subject_of(self, row: Json) -> Key:
        """Every subject but a placement is cluster-scoped."""
        return Key("" if self.subject else row.get("namespace", ""), row[self.identity[0]])

    def _subjects(self, scope: Scope, labels: str) -> list[Source]:
        return [Source(self.subject, "", labels, scope.name)] if self.subject else scope.placements(labels)


def _scheduling(_: Scope, fleet: FleetState) -> Iterable[Source]:
    return needs.scheduling(fleet)


def _members(_: Scope, __: FleetState) -> Iterable[Source]:
    return needs.decisions(needs.EVERYWHERE)


LISTINGS = {
    "clusters": Listing(rows.cluster_rows, ("name",), kinds.MEMBER_CLUSTER),
    "placements": Listing(lambda fleet, _: rows.placement_rows(fleet), ("name", "namespace"), None),
    "bindings": Listing(rows.binding_rows, ("placement", "namespace", "cluster", "binding"), None, needs.delivery),
    "capacity": Listing(
        lambda fleet, _: tables.capacity_rows(fleet.scheduler_view),
        ("cluster", "resource"),
        kinds.MEMBER_CLUSTER,
        _scheduling,
    ),
    "reservations": Listing(
        lambda fleet, now: tables.reservation_rows(fleet.scheduler_view, now),
        ("name",),
        kinds.CAPACITY_RESERVATION,
        _scheduling,
    ),
    "gangs": Listing(lambda fleet, _: tables.gang_rows(fleet.scheduler_view), ("name",), kinds.GANG, _members),
    "groups": Listing(lambda fleet, _: tables.group_rows(fleet.scheduler_view), ("name",), kinds.GROUP, _members),
    "tenants": Listing(lambda fleet, _: tenants.tenant_rows(fleet), ("name",), kinds.TENANT),
    "windows": Listing(windows.window_rows, ("name",), kinds.MAINTENANCE_WINDOW),
    "moves": Listing(
        lambda fleet, _: moves.move_rows(fleet),
        ("placement", "namespace", "policy", "binding", "from", "since"),
        None,
        lambda _scope, _fleet: [Source(kinds.DESCHEDULING_POLICY)],
        moves.move_warnings,
    ),
    "images": Listing(
        lambda fleet, _: images.image_rows(fleet),
        ("placement", "namespace", "workload", "image"),
        None,
        images.image_sources,
    ),
    "kept": Listing(
        lambda fleet, _: kept.kept_rows(fleet),
        ("cluster", "group", "kind", "namespace", "name"),
        kinds.MEMBER_CLUSTER,
        warnings=kept.kept_warnings,
    ),
}
