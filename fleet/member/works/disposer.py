"""Letting go of objects: the only place where the agent deletes one."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from itertools import groupby

import structlog
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from fleet.api.errors import FleetError
from fleet.api.keeping import Reason
from fleet.api.meta import Json, Key, Resource
from fleet.api.wording import listed
from fleet.member.objects import ownership
from fleet.member.objects.availability import job_ending
from fleet.member.objects.manifest import CRD_KIND, NAMESPACE_KIND, GroupKind, Identity, defined_kind
from fleet.member.objects.redaction import scrubbed
from fleet.member.works.claims import contains_any
from fleet.member.works.keeper import Keeper
from fleet.member.works.ledger import retiring_from
from fleet.member.works.turn import Member
from fleet.member.works.views import AppliedWork, Work, source_of
from fleet.member.works.watches import version_of
from fleet.runtime.controller import for_each
from fleet.runtime.errors import Conflict, NotFound, RequestFailed, ServerError, Unreachable

log = structlog.get_logger()

_AT_ONCE = 8
_ATTEMPTS = 5


@dataclass(slots=True)
class Disposal:
    """The objects that one Work lets go, and what became of them."""

    applied: AppliedWork
    placement: Key | None
    may_go_on: Callable[[], bool]
    """Asked before each write. Once it says no, the remaining objects are postponed."""
    deletes: bool = True
    """Otherwise the objects only lose their owner."""
    spared: Mapping[Identity, Reason] = field(default_factory=dict)
    """Objects that stay for a reason that cannot be read from them."""
    postponed: set[Identity] = field(default_factory=set)
    """They are still the AppliedWork's."""
    unowned: set[Identity] = field(default_factory=set)
    """They exist, and were not the AppliedWork's when their turn came."""
    errors: dict[Identity, str] = field(default_factory=dict)
    deleted: bool = False

    def failure(self) -> str:
        failed = sorted(self.errors)
        return f"Cannot remove {listed([str(each) for each in failed], 1)}: {self.errors[failed[0]]}"


def _may_yet_land(error: BaseException) -> bool:
    return isinstance(error, Unreachable | ServerError) and "failed calling webhook" not in str(error)


