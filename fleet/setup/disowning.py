"""Removes a member's AppliedWorks so that the garbage collector has no reason to delete what they owned."""

import asyncio
from collections.abc import Callable
from functools import partial

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, Resource
from fleet.member.objects.ownership import is_applied_work, owners_of
from fleet.member.works.protection import PROTECTING
from fleet.member.works.views import AppliedWork
from fleet.runtime.controller import for_each
from fleet.runtime.discovery import discover
from fleet.runtime.errors import Conflict, NotFound
from fleet.setup.cluster import Cluster

_CRD = kinds.CRD.new(Key("", str(kinds.APPLIED_WORK)))
_IN_FLIGHT_SECONDS = 3.0
"""For writes that an agent sent before it saw the deletion."""
_Change = Callable[[Json], Json | None]
"""Gives the metadata to set on an object, or None if it is as it should be."""


async def remove_applied_works(member: Cluster, *, with_crd: bool) -> None:
    """Allows for an agent that still runs and owns its objects again, and is safe to interrupt.

    Such an agent stops applying for an AppliedWork that is being deleted, and can make none once the CRD is. So a
    finalizer holds them in that state until no object names them.

    Deleting with `Orphan` is not enough: the collector skips kinds that it has yet to discover. Nor is an AppliedWork's
    own list, which lacks what was applied just before the agent stopped.
    """
    applied = await member.client.list_all(kinds.APPLIED_WORK)
    placed_groups = {each.group for obj in applied for each in AppliedWork.of(obj).may_own()}
    # If an object cannot be changed, this fails before anything is being deleted.
    await _disown_all(member, placed_groups)

    async def all_are_held() -> bool:
        return not await _change_all(member, kinds.APPLIED_WORK, _held)

    await member.wait(all_are_held, "an agent still makes AppliedWorks; stop it and run this again")
    if with_crd:
        await member.delete([_CRD])
    held = list(filter(_is_held, await member.all(kinds.APPLIED_WORK)))
    await member.delete(held, "Orphan")  # Admission refuses any other propagation.

    async def nothing_is_owned() -> bool:
        if await _disown_all(member, placed_groups):
            return False
        await asyncio.sleep(_IN_FLIGHT_SECONDS)
        return not await _disown_all(member, placed_groups)

    if held:
        await member.wait(nothing_is_owned, "an agent still takes the placed objects back; stop it and run this again")
        await _change_all(member, kinds.APPLIED_WORK, _let_go)


async def is_being_left(member: Cluster) -> bool:
    """Whether `remove_applied_works` has begun, and its deletions are not over."""
    crd = await member.client.find(kinds.CRD, Key.of(_CRD))
    is_going = crd is not None and "deletionTimestamp" in crd["metadata"]
    return is_going or any(map(_is_held, await member.all(kinds.APPLIED_WORK)))


async def _disown_all(member: Cluster, placed_groups: set[str]) -> bool:
    """Returns whether any object had an AppliedWork for an owner."""
    member.catalog = catalog = await discover(member.client)  # The agent may have placed a CRD since.
    if unreadable := placed_groups & catalog.failed_groups:
        raise FleetError(
            f"The API of {', '.join(sorted(unreadable))} does not answer, so its objects cannot be released; "
            "repair it and run this again, and until then delete no AppliedWork."
        )
    listable = [each for each in catalog.preferred.values() if each in catalog.watchable]
    readable = [each for each in listable if each.group not in catalog.failed_groups]
    found = False

    async def disown_kind(resource: Resource) -> None:
        nonlocal found
        if await _change_all(member, resource, _disowned):
            found = True

    await for_each(readable, disown_kind, at_once=4)
    return found


async def _change_all(member: Cluster, resource: Resource, change: _Change) -> bool:
    """Returns whether any object needed it."""
    needy = [obj for obj in await member.all(resource) if change(obj)]
    await for_each(needy, partial(_change, member, resource, change))
    return bool(needy)


async def _change(member: Cluster, resource: Resource, change: _Change, obj: Json | None) -> None:
    while obj and (metadata := change(obj)):
        guarded = metadata | {"resourceVersion": obj["metadata"]["resourceVersion"]}
        try:
            await member.client.patch(resource, Key.of(obj), {"metadata": guarded})
            return
        except (Conflict, NotFound):
            obj = await member.client.find(resource, Key.of(obj))


def _disowned(obj: Json) -> Json | None:
    others = [owner for owner in owners_of(obj) if not is_applied_work(owner)]
    return {"ownerReferences": others or None} if others != owners_of(obj) else None


def _held(applied: Json) -> Json | None:
    """Nothing can be added to one that is already being deleted."""
    if _is_held(applied) or applied["metadata"].get("deletionTimestamp"):
        return None
    return {"finalizers": [*_finalizers(applied), names.LEAVE_FINALIZER]}


def _let_go(applied: Json) -> Json | None:
    others = [each for each in _finalizers(applied) if each not in (names.LEAVE_FINALIZER, *PROTECTING)]
    return {"finalizers": others or None} if _is_held(applied) else None


def _is_held(applied: Json) -> bool:
    """By `leave`, or by an agent that was to release its objects and may never run again."""
    finalizers, is_going = _finalizers(applied), "deletionTimestamp" in applied["metadata"]
    return names.LEAVE_FINALIZER in finalizers or (is_going and names.UNSEEN_FINALIZER in finalizers)


def _finalizers(obj: Json) -> list[str]:
    return obj["metadata"].get("finalizers") or []
