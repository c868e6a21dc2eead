"""Follows owner references on the member, to foresee what the garbage collector will delete."""

from fleet.api.meta import Json, Key, Resource, split_api_version
from fleet.member.objects.ownership import is_applied_work, owners_of
from fleet.member.works.discovery import Kinds
from fleet.runtime.client import Client
from fleet.runtime.errors import RequestFailed

_MAX_DEPTH = 8


class Owners:
    """Reads each owner once, so make a new one for each question."""

    def __init__(self, client: Client, kinds: Kinds) -> None:
        self._client, self._kinds = client, kinds
        self._read: dict[str, Json | None] = {}

    async def is_garbage(self, obj: Json, depth: int = 0) -> bool:
        """Whether it has owners, and all of them are gone or going."""
        references = owners_of(obj)
        if not references or depth == _MAX_DEPTH or any(map(is_applied_work, references)):
            return False
        return all([await self.is_going(obj, each, depth) for each in references])

    async def is_going(self, obj: Json, reference: Json, depth: int = 0) -> bool:
        if (owner := await self.find(obj, reference)) is None:
            return True
        if "deletionTimestamp" in owner["metadata"]:
            return "orphan" not in (owner["metadata"].get("finalizers") or ())
        return await self.is_garbage(owner, depth + 1)

    async def leads_to(self, obj: Json, reference: Json, uid: str, depth: int = 0) -> bool:
        """Whether this owner of `obj` is the object with that UID, or is owned by it at some remove."""
        if reference["uid"] == uid:
            return True
        if depth == _MAX_DEPTH or is_applied_work(reference) or (owner := await self.find(obj, reference)) is None:
            return False
        return any([await self.leads_to(owner, each, uid, depth + 1) for each in owners_of(owner)])

    async def find(self, obj: Json, reference: Json) -> Json | None:
        uid = reference["uid"]
        if uid not in self._read:
            resource, found = await self._resource_of(reference), None
            namespace = obj["metadata"].get("namespace", "") if resource and resource.namespaced else ""
            if resource and resource.namespaced == bool(namespace):
                found = await self._client.find(resource, Key(namespace, reference["name"]))
            self._read[uid] = found if found and found["metadata"].get("uid") == uid else None
        return self._read[uid]

    async def _resource_of(self, reference: Json) -> Resource | None:
        kind = split_api_version(reference["apiVersion"])[0], reference["kind"]
        catalog = await self._kinds.catalog(lambda known: kind in known.preferred)
        if kind not in catalog.preferred and (kind[0] in catalog.failed_groups or await self._kinds.defined([kind])):
            raise RequestFailed(f"the API of the owner {reference['kind']} {reference['name']} is not available")
        return catalog.preferred.get(kind)
