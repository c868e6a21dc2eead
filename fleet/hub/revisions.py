"""Makes and prunes a placement's revisions: its groups of resource snapshots."""

import asyncio
from bisect import bisect_left
from collections.abc import Sequence
from weakref import WeakValueDictionary

import orjson

from fleet.api import names
from fleet.api.envelopes import ENVELOPES, is_envelope
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.hub.context import Hub
from fleet.hub.selection.live import LiveSelections, NotYet
from fleet.hub.selection.repacking import identities_in
from fleet.model.editions import fallback_revisions
from fleet.model.lineage import circumstances, next_lineage
from fleet.model.recent_drops import note_on_next
from fleet.model.replicas.totals import Totals, current_digests
from fleet.model.selection.chunks import split
from fleet.model.selection.inventory import Entry
from fleet.model.selection.rules import order
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import (
    ResourceSnapshot,
    Revision,
    index_in,
    latest_label,
    number_in,
    owned_by,
    resource_hash,
)
from fleet.model.views.work import MAX_MANIFEST_BYTES
from fleet.model.works.restarts import note_secret_revisions
from fleet.runtime import clock
from fleet.runtime.controller import for_each


class TooLarge(FleetError):
    pass


class Revisions:
    """Used by the placement controller and by staged runs, one caller at a time for each placement."""

    def __init__(self, hub: Hub, selections: LiveSelections) -> None:
        self._hub, self._snapshots, self.selections = hub, hub.resource_snapshots, selections
        self._locks: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()

    def is_current(self, placement: Key, entries: Sequence[Entry]) -> bool:
        latest = self._hub.state.latest_revision(placement)
        if latest is None or len(latest.digests) != len(entries):
            return False
        divides = (stored := self._hub.placements.get(placement)) is not None and stored.division is not None
        return all(map(Entry.is_stored_as, entries, current_digests(latest, divides=divides)))

    async def note_totals(self, placement: Placement, entries: list[Entry]) -> None:
        """Scaling a divided workload ends here, and makes no revision. Raises NotYet."""
        async with self._locks.setdefault(placement.meta.key, asyncio.Lock()):
            await self._note_totals(placement, entries)

    async def _note_totals(self, placement: Placement, entries: list[Entry]) -> None:
        if (latest := self._hub.state.latest_revision(placement.meta.key)) is None:
            return
        noted, wanted = Totals.on(latest.master), await self._totals(placement, entries, latest)
        # If the numbers have changed, the note is left behind by the revision that brings them.
        if wanted != noted and not (wanted is None and noted and noted.rescaled):
            note = {names.REPLICAS: wanted and wanted.to_annotation()}
            await self._snapshots.patch(latest.master, {"metadata": {"annotations": note}})

    async def _totals(self, placement: Placement, entries: list[Entry], latest: Revision | None) -> Totals | None:
        key, state = placement.meta.key, self._hub.state
        kept = filter(None, (state.revision(key, each.meta.name) for each in state.masters(key)))
        return await self.selections.totals(entries, latest, kept) if placement.division else None

    async def snapshot(self, placement: Placement, entries: list[Entry]) -> Revision:
        """The latest revision, made or mended unless it holds `entries`. Raises NotYet, Doubtful or TooLarge."""
        key = placement.meta.key
        async with self._locks.setdefault(key, asyncio.Lock()):
            await self._note_totals(placement, entries)
            if not self.is_current(key, entries):
                await self._store(placement, entries)
            await self._note_selection(placement)
            await self._tidy(key)
        if (revision := self._hub.state.latest_revision(key)) is None:
            raise NotYet("The new revision was changed as soon as it was made.")
        return revision

    async def tidy(self, placement: Key) -> None:
        async with self._locks.setdefault(placement, asyncio.Lock()):
            await self._tidy(placement)

    async def _note_selection(self, placement: Placement) -> None:
        """Other selectors or flags can select the same objects, and then make no new revision."""
        master, noted = self._hub.state.newest_master(placement.meta.key), self._selection_note(placement)
        if master is not None and not noted.items() <= master.meta.annotations.items():
            await self._snapshots.patch(master, {"metadata": {"annotations": noted}})

    def _selection_note(self, placement: Placement) -> dict[str, str]:
        hub = self._hub
        selected_under = circumstances(placement, hub.settings.propagation, map(hub.installation.uid_of, ENVELOPES))
        return {names.SELECTORS_DIGEST: placement.selectors_digest, names.SELECTED_UNDER: selected_under}

    async def _store(self, placement: Placement, entries: list[Entry]) -> None:
        key = placement.meta.key
        previous = self._hub.state.latest_revision(key)
        bodies = await self.selections.bodies.of(entries, previous)
        if bodies is None:
            raise NotYet("A selected object is changing.")
        for entry, body in zip(entries, bodies, strict=True):
            if len(body) > MAX_MANIFEST_BYTES:
                raise TooLarge(f"{entry.id} has {len(body)} bytes, and the limit is {MAX_MANIFEST_BYTES}; shrink it")
        if previous is not None:
            # A copy that is behind goes straight from its own revision to this one.
            in_use = {each.snapshot for each in self._hub.releases_in_use(key)} - {previous.master.meta.name}
            earlier = filter(None, (self._hub.state.revision(key, name) for name in in_use))
            await self.selections.confirm_removals(placement, [previous, *earlier], entries, bodies)
        chunks = split([len(body) for body in bodies], _starts_of(previous, entries))
        digests = [tuple(entries[position].digest for position in chunk) for chunk in chunks]
        specs = [{"selectedResources": [orjson.Fragment(bodies[position]) for position in each]} for each in chunks]

        master = self._hub.state.newest_master(key)
        if master is not None and self._holds_only(master, digests):
            await self._create_parts(placement, master.index or 0, specs)
            if not master.latest:
                await self._snapshots.patch(master, latest_label(True))
            return

        await self._delete_parts_without_master(key)
        index = self._next_index(key)
        annotations = {
            names.RESOURCE_HASH: resource_hash(bodies),
            names.SNAPSHOT_COUNT: str(len(chunks)),
            names.ENVELOPE_COUNT: str(sum(is_envelope(entry.id) for entry in entries)),
            **self._selection_note(placement),
            **note_secret_revisions(previous, bodies, index),
        }
        if totals := await self._totals(placement, entries, previous):
            annotations[names.REPLICAS] = totals._replace(rescaled=()).to_annotation()
        if cause := placement.meta.annotations.get(names.CHANGE_CAUSE):
            annotations[names.CHANGE_CAUSE] = cause
        if lineage := next_lineage(master if previous else None, annotations[names.SELECTED_UNDER], index):
            annotations[names.LINEAGE] = lineage
        if previous is not None:
            annotations |= note_on_next(
                previous.master, len(previous.identities), len(identities_in(entries, bodies)), clock.now()
            )
        kept = sorted([*(each.index or 0 for each in self._hub.state.masters(key)), index])
        if len(kept) > placement.history_limit:
            annotations[names.PRUNE_BELOW] = str(kept[-placement.history_limit])
        # The master goes last and the old label after that, so there is always a latest revision, and it is whole.
        await self._create_parts(placement, index, specs)
        metadata = _metadata(placement, index, annotations)
        metadata["labels"][names.IS_LATEST] = "true"
        name = names.resource_snapshot_name(key.name, index)
        await self._snapshots.create(Key(key.namespace, name), metadata=metadata, spec=specs[0])

    def _holds_only(self, master: ResourceSnapshot, digests: list[tuple[str, ...]]) -> bool:
        """Whether what exists of this revision is exactly the wanted content, so that it can be completed."""
        present = [
            each for each in self._hub.state.resource_snapshots_of[master.placement] if each.index == master.index
        ]
        positions = [(0 if each.part is None else each.part + 1, each) for each in present]
        return master.announced_size == len(digests) and all(
            each.meta.generation == 1 and position < len(digests) and each.digests == digests[position]
            for position, each in positions
        )

    async def _create_parts(self, placement: Placement, index: int, specs: list[Json]) -> None:
        async def create(part: int) -> None:
            key = Key(placement.meta.namespace, f"{placement.meta.name}-{index}-{part}")
            if self._snapshots.get(key) is None:
                metadata = _metadata(placement, index, {names.SNAPSHOT_SUBINDEX: str(part)})
                await self._snapshots.create(key, metadata=metadata, spec=specs[part + 1])

        await for_each(range(len(specs) - 1), create, at_once=2)

    def _used_indexes(self, placement: Key) -> set[int]:
        stored = self._hub.placements.get(placement)
        kept = fallback_revisions(self._hub.state, stored) if stored else set()
        return kept | {index_in(release.snapshot) for release in self._hub.releases_in_use(placement)}

    def _next_index(self, placement: Key) -> int:
        # A name that a binding still has must never come to mean other content.
        index = (
            max([-1, *(each.index or 0 for each in self._hub.state.masters(placement)), *self._used_indexes(placement)])
            + 1
        )
        # A snapshot whose labels were spoilt by hand still has its name.
        while self._snapshots.get(Key(placement.namespace, names.resource_snapshot_name(placement.name, index))):
            index += 1
        return index

    async def _delete_parts_without_master(self, placement: Key) -> None:
        whole = {None, *(each.index for each in self._hub.state.masters(placement))}
        await for_each(
            [s for s in self._hub.state.resource_snapshots_of[placement] if s.index not in whole], self._delete
        )

    async def _tidy(self, placement: Key) -> None:
        newest = self._hub.state.newest_master(placement)
        if newest is None or not newest.latest:
            return
        limit = number_in(newest.meta.annotations, names.PRUNE_BELOW) or 0
        surplus = [
            s for s in self._hub.state.resource_snapshots_of[placement] if s.index is not None and s.index < limit
        ]
        used = self._used_indexes(placement) if surplus else set()
        await for_each([each for each in surplus if each.index not in used], self._delete)
        for master in self._hub.state.masters(placement):
            if master.latest and master.index != newest.index:
                await self._snapshots.patch(master, latest_label(False))

    async def _delete(self, snapshot: ResourceSnapshot) -> None:
        await self._snapshots.delete(snapshot, any_version=True)


def _starts_of(previous: Revision | None, entries: list[Entry]) -> list[int]:
    """Where in `entries` the parts of the previous revision would begin."""
    firsts = [part.ids[0] for part in previous.snapshots[1:] if part.ids] if previous else []
    return [bisect_left(entries, order(first), key=lambda entry: order(entry.id)) for first in firsts]


def _metadata(placement: Placement, index: int, annotations: dict[str, str]) -> Json:
    labels = {names.PARENT_PLACEMENT: placement.meta.name, names.RESOURCE_INDEX: str(index)}
    return {"labels": labels, "annotations": annotations, "ownerReferences": owned_by(placement.meta)}
