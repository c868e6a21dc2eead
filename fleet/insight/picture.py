"""The hub's caches, outside the hub."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self, cast

from fleet.api.errors import FleetError
from fleet.api.kinds import PLACEMENT_GROUP, WORK, family_of
from fleet.api.meta import Json, Key, Resource, split_api_version
from fleet.hub.families import is_not_a_members
from fleet.hub.overrides.releases import Releases
from fleet.hub.settings import Settings
from fleet.hub.state import Hub
from fleet.hub.views.placement import Placement
from fleet.runtime.client import Client
from fleet.runtime.informer import Informer, Whole
from fleet.runtime.manager import Manager
from fleet.runtime.store import T

_NO_CLIENT = cast(Client, None)


class Source(NamedTuple):
    """Some of the objects of one kind."""

    resource: Resource
    namespace: str = ""
    labels: str = ""
    name: str = ""


def is_heeded(resource: Resource, key: Key) -> bool:
    """A member can write any placement kind in its own namespace, where the hub reads only Works."""
    return resource.group != PLACEMENT_GROUP or resource == WORK or is_not_a_members(key)


class _Shelf(Manager):
    """Keeps the caches that the hub registers, and runs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.caches: dict[tuple[str, str], Informer[Any]] = {}

    def add_informer(self, informer: Informer[T]) -> Informer[T]:
        self.caches[informer.resource.group, informer.resource.kind] = informer
        return informer


class Picture(Hub):
    """Holds what it has been given, indexed as in the hub, with the scheduler's view in `mirror.view`.

    It has no connection, so it can neither read nor write. `fleet.insight.loading` fills one from a hub.
    """

    def __init__(self) -> None:
        self._shelf = _Shelf()
        super().__init__(_NO_CLIENT, self._shelf, Settings())
        self.releases = Releases(self)

    @classmethod
    def of(cls, objects: Iterable[Json]) -> Self:
        """Kinds that the hub keeps no cache of are passed over."""
        picture = cls()
        for obj in objects:
            group, _ = split_api_version(obj["apiVersion"])
            if cache := picture._shelf.caches.get((group, obj["kind"])):
                cache.put(cache.absorb(obj))
        return picture

    def cache(self, resource: Resource) -> Informer[Any]:
        """A kind that the hub has no view of is kept `Whole`."""
        known = self._shelf.caches.get((resource.group, resource.kind))
        return known or self._shelf.add_informer(Informer(_NO_CLIENT, resource, Whole.of))

    def placement(self, key: Key) -> Placement:
        if (placement := self.placements.get(key)) is None:
            hint = "" if key.namespace else ", and give -n for a ResourcePlacement"
            kind = family_of(key.namespace).placement.kind
            raise FleetError(f"There is no {kind} {key}; see `fleetctl get placements -A`{hint}.")
        return placement
