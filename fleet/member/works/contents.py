"""Whether a Namespace or a CRD has to stay for the objects that would be deleted with it."""

from collections.abc import AsyncIterator

from fleet.api import keeping, kinds, names
from fleet.api.keeping import Reason
from fleet.api.meta import Json, Resource
from fleet.member.objects.bodies import annotations_of
from fleet.member.objects.kept import kept_from
from fleet.member.objects.manifest import Identity
from fleet.member.objects.ownership import is_owned, owners_of
from fleet.member.works.discovery import is_established, served_versions
from fleet.member.works.ledger import retiring_from
from fleet.member.works.owners import Owners
from fleet.member.works.turn import Member
from fleet.member.works.views import AppliedWork
from fleet.runtime.controller import for_each
from fleet.runtime.errors import NotFound, RequestFailed


class Contents:
    """Looks at one Namespace or CRD. Raises RequestFailed while it cannot tell, so that nothing is deleted in doubt."""

    def __init__(self, member: Member, container: Json, disposing: AppliedWork) -> None:
        self._member, self._ledger, self._container, self._disposing = member, member.ledger, container, disposing
        self._is_namespace = container["kind"] == kinds.NAMESPACE.kind
        self._namespace = container if self._is_namespace else None
        self._may_own: dict[str, set[Identity]] = {}
        self._has_data = self._has_placed = False
        self._leaving: Identity | None = None
        self._strangers: list[Json] = []

    async def reason_to_stay(self) -> Reason | None:
        if not self._is_namespace and not served_versions(self._container):
            # Its instances cannot be listed. One that was never established has none.
            established = is_established(self._container)
            return Reason.HAS_INSTANCES if established and not keeping.allows_deletion(self._container) else None
        try:
            await (self._look_in_namespace() if self._is_namespace else self._look_at(_instances_of(self._container)))
        except RequestFailed:
            if not self._has_data:
                raise
        if self._has_data:
            return Reason.HOLDS_DATA if self._is_namespace else Reason.HAS_INSTANCES
        if self._leaving:
            raise RequestFailed(f"it holds {self._leaving}, which has to be removed first")
        if self._has_placed or await self._has_lasting_stranger():
            return Reason.HOLDS_WORKLOAD if self._is_namespace else Reason.HAS_INSTANCES
        return None

    async def _look_in_namespace(self) -> None:
        catalog = await self._member.kinds.catalog(lambda _: False)
        listable = (each for each in catalog.preferred.values() if each.namespaced and each in catalog.watchable)
        await for_each([each for each in listable if each.kind != kinds.EVENT.kind], self._look_at, at_once=4)
        if catalog.failed_groups:
            raise RequestFailed(f"what it holds cannot be listed, as {min(catalog.failed_groups)} is not available")

    async def _look_at(self, resource: Resource) -> None:
        async for obj in self._objects(resource):
            if "deletionTimestamp" not in obj["metadata"]:
                self._classify(Identity.of(obj), obj)

    async def _objects(self, resource: Resource) -> AsyncIterator[Json]:
        namespace = self._container["metadata"]["name"] if self._is_namespace else ""
        try:
            async for page in self._member.client.pages(resource, namespace, metadata_only=resource != kinds.CLAIM):
                for obj in page["items"]:
                    yield obj
        except NotFound as error:
            # Its CRD may just have been deleted. The next attempt reads discovery again.
            raise RequestFailed(f"{resource} cannot be listed: {error}") from error

    def _classify(self, identity: Identity, obj: Json) -> None:
        may_go = keeping.allows_deletion(obj) or keeping.allows_deletion(self._container)
        undecided = annotations_of(obj).get(names.KEPT_REASON) in keeping.UNDECIDED
        if keeping.reason_to_stay(obj, self._namespace) or (kept_from(obj) and (undecided or not may_go)):
            self._has_data = True
        elif applied := self._applied_work_of(obj):
            if self._is_leaving(identity, applied):
                self._leaving = identity
            else:
                self._has_placed = True
        elif not may_go and (keeping.is_workload(obj) or not self._is_namespace):
            self._strangers.append({"metadata": {"namespace": identity.namespace, "ownerReferences": owners_of(obj)}})

    def _applied_work_of(self, obj: Json) -> AppliedWork | None:
        found = (self._ledger.get(each["name"]) for each in owners_of(obj))
        return next((each for each in found if each and is_owned(obj, each.owner)), None)

    def _is_leaving(self, identity: Identity, applied: AppliedWork) -> bool:
        """Whether the agent is about to delete or keep it. It is not if its Work was deleted without a decision."""
        name = applied.meta.name
        if name not in self._may_own:
            self._may_own[name] = applied.may_own()
        if identity not in self._may_own[name]:
            return False
        if (work := self._member.claims.work(name)) is None:
            return name == self._disposing.meta.name or retiring_from(applied) is not None
        return work.is_deleted or (work.is_live and identity not in work.listed and not work.strategy.reports_diff)

    async def _has_lasting_stranger(self) -> bool:
        """The pods of a Deployment that was deleted a moment ago are still there, and do not count."""
        owners = Owners(self._member.client, self._member.kinds)
        for obj in self._strangers:
            if not await owners.is_garbage(obj):
                return True
        return False


def _instances_of(crd: Json) -> Resource:
    spec = crd["spec"]
    kind, plural = spec["names"]["kind"], spec["names"]["plural"]
    return Resource(spec["group"], served_versions(crd)[0], kind, plural, spec["scope"] == "Namespaced")
