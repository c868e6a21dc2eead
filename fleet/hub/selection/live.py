"""Selects from the hub as it is now, and refuses to answer when the answer could be short."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fleet.api.catalog import Catalog
from fleet.api.envelopes import ENVELOPES, is_envelope
from fleet.api.errors import FleetError
from fleet.api.kinds import NAMESPACE
from fleet.api.meta import Key, Meta
from fleet.api.signal import Signal
from fleet.api.wording import listed
from fleet.hub.context import Hub
from fleet.hub.selection.repacking import homes_of, identities_in
from fleet.hub.selection.watches import Watches
from fleet.model.replicas.totals import Totals, totals_of
from fleet.model.replicas.workloads import may_be_divided
from fleet.model.selection.inventory import Entry
from fleet.model.selection.select import Interest, Selection, interests_in, select
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import Revision


class NotYet(FleetError):
    """The hub is still learning of its objects. Ask again in a moment."""


class Doubtful(FleetError):
    """Objects that were placed may or may not still exist, so no new revision may leave them out."""


class LiveSelections:
    def __init__(self, hub: Hub, watches: Watches) -> None:
        self._hub, self._watches = hub, watches
        self.bodies = watches.bodies
        self.changed = Signal[Key]()
        """Sent with a placement whose selection may be different now."""
        self._interests_of: dict[Key, set[Interest]] = {}
        self._interested: dict[Interest, set[Key]] = defaultdict(set)
        watches.entry_changed.subscribe(self._entry_changed)
        watches.kinds_changed.subscribe(self._kinds_changed)
        hub.placements.on_change(self._placement_changed)

    def select(self, placement: Placement) -> Selection:
        """Raises NotYet or Doubtful."""
        key, watches = placement.meta.key, self._watches
        selection = select(key, placement.selectors, watches.inventory, watches.catalog, self._hub.settings.propagation)
        self._follow(key, selection.interests)
        watches.watch_also(selection.named_kinds)
        if watches.is_settling(None if selection.expands_namespaces or selection.invalid else selection.named_kinds):
            raise NotYet("The hub is still listing its objects.")
        if not selection.invalid:
            self._check_nothing_is_hidden(key, selection)
            if selection.incomplete:
                raise Doubtful(f"No new revision is made while {selection.incomplete}")
        return selection

    async def totals(self, entries: list[Entry], latest: Revision | None, kept: Iterable[Revision]) -> Totals:
        """The replicas that the hub's objects ask for now. Raises NotYet."""
        paths = self._watches.scale_paths
        holders = [each for each in entries if is_envelope(each.id) or may_be_divided(each.id, paths)]
        if (bodies := await self.bodies.of(holders, latest)) is None:
            raise NotYet("A selected object is changing.")
        return totals_of({each.id: body for each, body in zip(holders, bodies, strict=True)}, paths, latest, kept)

    def blind_spot(self, selection: Selection) -> str:
        """Why a namespace that it selects whole may hold more. Empty if all that is there can be seen."""
        unseen = self._watches.unlistable() if selection.expands_namespaces else []
        return f"The namespace may hold more, as the hub cannot list {listed(unseen)}" if unseen else ""

    async def confirm_removals(
        self, placement: Placement, earlier: Sequence[Revision], entries: list[Entry], bodies: list[bytes]
    ) -> None:
        """Raises NotYet or Doubtful if `entries` may lack an object of the `earlier` revisions only for a moment."""
        watches = self._watches
        dropped = {id_ for each in earlier for id_ in each.identities} - identities_in(entries, bodies)
        if not dropped:
            return
        used = {(id_.group, id_.kind) for each in earlier for id_ in each.ids}
        for kind in (each for each in ENVELOPES if (each.group, each.kind) in used):
            if not await self._hub.installation.is_intact(kind):
                raise Doubtful(f"No new revision is made while the CRD of {kind} is gone or being deleted")
        # The contents of a deleted namespace would otherwise pass for a few objects that someone has taken out.
        emptier = {id_.namespace for id_ in dropped}
        for entry in (each for each in entries if each.resource == NAMESPACE and each.meta.name in emptier):
            live = await self._hub.client.find(NAMESPACE, entry.meta.key)
            if live is None or Meta.of(live).terminating:
                raise Doubtful(f"No new revision is made while the watch of {NAMESPACE} is behind")
        homes = await homes_of(dropped, self._hub.client, watches)
        for resource, meta in homes:
            known = watches.inventory.get(resource, meta.key)
            if known is None or known.meta.resource_version < meta.resource_version:
                raise Doubtful(f"No new revision is made while the watch of {resource} is behind")
        selected = {each.meta.uid for each in self.select(placement).entries} if homes else ()
        if any(home.meta.uid in selected for home in homes):
            raise NotYet("An object has just moved into or out of an envelope.")

    def _check_nothing_is_hidden(self, placement: Key, selection: Selection) -> None:
        at_risk = {(resource.group, resource.kind) for resource in selection.named_kinds}
        if selection.expands_namespaces:
            placed = {id_ for snapshot in self._hub.state.resource_snapshots_of[placement] for id_ in snapshot.ids}
            at_risk |= {(id_.group, id_.kind) for id_ in placed if id_.namespace}
        for group, kind in sorted(at_risk):
            if self._watches.is_about_to_catch_up(group, kind):
                raise NotYet("The hub is still catching up with the last leader.")
            if doubt := self._watches.doubt_about(group, kind):
                raise Doubtful(f"No new revision is made while {doubt}")

    def _follow(self, placement: Key, interests: set[Interest]) -> None:
        for interest in self._interests_of.pop(placement, set()) - interests:
            self._interested[interest].discard(placement)
            if not self._interested[interest]:
                del self._interested[interest]
        for interest in interests:
            self._interested[interest].add(placement)
        if interests:
            self._interests_of[placement] = interests

    def _entry_changed(self, entry: Entry) -> None:
        for interest in interests_in(entry):
            for placement in self._interested.get(interest, ()):
                self.changed.send(placement)

    def _kinds_changed(self, _: Catalog) -> None:
        for placement in self._hub.placements.values():
            self.changed.send(placement.meta.key)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if old is not None and new is None:
            self._follow(old.meta.key, set())
