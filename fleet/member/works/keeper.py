"""Decides whether an object that would be deleted stays instead, and puts it out of the garbage collector's reach."""

import asyncio
from collections.abc import Callable, Collection, Mapping

import structlog

from fleet.api import keeping, kinds, names
from fleet.api.keeping import Reason
from fleet.api.meta import Json, Key, Resource
from fleet.member.objects import kept, ownership
from fleet.member.objects.bodies import annotations_of
from fleet.member.objects.manifest import CRD_KIND, NAMESPACE_KIND, Identity
from fleet.member.works.contents import Contents
from fleet.member.works.owners import Owners
from fleet.member.works.turn import Member
from fleet.member.works.views import AppliedWork
from fleet.runtime import clock
from fleet.runtime.errors import RequestFailed

log = structlog.get_logger()

_STATEFUL_SET = Resource("apps", "v1", "StatefulSet", "statefulsets", True)
_RETENTION = "persistentVolumeClaimRetentionPolicy"
_CONTROLLER_WAIT = 5.0


class Keeper:
    """Serves one disposal, and reads each Namespace and its claims once for it."""

    def __init__(
        self,
        member: Member,
        applied: AppliedWork,
        placement: Key,
        spared: Mapping[Identity, Reason],
        on_keep: Callable[[Resource], None],
    ) -> None:
        self._member, self._client = member, member.client
        self._applied, self._placement, self._spared, self._on_keep = applied, placement, spared, on_keep
        self._namespaces: dict[str, Json | None] = {"": None}
        self._owned_claims: dict[str, list[Json]] = {}
        self._claim_owners = Owners(member.client, member.kinds)
        self._reading = asyncio.Lock()

    async def reason_to_stay(self, identity: Identity, live: Json) -> Reason | None:
        """What the object itself and its past say."""
        namespace, noted = await self._namespace(identity.namespace), self._spared.get(identity)
        if reason := keeping.reason_to_stay(live, namespace):
            return noted if noted in keeping.UNDECIDED else reason
        if noted is None and names.SPEC_HASH not in annotations_of(live):
            noted = Reason.ONLY_COMPARED  # Every write of a manifest sets this annotation.
        return None if noted is Reason.ONLY_COMPARED and keeping.allows_deletion(live, namespace) else noted

    async def reason_in_contents(self, identity: Identity, live: Json) -> Reason | None:
        if identity.group_kind not in (NAMESPACE_KIND, CRD_KIND):
            return None
        return await Contents(self._member, live, self._applied).reason_to_stay()

    async def keep(self, resource: Resource, live: Json, reason: Reason, others: list[Json]) -> None:
        """Of its `others` owners, it loses those that would take it with them."""
        owners = Owners(self._client, self._member.kinds)
        lasting = [each for each in others if not await owners.is_going(live, each)]
        self._on_keep(resource)
        patch = kept.marking(ownership.owners_patch(live, lasting), self._placement, reason, clock.now())
        await self._client.patch(resource, Key.of(live), patch)
        log.info("Kept an object", work=self._applied.meta.name, object=str(Identity.of(live)), reason=reason.value)

    async def unrecorded_claims(self, recorded: Collection[Identity]) -> set[Identity]:
        """A claim that someone made from a copy of a placed one has Fleet's owner reference too."""
        namespaces = {each.namespace for each in recorded if each.kind == kinds.CLAIM.kind}
        claims = [claim for namespace in namespaces for claim in await self._claims_in(namespace)]
        return {Identity.of(each) for each in claims if ownership.is_owned(each, self._applied.owner)}

    async def detach_claims(self, identity: Identity, live: Json) -> None:
        """Keep the claims that the garbage collector would delete with this object."""
        if identity.namespace or identity.may_run_pods:
            for claim in await self._claims_in(identity.namespace):
                if await self._references_to(live, claim):
                    await self._detach(Key.of(claim), live)

    async def _detach(self, key: Key, going: Json) -> None:
        if (claim := await self._client.find(kinds.CLAIM, key)) is None or "deletionTimestamp" in claim["metadata"]:
            return
        if not (reason := keeping.reason_to_stay(claim, await self._namespace(key.namespace))):
            return
        if not (references := await self._references_to(going, claim)):
            return
        if stateful_sets := [each["name"] for each in references if _is_stateful_set(each)]:
            # Their controller would put its reference back. Once told to retain the claim it removes the reference
            # itself, and then nothing leads us here again, so mark the claim first.
            await self._set_owners(claim, [], reason)
            for name in stateful_sets:
                await self._retain_claims(Key(key.namespace, name))
            claim = await self._client.get(kinds.CLAIM, key)
        await self._set_owners(claim, references, reason)

    async def _set_owners(self, claim: Json, dropped: list[Json], reason: Reason) -> None:
        uids = {each["uid"] for each in dropped}
        others = [each for each in ownership.owners_of(claim) if each["uid"] not in uids]
        if any(map(ownership.is_applied_work, others)):  # It is placed too, and its own Work decides.
            await self._client.patch(kinds.CLAIM, Key.of(claim), ownership.owners_patch(claim, others))
        else:
            await self.keep(kinds.CLAIM, claim, reason, others)

    async def _retain_claims(self, key: Key) -> None:
        stateful_set = await self._client.find(_STATEFUL_SET, key)
        if stateful_set and (stateful_set["spec"].get(_RETENTION) or {}).get("whenDeleted") == "Delete":
            patch = {"spec": {_RETENTION: {"whenDeleted": "Retain"}}}
            stateful_set = await self._client.patch(_STATEFUL_SET, key, patch)
        deadline = clock.monotonic() + _CONTROLLER_WAIT
        while stateful_set and not _is_observed(stateful_set):
            if clock.monotonic() > deadline:
                raise RequestFailed(f"the StatefulSet controller has yet to let go of the claims of {key}")
            await asyncio.sleep(0.1)
            stateful_set = await self._client.find(_STATEFUL_SET, key)

    async def _references_to(self, going: Json, claim: Json) -> list[Json]:
        """A claim that a Pod owns is an ephemeral volume, which goes whenever its Pod is replaced."""
        uid, references = going["metadata"]["uid"], ownership.owners_of(claim)
        candidates = (each for each in references if each["kind"] != kinds.POD.kind or each["uid"] == uid)
        return [each for each in candidates if await self._claim_owners.leads_to(claim, each, uid)]

    async def _claims_in(self, namespace: str) -> list[Json]:
        """The metadata of those that have an owner. With no namespace, of the whole cluster."""
        async with self._reading:
            if namespace not in self._owned_claims:
                pages = self._client.pages(kinds.CLAIM, namespace, metadata_only=True)
                owned = [each async for page in pages for each in page["items"] if ownership.owners_of(each)]
                self._owned_claims[namespace] = owned
        return self._owned_claims[namespace]

    async def _namespace(self, name: str) -> Json | None:
        async with self._reading:
            if name not in self._namespaces:
                self._namespaces[name] = await self._client.find(kinds.NAMESPACE, Key("", name))
        return self._namespaces[name]


def _is_stateful_set(reference: Json) -> bool:
    return (reference["apiVersion"], reference["kind"]) == (_STATEFUL_SET.api_version, _STATEFUL_SET.kind)


def _is_observed(workload: Json) -> bool:
    observed: int = (workload.get("status") or {}).get("observedGeneration", 0)
    return observed >= int(workload["metadata"]["generation"])
