"""Follows the versions of the member's objects, so that one which has not changed needs no read."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from fleet.api.meta import EMPTY, Json, Key, Meta, Resource
from fleet.api.store import Bare
from fleet.member.objects.manifest import Identity
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.errors import Forbidden
from fleet.runtime.informer import Informer

_FIRST_LIST_WAIT = 1.0
_IDLE_SECONDS = 30


def version_of(obj: Json | None) -> int | None:
    """0 for no object. None if its server, being an extension, does not count versions as etcd does."""
    version = "0" if obj is None else obj["metadata"].get("resourceVersion", "")
    return int(version) if version.isdecimal() else None


def stub(obj: Json) -> Bare:
    """The view that keeps an object's name, UID and version."""
    metadata = obj["metadata"]
    return Bare(Meta(Key.of(obj), metadata.get("uid", ""), version_of(obj) or 0, 0, EMPTY, EMPTY, (), 0.0, None))


@dataclass(slots=True)
class _Watch:
    informer: Informer[Bare]
    task: asyncio.Task[None]
    started: float
    used: float


class Watches:
    """One metadata watch per placed kind, which keeps each object's UID and version and nothing else."""

    def __init__(
        self, client: Client, on_change: Callable[[Identity], None], is_placed: Callable[[Resource], bool]
    ) -> None:
        self._client, self._on_change, self._is_placed = client, on_change, is_placed
        self._watches: dict[Resource, _Watch] = {}

    async def run(self) -> None:
        try:
            while True:
                await asyncio.sleep(_IDLE_SECONDS)
                for resource, watch in list(self._watches.items()):
                    if clock.monotonic() - watch.used > _IDLE_SECONDS and not self._is_placed(resource):
                        self._watches.pop(resource).task.cancel()
        finally:
            for watch in self._watches.values():
                watch.task.cancel()

    def start(self, resource: Resource) -> None:
        def changed(old: Bare | None, new: Bare | None) -> None:
            if either := new or old:
                self._on_change(Identity(resource.group, resource.kind, *either.meta.key))

        now = clock.monotonic()
        if resource not in self._watches:
            informer = Informer(self._client, resource, stub, metadata_only=True)
            informer.on_change(changed)
            self._watches[resource] = _Watch(informer, asyncio.create_task(informer.run()), now, now)
        self._watches[resource].used = now

    async def listed(self, resource: Resource) -> None:
        """Give a new watch a moment to list: that is cheaper than reading each object."""
        if (watch := self._watches.get(resource)) and not watch.informer.synced.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(watch.started + _FIRST_LIST_WAIT - clock.monotonic()):
                    await watch.informer.synced.wait()

    def version(self, resource: Resource, key: Key) -> int | None:
        """0 if there is no such object, and None if only a read can tell."""
        watch = self._watches.get(resource)
        if watch is None or not watch.informer.synced.is_set() or isinstance(watch.informer.error, Forbidden):
            return None
        stub = watch.informer.get(key)
        return stub.meta.resource_version or None if stub else 0

    def saw(self, resource: Resource, obj: Json) -> None:
        """Take note of a response, which may be ahead of the watch."""
        if watch := self._watches.get(resource):
            watch.informer.store_response(obj)
