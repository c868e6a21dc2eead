"""Cleans up after a deleted placement, once the delivery controller has deleted its bindings."""

from fleet.api import names
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.model.views.placement import Placement
from fleet.runtime import clock
from fleet.runtime.controller import for_each

FINALIZERS = (names.PLACEMENT_FINALIZER, names.SCHEDULER_FINALIZER)


async def finalize(hub: Hub, placement: Placement) -> None:
    """The placement stays until its members are clean, so that `kubectl delete` returns when the workload is gone."""
    key = placement.meta.key
    # With its CRD it goes at once, and leaves its bindings for the placement that is applied after a reinstall.
    if not hub.installation.took_along(family_of(key.namespace).placement, placement.meta):
        emptying = hub.state.being_emptied(key)
        if _has_bindings(hub, key) or emptying - hub.state.liveness.silent(clock.now(), emptying):
            return
        await _delete_snapshots(hub, key)
    if set(FINALIZERS).isdisjoint(placement.meta.finalizers):
        return
    await hub.placements.remove_finalizers(hub.placements.get(key) or placement, *FINALIZERS)
    kind = family_of(key.namespace).placement
    hub.events.normal(kind, placement.meta, "PlacementCleanupFinalizerRemoved", "Snapshots are deleted")


async def sweep(hub: Hub, key: Key) -> None:
    """Deal with what names a placement that does not exist."""
    if hub.state.arrivals.saw_go(key, clock.now()) and not _has_bindings(hub, key):
        await _delete_snapshots(hub, key)
    for binding in hub.state.bindings_of[key]:
        if not binding.meta.terminating:
            message = f"There is no placement {key}. Create it, or delete this binding to empty {binding.cluster}"
            hub.events.warning(family_of(key.namespace).binding, binding.meta, "PlacementMissing", message)


def _has_bindings(hub: Hub, key: Key) -> bool:
    """Any that has yet to be deleted, or to have its Works deleted."""
    return any(not x.meta.terminating or names.WORK_FINALIZER in x.meta.finalizers for x in hub.state.bindings_of[key])


async def _delete_snapshots(hub: Hub, key: Key) -> None:
    await for_each(hub.state.policy_snapshots_of[key], lambda s: hub.policy_snapshots.delete(s, any_version=True))
    await for_each(hub.state.resource_snapshots_of[key], lambda s: hub.resource_snapshots.delete(s, any_version=True))
