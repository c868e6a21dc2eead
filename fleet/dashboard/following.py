"""Follows a hub for the dashboard, which must go on with whatever it can read and say what it cannot."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from fleet.api import kinds
from fleet.api.meta import Resource
from fleet.dashboard import parts
from fleet.insight.loading import Live
from fleet.runtime.client import Client
from fleet.runtime.errors import Forbidden, RequestFailed, Unreachable

_PROBE_SECONDS = 2.0
_PROBE_PATIENCE = 5.0
_RIGHTS_SECONDS = 5.0
_FIRST_PROBE_PATIENCE = 30.0


class FollowedHub(Live):
    def __init__(self, client: Client, namespace: str) -> None:
        super().__init__(client, partial(parts.sources, namespace))
        # The scheduler's reasons depend on placements elsewhere, so the hub's own are shown.
        self.fleet.is_partial = bool(namespace)
        self.heard_at = self.now
        """When the API server last answered."""
        self._silence: Exception | None = None

    @property
    def troubles(self) -> dict[Resource, Exception]:
        """The kinds that are not being followed, and why."""
        errors = ((feed.resource, feed.error or self._silence) for feed, _ in self._feeds.values())
        return {resource: error for resource, error in errors if error}

    async def keep_probing(self) -> None:
        """A watch takes a minute to notice a server that has frozen or a network that drops its packets."""
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            try:
                await _probe(self._client, _PROBE_PATIENCE)
            except RequestFailed as error:
                self._silence = error
            else:
                self._silence, self.heard_at = None, self.now

    async def keep_asking_for_rights(self) -> None:
        while True:
            await asyncio.sleep(_RIGHTS_SECONDS)
            await self.reopen_what_is_allowed()


@asynccontextmanager
async def follow_hub(client: Client, namespace: str = "") -> AsyncIterator[FollowedHub]:
    """Raises if the cluster cannot be reached or is no hub. Missing rights are for the page to show."""
    await _probe(client, _FIRST_PROBE_PATIENCE)
    hub = FollowedHub(client, namespace)
    tasks = [asyncio.create_task(hub.keep_probing())]
    if not namespace:  # A team's page shows none of what it is refused.
        tasks.append(asyncio.create_task(hub.keep_asking_for_rights()))
    try:
        yield hub
    finally:
        for task in tasks:
            task.cancel()
        await hub.close()


async def _probe(client: Client, patience: float) -> None:
    try:
        async with asyncio.timeout(patience):
            with suppress(Forbidden):
                await client.try_listing(kinds.MEMBER_CLUSTER)
    except TimeoutError:
        raise Unreachable("The hub's API server does not answer in time; check that it is running.") from None
