"""One cluster, as set-up sees it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Self

from fleet.api import kinds
from fleet.api.catalog import Catalog
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.api.times import format_exact_duration
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each
from fleet.runtime.discovery import discover
from fleet.runtime.errors import NotFound

Step = Callable[[str], None]
_POLL_SECONDS = 0.2


class Cluster:
    def __init__(self, client: Client, catalog: Catalog, uid: str, patience: float) -> None:
        self.client, self.catalog = client, catalog
        self.server = client.credentials.server
        self.uid = uid
        """That of kube-system, which tells clusters apart whatever address they are reached by."""
        self.patience = patience

    @classmethod
    async def open(cls, client: Client, patience: float) -> Self:
        """`patience` is the seconds that each wait may take."""
        catalog = await discover(client)
        system = await client.get(kinds.NAMESPACE, Key("", "kube-system"))
        return cls(client, catalog, system["metadata"]["uid"], patience)

    def serves(self, resource: Resource) -> bool:
        return self.catalog.find(resource.group, resource.version, resource.kind) is not None

    async def apply(self, objects: Iterable[Json]) -> None:
        """Nothing is written unless the cluster knows every kind."""
        for resource, obj in [(self._resource_of(obj), obj) for obj in objects]:
            await self.client.apply(resource, obj, force=True)

    async def all(self, resource: Resource, namespace: str = "", labels: str = "") -> list[Json]:
        """Metadata only. A kind that is not installed has no objects."""
        try:
            pages = self.client.pages(resource, namespace, {"labelSelector": labels}, metadata_only=True)
            return [item async for page in pages for item in page["items"]] if self.serves(resource) else []
        except NotFound:
            return []

    async def existing(self, objects: Iterable[Json]) -> list[Json]:
        return [obj for obj in objects if await self.client.find(self._resource_of(obj), Key.of(obj))]

    async def delete(self, objects: Iterable[Json], propagation: str = "Background") -> None:
        async def delete(obj: Json) -> None:
            with suppress(NotFound):
                await self.client.delete(self._resource_of(obj), Key.of(obj), propagation=propagation)

        await for_each(list(objects), delete)

    async def delete_and_wait(self, objects: list[Json], propagation: str = "Background") -> None:
        await self.delete(objects, propagation)
        for obj in objects:

            async def is_gone(obj: Json = obj) -> bool:
                return not await self.existing([obj])

            await self.wait(is_gone, f"{ObjectId.of(obj)} is still being deleted; see what holds it, then try again")

    async def strip_finalizers(self, objects: Iterable[Json]) -> None:
        async def strip(obj: Json) -> None:
            with suppress(NotFound):
                await self.client.patch(self._resource_of(obj), Key.of(obj), {"metadata": {"finalizers": None}})

        await for_each([obj for obj in objects if obj["metadata"].get("finalizers")], strip)

    async def within(self, seconds: float, done: Callable[[], Awaitable[object]]) -> bool:
        deadline = time.monotonic() + seconds
        while not await done():
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(_POLL_SECONDS)
        return True

    async def wait(self, done: Callable[[], Awaitable[object]], otherwise: str) -> None:
        if not await self.within(self.patience, done):
            raise FleetError(f"After {format_exact_duration(self.patience)}, {otherwise}.")

    def _resource_of(self, obj: Json) -> Resource:
        if (resource := self.catalog.find(*ObjectId.of(obj)[:3])) is None:
            raise FleetError(
                f"The cluster at {self.server} has no {obj['kind']}; Fleet needs Kubernetes 1.30 or later."
            )
        return resource


def is_rolled_out(deployment: Json) -> bool:
    """Whether no pod of an earlier template is left."""
    status = deployment.get("status") or {}
    seen: bool = status.get("observedGeneration") == deployment["metadata"]["generation"]
    return seen and status.get("replicas") == status.get("updatedReplicas")
