"""Keeps each override's snapshots, and warns of an override that does nothing or overlaps another."""

import base64

from fleet.api import names
from fleet.api.canonical import json_hash
from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.model.editions import fallback_overrides
from fleet.model.overrides.matching import attaches, override_keys, reachable
from fleet.model.views.override import Override, OverrideSnapshot
from fleet.model.views.snapshots import ResourceSnapshot, latest_label
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.errors import AlreadyExists, Forbidden, Invalid
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_HISTORY = 10
_PATIENCE_SECONDS = 3
"""A pipeline may apply an override a moment before its placement."""
_ORPHANED = "fleetctl.dev/kept-for-rollback"
_RECHECK_SECONDS = 60


class OverrideController:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub, self._releases, self._snapshots = hub, hub.state.releases, hub.override_snapshots
        self._queue = WorkQueue[Key]("override")
        hub.overrides.on_change(self._override_changed)
        hub.override_snapshots.on_change(self._snapshot_changed)
        hub.resource_snapshots.on_change(self._revision_changed)
        manager.add_controller("override", self._queue, self._reconcile, workers=4)

    def _override_changed(self, old: Override | None, new: Override | None) -> None:
        if new is not None:
            self._queue.add(new.meta.key)

    def _snapshot_changed(self, old: OverrideSnapshot | None, new: OverrideSnapshot | None) -> None:
        for snapshot in filter(None, (old, new)):
            self._queue.add(snapshot.override)

    def _revision_changed(self, old: ResourceSnapshot | None, new: ResourceSnapshot | None) -> None:
        """The overrides of a revision that is superseded or deleted may have nothing left to change."""
        if old is not None and (new is None or (old.latest and not new.latest)):
            for target in reachable([*old.ids, *old.wrapped]):
                for override in self._releases.overrides_targeting[target]:
                    self._queue.add_after(override.meta.key, _PATIENCE_SECONDS)

    async def _reconcile(self, key: Key) -> float | None:
        if (override := self._hub.overrides.get(key)) is None or override.meta.terminating:
            return await self._clean_up(key, override)
        override = await self._hub.overrides.add_finalizers(override, names.OVERRIDE_FINALIZER)
        try:
            await self._ensure_snapshot(override)
        except (AlreadyExists, Forbidden, Invalid) as error:
            kind = self._hub.overrides.of(key).resource
            self._hub.events.warning(kind, override.meta, "SnapshotFailed", f"Cannot store its snapshot: {error}")
            raise
        await self._prune(key)
        if (age := clock.now() - override.meta.created) < _PATIENCE_SECONDS:
            return min(_PATIENCE_SECONDS, _PATIENCE_SECONDS - age)
        self._warn(override)
        return None

    async def _clean_up(self, key: Key, override: Override | None) -> float | None:
        """Deleting an override is a change that may have to be rolled back, so some snapshots outlast it."""
        snapshots = self._hub.state.override_snapshots_of[key]
        # Without the mark, a snapshot that has no override may be from a restore that is still going on.
        ours = [each for each in snapshots if override or _ORPHANED in each.meta.annotations]
        needed = self._fallbacks() if ours else set()
        for snapshot in ours:
            if snapshot.meta.key not in needed:
                await self._delete(snapshot)
            elif _ORPHANED not in snapshot.meta.annotations:
                metadata = latest_label(False)["metadata"] | {
                    "ownerReferences": None,
                    "annotations": {_ORPHANED: "true"},
                }
                await self._snapshots.patch(snapshot, {"metadata": metadata})
        if override:
            await self._hub.overrides.remove_finalizers(override, names.OVERRIDE_FINALIZER)
        return _RECHECK_SECONDS if any(each.meta.key in needed for each in ours) else None

    def _fallbacks(self) -> set[Key]:
        return set[Key]().union(*(fallback_overrides(self._hub.state, x) for x in self._hub.placements.values()))

    def _history(self, key: Key) -> list[OverrideSnapshot]:
        snapshots = [each for each in self._hub.state.override_snapshots_of[key] if each.index is not None]
        return sorted(snapshots, key=lambda each: each.index or 0)

    async def _ensure_snapshot(self, override: Override) -> None:
        key, history = override.meta.key, self._history(override.meta.key)
        index = (history[-1].index or 0) + 1 if history else 0
        current = history.pop() if history and history[-1].spec.digest == override.spec.digest else None
        for older in history:
            if older.latest:
                await self._snapshots.patch(older, latest_label(False))
        if current is not None:
            if not current.latest:
                await self._snapshots.patch(current, latest_label(True))
            return
        kind = self._hub.overrides.of(key).resource
        labels = {names.PARENT_OVERRIDE: names.label_value(key.name), names.OVERRIDE_INDEX: str(index)}
        await self._snapshots.create(
            Key(key.namespace, f"{key.name}-{index}"),
            metadata={
                "labels": labels | {names.IS_LATEST: "true"},
                "ownerReferences": [override.meta.owner_reference(kind, controller=True, blockOwnerDeletion=True)],
            },
            spec={
                "overrideSpec": override.spec.wire,
                "overrideHash": base64.b64encode(json_hash(override.spec.wire).encode()).decode(),
            },
        )

    async def _prune(self, key: Key) -> None:
        if not (surplus := self._history(key)[:-_HISTORY]):
            return
        releases = {each for p in self._hub.placements.values() for each in self._hub.releases_in_use(p.meta.key)}
        used = {snapshot for release in releases for snapshot in override_keys(release)} | self._fallbacks()
        await for_each([each for each in surplus if each.meta.key not in used], self._delete)

    async def _delete(self, snapshot: OverrideSnapshot) -> None:
        await self._snapshots.delete(snapshot, any_version=True)

    def _warn(self, override: Override) -> None:
        meta, kind = override.meta, self._hub.overrides.of(override.meta.key).resource
        if not self._releases.placements_reached_by(override.spec):
            whose = f"the placement {override.spec.placement}" if override.spec.placement else "any placement"
            targets = ", ".join(
                f"{each if each.name else f'a matching {each.kind}'} ({each.version})"
                for each in sorted(override.spec.targets)
            )
            message = f"This override changes nothing: no revision of {whose} holds {targets}"
            self._hub.events.warning(kind, meta, "OverrideMatchesNothing", message)
        clusters = self._hub.clusters.values()
        if clusters and not any(attaches(override.spec, each.meta.labels) for each in clusters):
            message = "This override changes nothing: no rule has a clusterSelector that matches a member's labels"
            self._hub.events.warning(kind, meta, "OverrideMatchesNoCluster", message)
        for target in sorted(each for each in override.spec.targets if each.name):
            for other in self._releases.overrides_targeting[target]:
                if other.meta.key != meta.key and override.spec.may_share_a_placement(other.spec):
                    both = f"{meta.name} and {other.meta.name}"
                    message = f"{target} has been selected by both {both}; they apply in the order of their names"
                    self._hub.events.warning(kind, meta, "OverridesOverlap", message)
