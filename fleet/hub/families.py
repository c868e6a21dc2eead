"""One cache over a cluster-scoped kind and its namespaced twin."""

from collections.abc import Callable, Iterable
from typing import Generic

from fleet.api import names
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED, Family
from fleet.api.meta import Json, Key, Resource
from fleet.runtime.client import Client
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.store import Handler, Index, T, V


def is_not_a_members(key: Key) -> bool:
    """A member may write any of these kinds in its own namespace, and a binding there could name another cluster."""
    return names.cluster_of_namespace(key.namespace) is None


class BothFamilies(Generic[T]):
    """Offers what an Informer does. The namespace of a key or an object picks the family."""

    def __init__(
        self, client: Client, manager: Manager, kind: Callable[[Family], Resource], view: Callable[[Json], T]
    ) -> None:
        self._informers = [
            manager.add_informer(Informer(client, kind(family), view, keep=is_not_a_members))
            for family in (CLUSTER_SCOPED, NAMESPACED)
        ]

    def of(self, key: Key) -> Informer[T]:
        return self._informers[bool(key.namespace)]

    def get(self, key: Key) -> T | None:
        return self.of(key).get(key)

    def values(self) -> list[T]:
        return [obj for informer in self._informers for obj in informer.values()]

    def index(self, values_of: Callable[[T], Iterable[V]]) -> Index[V, T]:
        index = Index(values_of)
        for informer in self._informers:
            informer.feed(index)
        return index

    def on_change(self, handler: Handler[T]) -> None:
        for informer in self._informers:
            informer.on_change(handler)

    async def create(self, key: Key, **fields: Json) -> T:
        informer = self.of(key)
        return await informer.create(informer.resource.new(key, **fields))

    async def patch(self, obj: T, patch: Json) -> T:
        return await self.of(obj.meta.key).patch(obj, patch)

    async def write_status(self, obj: T, status: Json) -> T:
        return await self.of(obj.meta.key).write_status(obj, status)

    async def add_finalizers(self, obj: T, *finalizers: str) -> T:
        return await self.of(obj.meta.key).add_finalizers(obj, *finalizers)

    async def remove_finalizers(self, obj: T, *finalizers: str) -> T:
        return await self.of(obj.meta.key).remove_finalizers(obj, *finalizers)

    async def delete(self, obj: T, *, any_version: bool = False) -> None:
        await self.of(obj.meta.key).delete(obj, any_version=any_version)
