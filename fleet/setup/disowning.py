"""Frees a member's objects from their AppliedWorks, so that the garbage collector has no reason to delete them."""

from fleet.api import kinds
from fleet.api.meta import Json, Key, Resource
from fleet.member.objects.ownership import is_applied_work, owners_of, owners_patch
from fleet.runtime.controller import for_each
from fleet.runtime.errors import Conflict, NotFound
from fleet.setup.cluster import Cluster


async def disown_all(member: Cluster) -> set[str]:
    """Returns the API groups that hold placed objects and cannot be read. The agent must have stopped.

    Deleting with `Orphan` is not enough: the collector skips kinds that it has yet to discover. Nor is an AppliedWork's
    own list, which lacks what was applied just before the agent stopped.
    """
    applied = await member.client.list_all(kinds.APPLIED_WORK)
    placed = {each.get("group", "") for obj in applied for each in obj.get("status", {}).get("appliedResources") or ()}
    if unreadable := placed & member.catalog.failed_groups:
        return unreadable

    async def disown_kind(resource: Resource) -> None:
        await for_each(await member.all(resource), lambda obj: _disown(member, resource, obj))

    listable = [each for each in member.catalog.preferred.values() if each in member.catalog.watchable]
    await for_each(
        [each for each in listable if each.group not in member.catalog.failed_groups], disown_kind, at_once=4
    )
    return set()


async def _disown(member: Cluster, resource: Resource, obj: Json | None) -> None:
    while obj and any(map(is_applied_work, owners_of(obj))):
        others = [owner for owner in owners_of(obj) if not is_applied_work(owner)]
        try:
            await member.client.patch(resource, Key.of(obj), owners_patch(obj, others))
            return
        except (Conflict, NotFound):
            obj = await member.client.find(resource, Key.of(obj))
