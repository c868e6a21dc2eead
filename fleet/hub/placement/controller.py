"""The placement controller."""

from fleet.api import names
from fleet.api.meta import Key, Meta
from fleet.api.selectors import is_label_value
from fleet.api.times import format_micro_time, parse_time
from fleet.hub.context import Hub
from fleet.hub.placement.deletion import FINALIZERS, finalize, sweep
from fleet.hub.placement.policy_snapshots import ensure_policy_snapshot
from fleet.hub.revisions import Revisions, TooLarge
from fleet.hub.selection.live import Doubtful, NotYet
from fleet.hub.triggers import on_emptying_change
from fleet.model.selection.select import Selection, is_namespace_selector
from fleet.model.status.facts import Snapshotted
from fleet.model.views.binding import Binding
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import PolicySnapshot, ResourceSnapshot
from fleet.runtime import clock
from fleet.runtime.errors import Forbidden, Invalid
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_SOON, _LATER = 0.1, 2.0
_BURST_SECONDS = 0.1
"""Objects that are applied together arrive one by one, and should make one revision."""


class PlacementController:
    def __init__(self, hub: Hub, manager: Manager, revisions: Revisions) -> None:
        self._hub, self._revisions = hub, revisions
        self._queue = WorkQueue[Key]("placement")
        hub.placements.on_change(self._placement_changed)
        hub.policy_snapshots.on_change(self._snapshot_changed)
        hub.resource_snapshots.on_change(self._snapshot_changed)
        hub.state.bindings.on_change(self._binding_changed)
        on_emptying_change(hub, self._wake_if_deleted)
        hub.installation.changed.subscribe(self._wake_deleted)
        revisions.selections.changed.subscribe(lambda key: self._queue.add_after(key, _BURST_SECONDS))
        manager.add_controller("placement", self._queue, self._reconcile, workers=8)

    def _wake_if_deleted(self, key: Key) -> None:
        if key in self._hub.state.arrivals.deletions:
            self._queue.add(key)

    def _wake_deleted(self, _: object) -> None:
        for key in self._hub.state.arrivals.deletions:
            self._queue.add(key)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        same = old and new and (old.meta.generation, old.meta.finalizers) == (new.meta.generation, new.meta.finalizers)
        frees_snapshots = old and new and old.keeps_fallbacks and old.rollout.fallbacks != new.rollout.fallbacks
        if (frees_snapshots or not same) and (placement := new or old):
            self._queue.add(placement.meta.key)

    def _snapshot_changed(
        self, old: PolicySnapshot | ResourceSnapshot | None, new: PolicySnapshot | ResourceSnapshot | None
    ) -> None:
        if old and new and _apart_from_status(old.meta) == _apart_from_status(new.meta):
            return
        for snapshot in filter(None, (old, new)):
            self._queue.add(snapshot.placement)

    def _binding_changed(self, old: Binding | None, new: Binding | None) -> None:
        if (binding := new or old) is None:
            return
        if (placement := self._hub.placements.get(binding.placement)) is None or placement.meta.terminating:
            if (
                old is None
                or new is None
                or (old.meta.terminating, old.meta.finalizers) != (new.meta.terminating, new.meta.finalizers)
            ):
                self._queue.add(binding.placement)
        elif old is not None and old.release.snapshot and (new is None or new.release.snapshot != old.release.snapshot):
            master = self._hub.state.newest_master(old.placement)
            if master is not None and names.PRUNE_BELOW in master.meta.annotations:
                self._queue.add(old.placement)

    async def _reconcile(self, key: Key) -> float | None:
        hub = self._hub
        if (placement := hub.placements.get(key)) is None:
            await sweep(hub, key)
            return None
        if placement.meta.terminating:
            await finalize(hub, placement)
            return None
        placement = await hub.placements.add_finalizers(placement, *FINALIZERS)
        verdict = Snapshotted(placement.meta.generation)
        try:
            verdict, again = await self._snapshot(placement, verdict)
        except NotYet:
            return _SOON
        except Doubtful as doubt:
            await ensure_policy_snapshot(hub, placement)
            verdict, again = verdict._replace(pending=("SelectionUncertain", str(doubt))), _LATER
        except TooLarge as error:
            verdict, again = verdict._replace(pending=("SnapshotFailed", str(error))), None
        except (Forbidden, Invalid) as error:
            self._publish(placement, verdict._replace(pending=("SnapshotFailed", f"Cannot store a snapshot: {error}")))
            raise
        self._publish(placement, verdict)
        return again

    def _publish(self, placement: Placement, verdict: Snapshotted) -> None:
        if self._hub.placements.get(placement.meta.key) is not None:
            self._hub.snapshotted.set(placement.meta.key, verdict)

    async def _snapshot(self, placement: Placement, verdict: Snapshotted) -> tuple[Snapshotted, float | None]:
        key = placement.meta.key
        selection = self._revisions.selections.select(placement)
        if invalid := selection.invalid or _other_fault(placement):
            return verdict._replace(invalid=invalid), None
        await ensure_policy_snapshot(self._hub, placement)
        # Objects applied together with the placement have had that write's time to reach us.
        selection = self._revisions.selections.select(placement)
        if selection.invalid:
            return verdict._replace(invalid=selection.invalid), None
        verdict = verdict._replace(
            unmatched=tuple(selection.unmatched), uncertain=self._revisions.selections.blind_spot(selection)
        )
        await self._revisions.note_totals(placement, selection.entries)
        if placement.is_manual:
            await self._revisions.tidy(key)
            unreleased = not self._revisions.is_current(key, selection.entries)
            if not unreleased:
                await self._revisions.snapshot(placement, selection.entries)  # It only notes what it was selected with.
            return verdict._replace(selected=tuple(each.id for each in selection.entries), unreleased=unreleased), None
        if (wait := await self._throttle(key, selection)) > 0:
            return verdict._replace(pending=("ChangesPending", "Changes are being collected for a new revision")), wait
        await self._revisions.snapshot(placement, selection.entries)
        return verdict, None

    async def _throttle(self, key: Key, selection: Selection) -> float:
        """The seconds for which a new revision must still wait."""
        settings, latest = self._hub.settings, self._hub.state.latest_revision(key)
        if latest is None:
            return 0.0
        master, now = latest.master, clock.now()
        if self._revisions.is_current(key, selection.entries):
            if names.CHANGE_DETECTED_AT in master.meta.annotations:
                await self._note_change(master, None)
            return 0.0
        if not settings.changes_collection_duration and not settings.snapshot_minimum_interval:
            return 0.0
        detected = _detection_time(master, now)
        if detected is None:
            detected = now
            await self._note_change(master, format_micro_time(now))
        collected = detected + settings.changes_collection_duration
        return max(collected, min(now, master.meta.created) + settings.snapshot_minimum_interval) - now

    async def _note_change(self, master: ResourceSnapshot, at: str | None) -> None:
        await self._hub.resource_snapshots.patch(master, {"metadata": {"annotations": {names.CHANGE_DETECTED_AT: at}}})


def _apart_from_status(meta: Meta) -> tuple[object, ...]:
    return meta.generation, meta.labels, meta.annotations


def _detection_time(master: ResourceSnapshot, now: float) -> float | None:
    try:
        detected = parse_time(master.meta.annotations.get(names.CHANGE_DETECTED_AT, ""))
    except ValueError:
        return None
    return detected if detected <= now + 1 else None


def _other_fault(placement: Placement) -> str:
    if not is_label_value(placement.meta.name):
        return "a placement's name may have at most 63 characters; create it under a shorter one"
    if not placement.copies_status:
        return ""
    name = next((each.get("name") for each in placement.selectors if is_namespace_selector(each)), None)
    if not name:
        return "statusReportingScope NamespaceAccessible needs a Namespace selector with a name"
    for placed in placement.status.unpack().get("selectedResources") or ():
        if placed["kind"] == "Namespace" and not placed.get("group") and placed["name"] != name:
            return f"with statusReportingScope NamespaceAccessible the namespace cannot change from {placed['name']}"
    return ""