class Disposer:
    def __init__(self, member: Member, wake: Callable[[str], None], on_keep: Callable[[Resource], None]) -> None:
        self._member, self._client, self._claims = member, member.client, member.claims
        self._ledger, self._wake, self._on_keep = member.ledger, wake, on_keep

    async def dispose(self, disposal: Disposal, identities: Collection[Identity], *, last: bool = False) -> None:
        """Works through the tiers backwards, so that a Namespace or a CRD goes after what it holds.

        With `last` the AppliedWork is deleted next, and the garbage collector deletes whatever it still owns.
        """
        source = source_of(disposal.placement, disposal.applied.meta.name)
        keeper = Keeper(self._member, disposal.applied, source, disposal.spared, self._on_keep)
        if last:
            await self._member.jobs.hand_over(disposal.applied, disposal.placement)
            identities = {*identities, *await keeper.unrecorded_claims(identities)}
        kinds = {each.group_kind for each in identities}
        catalog = await self._member.kinds.catalog(lambda known: kinds <= known.preferred.keys())
        undiscovered = await self._member.kinds.defined(kinds - catalog.preferred.keys())

        async def dispose_of(identity: Identity) -> None:
            resource = catalog.preferred.get(identity.group_kind)
            if resource is None and (identity.group in catalog.failed_groups or identity.group_kind in undiscovered):
                disposal.errors[identity] = "its API is not available"
            elif resource and identity.name and resource.namespaced == bool(identity.namespace):
                await self._attempts(disposal, keeper, identity, resource)

        ordered = sorted(identities, key=lambda each: -each.tier)
        for _, tier in groupby(ordered, key=lambda each: each.tier):
            await for_each(tier, dispose_of, at_once=_AT_ONCE)
        disposal.postponed |= disposal.errors.keys()

    async def make_way(self, work: Work, applied: AppliedWork, resource: Resource, live: Json) -> Reason | None:
        """Delete an object so that it can be created again, or say why it stays."""
        identity, keeper = Identity.of(live), Keeper(self._member, applied, work.source, {}, self._on_keep)
        reason = await keeper.reason_to_stay(identity, live) or await keeper.reason_in_contents(identity, live)
        if reason and not (reason is Reason.ONLY_COMPARED and job_ending(live)):
            return reason
        await keeper.detach_claims(identity, live)
        uid, version = live["metadata"]["uid"], version_of(live) or 0
        await self._client.delete(resource, identity.key, uid=uid, resource_version=version)
        log.info("Deleted an object to create it again", work=work.name, object=str(identity))
        return None

    async def _attempts(self, disposal: Disposal, keeper: Keeper, identity: Identity, resource: Resource) -> None:
        live: Json | None = None
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                live = await self._client.find(resource, identity.key)
                if live and ownership.is_owned(live, disposal.applied.owner):
                    await self._let_go(disposal, keeper, identity, resource, live)
                elif live:
                    disposal.unowned.add(identity)
                return
            except FleetError as error:
                if attempt == _ATTEMPTS or not isinstance(error, Conflict | NotFound):
                    is_secret = identity.group_kind == ("", "Secret")
                    disposal.errors[identity] = scrubbed(str(error), [live or {}]) if is_secret else str(error)
                    return

    async def _let_go(
        self, disposal: Disposal, keeper: Keeper, identity: Identity, resource: Resource, live: Json
    ) -> None:
        others = ownership.other_owners(live, disposal.applied.owner)
        terminating = "deletionTimestamp" in live["metadata"]
        defines = defined_kind(live) if identity.group_kind == CRD_KIND else None
        work = self._claims.work(disposal.applied.meta.name)
        next_owner = (
            self._claims.next_owner(identity, disposal.placement, defines)
            if disposal.deletes and not terminating
            else None
        )
        if not disposal.may_go_on() or (
            next_owner and work and work.is_live and self._claims.holds(work, identity, defines)
        ):
            disposal.postponed.add(identity)
        elif next_owner and (
            next_owner.takes_over_freely or identity not in next_owner.listed or _is_sibling(next_owner, disposal)
        ):
            # A Work that lists the object answers for it from now on. One that only holds it inherits our doubt.
            reason = None if identity in next_owner.listed else disposal.spared.get(identity)
            await self._hand_over(next_owner, identity, resource, live, others, reason)
            log.info("Handed an object over", work=disposal.applied.meta.name, object=str(identity), to=next_owner.name)
        elif next_owner or not disposal.deletes:
            # A next owner with rules for taking over finds the object unowned, and applies them.
            await self._client.patch(resource, identity.key, ownership.owners_patch(live, others))
        elif not terminating and (reason := await keeper.reason_to_stay(identity, live)):
            await keeper.keep(resource, live, reason, others)
        elif others:
            await self._client.patch(resource, identity.key, ownership.owners_patch(live, others))
        elif not terminating:
            self._require_nothing_moving_inside(identity, defines)
            if reason := await keeper.reason_in_contents(identity, live):
                await keeper.keep(resource, live, reason, others)
                return
            await keeper.detach_claims(identity, live)
            await self._delete(disposal, identity, resource, live, defines)

    async def _delete(
        self, disposal: Disposal, identity: Identity, resource: Resource, live: Json, defines: GroupKind | None
    ) -> None:
        # Looking for reasons to keep the object took a while.
        if not disposal.may_go_on() or self._claims.next_owner(identity, disposal.placement, defines):
            raise Conflict(409, "the placements changed while it was being examined")
        self._require_nothing_moving_inside(identity, defines)
        # The version guards against a Work or a person who has taken the object since we read it.
        uid, version = live["metadata"]["uid"], version_of(live) or 0
        await self._client.delete(resource, identity.key, uid=uid, resource_version=version)
        disposal.deleted = True
        log.info("Deleted an object", work=disposal.applied.meta.name, object=str(identity))

    def _require_nothing_moving_inside(self, identity: Identity, defines: GroupKind | None) -> None:
        """An object on its way between two Works of another placement is listed by neither for a moment."""
        for applied in self._ledger.all() if defines or identity.group_kind == NAMESPACE_KIND else ():
            work = self._claims.work(applied.meta.name)
            if work and work.is_read_only:
                continue
            placement = work.placement if work else retiring_from(applied)
            if not self._claims.is_settled(placement) and contains_any(identity, defines, applied.may_own()):
                raise RequestFailed(f"it holds objects of the placement {placement}, which is being updated")

    async def _hand_over(
        self,
        next_owner: Work,
        identity: Identity,
        resource: Resource,
        live: Json,
        others: list[Json],
        spared_for: Reason | None,
    ) -> None:
        async with self._ledger.lock(next_owner.name):
            if not ((now := self._claims.work(next_owner.name)) and now.is_live):
                raise Conflict(409, f"{_heir(next_owner)}, which wanted it, has just been removed")
            if (now.meta.uid, now.lineage) != (next_owner.meta.uid, next_owner.lineage):
                raise Conflict(409, f"{_heir(next_owner)}, which wanted it, has just been replaced")
            spare = {identity: spared_for} if spared_for else {}
            applied = await self._ledger.record(now, add=[identity], spare=spare, receives=True)
            if applied.meta.terminating:
                raise RequestFailed(f"{_heir(next_owner)} wants it, but its earlier copy is still being removed")
            owners = [*(each for each in others if not ownership.is_same(each, applied.owner)), applied.owner]
            try:
                await self._patch_until_answered(resource, identity.key, ownership.owners_patch(live, owners))
            finally:
                # No sooner: a next owner that took note and read the object before the write would find it not its own.
                self._ledger.received.setdefault(next_owner.name, set()).add(identity)
                self._wake(next_owner.name)

    @retry(
        retry=retry_if_exception(_may_yet_land), wait=wait_exponential(0.1), stop=stop_after_attempt(5), reraise=True
    )
    async def _patch_until_answered(self, resource: Resource, key: Key, patch: Json) -> None:
        """Once a repeat is answered, the version that guards them all has passed, and none can land later."""
        await self._client.patch(resource, key, patch)


def _is_sibling(next_owner: Work, disposal: Disposal) -> bool:
    return disposal.placement is not None and next_owner.placement == disposal.placement


def _heir(work: Work) -> str:
    return f"the placement {work.placement}" if work.placement else f"the Work {work.name}"
