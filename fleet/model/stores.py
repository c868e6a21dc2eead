"""Supplies a FleetState from objects in memory."""

from collections.abc import Callable, Iterable
from typing import Any

from fleet.api.meta import Json, Resource, split_api_version
from fleet.api.store import Store, T
from fleet.model.state import FleetState


class Stores:
    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str], tuple[Store[Any], Callable[[Json], Any]]] = {}

    def open(self, resource: Resource, view: Callable[[Json], T]) -> Store[T]:
        store = Store[T]()
        self._kinds[resource.group, resource.kind] = store, view
        return store

    def store(self, resource: Resource) -> Store[Any]:
        return self._kinds[resource.group, resource.kind][0]

    def view(self, resource: Resource) -> Callable[[Json], Any]:
        return self._kinds[resource.group, resource.kind][1]

    def put(self, obj: Json) -> None:
        """An object of a kind that the state does not hold is passed over."""
        if kind := self._kinds.get((split_api_version(obj["apiVersion"])[0], obj["kind"])):
            store, view = kind
            store.put(view(obj))


def state_of(objects: Iterable[Json], now: float) -> FleetState:
    stores = Stores()
    state = FleetState(stores, lambda: now)
    for obj in objects:
        stores.put(obj)
    return state
