"""Fills a FleetState from a hub, and keeps it current."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial

from fleet.api.kinds import DESCHEDULING_POLICY, MAINTENANCE_WINDOW, TENANT
from fleet.api.meta import Key, Resource
from fleet.api.store import View
from fleet.insight.sources import Source
from fleet.model.objects import is_heeded
from fleet.model.state import FleetState
from fleet.model.stores import Stores
from fleet.runtime.client import Client
from fleet.runtime.errors import Forbidden, NotFound, RequestFailed
from fleet.runtime.informer import Informer

Needs = Callable[[FleetState], Iterable[Source]]
"""What a question needs. It is asked again as the state fills, so what it finds can call for more."""

_GATHER_SECONDS = 0.1
_ADD_DETAIL = (TENANT, DESCHEDULING_POLICY, MAINTENANCE_WINDOW)
"""Without these, what is said of a placement is still true."""


async def load(client: Client, needs: Needs) -> FleetState:
    async with follow(client, needs) as live:
        return live.fleet


@asynccontextmanager
async def follow(client: Client, needs: Needs) -> AsyncIterator["Live"]:
    """Raises what the first lists raise. Later faults are retried for ever, and show in `Live.trouble`."""
    live = Live(client, needs)
    try:
        await live.fill()
        yield live
    finally:
        await live.close()


def _is_closed(source: Source, feed: Informer[View]) -> bool:
    return source.is_optional and isinstance(feed.error, Forbidden | NotFound)


class Live:
    def __init__(self, client: Client, needs: Needs) -> None:
        self._stores = Stores()
        self.fleet = FleetState(self._stores, client.server_time)
        self.current_at = 0.0
        """When the state was last known to be current."""
        self._client, self._needs = client, needs
        self._feeds: dict[Source, tuple[Informer[View], asyncio.Task[None]]] = {}
        self._closed: set[Source] = set()
        self._changed = asyncio.Event()

    @property
    def now(self) -> float:
        return self._client.server_time()

    @property
    def trouble(self) -> Exception | None:
        """Why the state may be out of date or incomplete."""
        return next((feed.error for feed, _ in self._feeds.values() if feed.error), None)

    @property
    def unreadable(self) -> set[Resource]:
        """The optional kinds that have been given up on."""
        return {each.resource for each in self._closed}

    def keys(self, source: Source) -> set[Key]:
        """The objects that one of the needed sources matches."""
        return {each.meta.key for each in self._feeds[source][0].values()}

    async def changed(self, patience: float) -> bool:
        """Wait for a change, or for `patience` seconds. Changes that come close together count as one."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), patience)
            await asyncio.sleep(_GATHER_SECONDS)
        happened = self._changed.is_set()
        await self.fill(strict=False)
        return happened

    async def fill(self, *, strict: bool = True) -> None:
        while True:
            needed = dict.fromkeys(x for x in self._needs(self.fleet) if x not in self._closed)
            for source in [each for each in needed if each not in self._feeds]:
                self._start(source)
            waited = await self._first_lists(strict)
            if not (self._give_up_on_forbidden() or waited):
                break
        for source in self._feeds.keys() - needed.keys():
            self._stop(source)
        self._changed.clear()
        if self.trouble is None:
            self.current_at = self.now

    async def close(self) -> None:
        tasks = [task for _, task in self._feeds.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _first_lists(self, strict: bool) -> bool:
        """Returns whether there were any to wait for."""
        waited = False
        for source, (feed, _) in self._feeds.items():
            while not feed.synced.is_set() and feed.error is None:
                waited = True
                with suppress(TimeoutError):  # An informer announces success alone.
                    await asyncio.wait_for(feed.synced.wait(), 0.05)
            if strict and not feed.synced.is_set() and feed.error and not _is_closed(source, feed):
                raise feed.error
        return waited

    def _give_up_on_forbidden(self) -> bool:
        closed = {source for source, (feed, _) in self._feeds.items() if _is_closed(source, feed)}
        for source in closed:
            self._stop(source)
            self.fleet.is_partial |= source.resource not in _ADD_DETAIL
        self._closed |= closed
        return bool(closed)

    async def reopen_what_is_allowed(self) -> None:
        """Follow again the kinds that add detail, if they can be listed now."""
        for source in [each for each in self._closed if each.resource in _ADD_DETAIL]:
            with suppress(RequestFailed):
                await self._client.try_listing(source.resource)
                self._closed.discard(source)
                self._changed.set()

    def _start(self, source: Source) -> None:
        feed = Informer(
            self._client,
            source.resource,
            self._stores.view(source.resource),
            namespace=source.namespace,
            label_selector=source.labels,
            field_selector=source.name and f"metadata.name={source.name}",
            keep=partial(is_heeded, source.resource),
        )
        feed.on_change(partial(self._pass_on, source))
        self._feeds[source] = feed, asyncio.create_task(feed.run())

    def _stop(self, source: Source) -> None:
        feed, task = self._feeds.pop(source)
        task.cancel()
        for each in feed.values():
            self._pass_on(source, each, None)

    def _pass_on(self, source: Source, old: View | None, new: View | None) -> None:
        cache = self._stores.store(source.resource)
        if old is not None:
            rewound = new is not None and new.meta.resource_version < old.meta.resource_version
            if rewound or (new is None and not self._is_held(old, source)):
                cache.remove(old.meta.key, old.meta.uid)
        if new is not None:
            cache.put(new)
        self._changed.set()

    def _is_held(self, obj: View, source: Source) -> bool:
        """Sources can overlap, and an object that leaves one of them may still be in another."""
        feeds = (feed for feed, _ in self._feeds.values() if feed.resource == source.resource)
        return any((held := feed.get(obj.meta.key)) and held.meta.uid == obj.meta.uid for feed in feeds)
