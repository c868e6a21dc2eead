"""The hub's informers. They fill its FleetState, and its writes go through them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic

from fleet.api import kinds
from fleet.api.kinds import FAMILIES, Family
from fleet.api.meta import Json, Key, Resource
from fleet.api.store import T
from fleet.model.objects import BothFamilies, is_heeded
from fleet.runtime.client import Client
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager

_WRITTEN_BY_MEMBERS = (kinds.WORK, kinds.INTERNAL_MEMBER_CLUSTER)


class Informers:
    """One for each kind, however often it is opened."""

    def __init__(self, client: Client, manager: Manager) -> None:
        self._client, self._manager = client, manager
        self._opened: dict[Resource, Informer[Any]] = {}

    def open(self, resource: Resource, view: Callable[[Json], T]) -> Informer[T]:
        if resource not in self._opened:
            keep, limit_floods = partial(is_heeded, resource), resource in _WRITTEN_BY_MEMBERS
            informer = Informer(self._client, resource, view, keep=keep, limit_floods=limit_floods)
            self._opened[resource] = self._manager.add_informer(informer)
        return self._opened[resource]


class TwinInformers(BothFamilies[T], Generic[T]):
    """Offers the writes of an Informer for a cluster-scoped kind and its namespaced twin."""

    def __init__(self, informers: Informers, kind: Callable[[Family], Resource], view: Callable[[Json], T]) -> None:
        super().__init__(informers, kind, view)
        self._informers = [informers.open(kind(family), view) for family in FAMILIES]

    def of(self, key: Key) -> Informer[T]:
        return self._informers[bool(key.namespace)]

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
