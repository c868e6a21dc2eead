"""Cleans up after a deleted placement, once the delivery controller has deleted its bindings."""

from fleet.api import names
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.model.views.placement import Placement
from fleet.runtime.controller import for_each

FINALIZERS = (names.PLACEMENT_FINALIZER, names.SCHEDULER_FINALIZER)


async def finalize(hub: Hub, placement: Placement) -> None:
    key = placement.meta.key
    # Only the placement says that its objects are to stay, until each binding says so too.
    if placement.abandons and any(
        x.has_run and names.ABANDON not in x.meta.annotations for x in hub.state.bindings_of[key]
    ):
        return
    if not await _delete_snapshots(hub, key) or set(FINALIZERS).isdisjoint(placement.meta.finalizers):
        return
    await hub.placements.remove_finalizers(hub.placements.get(key) or placement, *FINALIZERS)
    kind = family_of(key.namespace).placement
    hub.events.normal(kind, placement.meta, "PlacementCleanupFinalizerRemoved", "Snapshots are deleted")


async def sweep(hub: Hub, key: Key) -> None:
    """Deal with what names a placement that does not exist."""
    if key in hub.deleted:
        await _delete_snapshots(hub, key)
        return
    for binding in hub.state.bindings_of[key]:
        if not binding.meta.terminating:
            message = f"There is no placement {key}. Create it, or delete this binding to empty {binding.cluster}"
            hub.events.warning(family_of(key.namespace).binding, binding.meta, "PlacementMissing", message)


async def _delete_snapshots(hub: Hub, key: Key) -> bool:
    """Returns False, and deletes none, while a binding has yet to be deleted."""
    if not all(each.meta.terminating for each in hub.state.bindings_of[key]):
        return False
    await for_each(hub.state.policy_snapshots_of[key], lambda s: hub.policy_snapshots.delete(s, any_version=True))
    await for_each(hub.state.resource_snapshots_of[key], lambda s: hub.resource_snapshots.delete(s, any_version=True))
    return True
