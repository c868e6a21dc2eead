"""Cleans up after a deleted placement."""

import time

from fleet.api import names
from fleet.api.meta import Key
from fleet.hub.state import Hub
from fleet.hub.views.binding import Binding
from fleet.hub.views.placement import Placement
from fleet.runtime.controller import for_each

FINALIZERS = (names.PLACEMENT_FINALIZER, names.SCHEDULER_FINALIZER)
_REMEMBER_SECONDS = 300


class Deletion:
    """Bindings are deleted only for a placement that is terminating, or that this process saw go.

    A placement that is merely absent proves nothing: it may be about to be restored from a backup.
    """

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._departed: dict[Key, tuple[float, bool]] = {}
        hub.placements.on_change(self._placement_changed)

    async def finalize(self, placement: Placement) -> None:
        key = placement.meta.key
        await self._delete_children(key, abandon=placement.abandons)
        if not set(FINALIZERS).isdisjoint(placement.meta.finalizers):
            await self._hub.placements.remove_finalizers(self._hub.placements.get(key) or placement, *FINALIZERS)
            kind = self._hub.placements.of(key).resource
            self._hub.events.normal(kind, placement.meta, "PlacementCleanupFinalizerRemoved", "Snapshots are deleted")

    async def sweep(self, key: Key) -> None:
        """Deal with what names a placement that does not exist."""
        if key in self._departed and time.monotonic() - self._departed[key][0] < _REMEMBER_SECONDS:
            await self._delete_children(key, abandon=self._departed[key][1])
            return
        for binding in self._hub.bindings_of[key]:
            if not binding.meta.terminating:
                message = f"There is no placement {key}. Create it, or delete this binding to empty {binding.cluster}"
                self._hub.events.warning(self._hub.bindings.of(key).resource, binding.meta, "PlacementMissing", message)

    async def _delete_children(self, key: Key, *, abandon: bool) -> None:
        hub = self._hub

        async def delete(binding: Binding) -> None:
            if abandon and names.ABANDON not in binding.meta.annotations:
                binding = await hub.bindings.patch(binding, {"metadata": {"annotations": {names.ABANDON: "true"}}})
            if not binding.meta.terminating:
                await hub.bindings.delete(binding, any_version=True)

        await for_each(hub.bindings_of[key], delete)
        await for_each(hub.policy_snapshots_of[key], lambda s: hub.policy_snapshots.delete(s, any_version=True))
        await for_each(hub.resource_snapshots_of[key], lambda s: hub.resource_snapshots.delete(s, any_version=True))

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if new is not None:
            self._departed.pop(new.meta.key, None)
        elif old is not None:
            now = time.monotonic()
            self._departed[old.meta.key] = now, old.abandons
            while now - next(iter(self._departed.values()))[0] > _REMEMBER_SECONDS:
                del self._departed[next(iter(self._departed))]
