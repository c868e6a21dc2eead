"""Objects that lost their owner when someone deleted an AppliedWork, and that the hub drops before they are taken back.

Without its record the agent cannot know that they may go. So they stay, and are marked for `fleetctl get kept`.
"""

from collections.abc import Callable, Collection

import structlog

from fleet.api import names
from fleet.api.keeping import Reason
from fleet.api.meta import Resource
from fleet.member.objects import kept, ownership
from fleet.member.objects.bodies import annotations_of
from fleet.member.objects.manifest import Identity
from fleet.member.works.turn import Member
from fleet.member.works.views import Work
from fleet.runtime import clock
from fleet.runtime.controller import for_each

log = structlog.get_logger()


class Orphans:
    def __init__(self, member: Member, on_keep: Callable[[Resource], None]) -> None:
        self._member, self._on_keep = member, on_keep
        self._unreplaced: dict[str, Work] = {}
        """Works that were deleted by accident, until a new one of that name has been through their AppliedWork."""

    async def remember(self, work: Work) -> None:
        """Before it goes: should its AppliedWork be deleted too, nothing else says what it placed."""
        self._unreplaced[work.name] = work
        await self.mark_unrecorded(work.name)

    async def mark_unrecorded(self, name: str) -> None:
        if (work := self._unreplaced.get(name)) and self._member.ledger.get(name) is None:
            await self.mark(work, work.listed | work.reported())
            self.forget(name)

    def forget(self, name: str) -> None:
        self._unreplaced.pop(name, None)

    async def mark(self, work: Work, dropped: Collection[Identity]) -> None:
        if not work.is_from_fleet or not dropped:
            return
        if work.strategy.reports_diff or not work.takes_over_freely:  # It may never have owned the others.
            dropped = work.reported_as_applied().intersection(dropped)
        kinds = {each.group_kind for each in dropped}
        catalog = await self._member.kinds.catalog(lambda known: kinds <= known.preferred.keys())

        async def mark_one(identity: Identity) -> None:
            resource = catalog.preferred.get(identity.group_kind)
            if resource and identity.name and resource.namespaced == bool(identity.namespace):
                await self._mark(work, identity, resource)

        await for_each(dropped, mark_one)

    async def _mark(self, work: Work, identity: Identity, resource: Resource) -> None:
        client = self._member.client
        if any(each.is_live for each in self._member.claims.listing[identity]):
            return
        live = await client.find(resource, identity.key)
        if not live or ownership.owners_of(live) or "deletionTimestamp" in live["metadata"]:
            return
        if names.SPEC_HASH in annotations_of(live) and names.KEPT_REASON not in annotations_of(live):
            self._on_keep(resource)
            patch = kept.marking(ownership.owners_patch(live, []), work.source, Reason.HISTORY_BROKEN, clock.now())
            await client.patch(resource, identity.key, patch)
            log.info("Kept an object", work=work.name, object=str(identity), reason=Reason.HISTORY_BROKEN.value)
