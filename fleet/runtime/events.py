"""Kubernetes events, sent in the background and on a best-effort basis."""

import asyncio
from contextlib import suppress
from time import time_ns

import structlog

from fleet.api.errors import FleetError
from fleet.api.kinds import EVENT
from fleet.api.meta import Json, Key, Meta, Resource
from fleet.api.times import format_time
from fleet.runtime import clock
from fleet.runtime.client import Client

log = structlog.get_logger()

_BACKLOG = 2000
_QUIET_SECONDS = 600


class Events:
    """Sends one event at a time, so that events never crowd out real work. Add `run` to the manager's tasks."""

    def __init__(self, client: Client, component: str) -> None:
        self._client, self._component = client, component
        self._backlog: asyncio.Queue[Json] = asyncio.Queue(_BACKLOG)
        self._warned: dict[tuple[str, str, str], float] = {}

    def normal(self, resource: Resource, about: Meta, reason: str, message: str) -> None:
        self._record("Normal", resource, about, reason, message)

    def warning(self, resource: Resource, about: Meta, reason: str, message: str) -> None:
        """The same warning about the same object is not repeated for ten minutes."""
        identity, now = (about.uid, reason, message), clock.monotonic()
        if identity in self._warned and now - self._warned[identity] < _QUIET_SECONDS:
            return
        self._warned[identity] = now
        if len(self._warned) > _BACKLOG:
            del self._warned[next(iter(self._warned))]
        self._record("Warning", resource, about, reason, message)

    async def run(self) -> None:
        while True:
            event = await self._backlog.get()
            try:
                await self._client.create(EVENT, event)
            except FleetError as error:
                log.debug("Dropped an event", reason=event["reason"], error=str(error))

    def _record(self, type_: str, resource: Resource, about: Meta, reason: str, message: str) -> None:
        now = format_time(clock.now())
        event = EVENT.new(
            Key(about.namespace or "default", f"{about.name[:200].rstrip('.-')}.{time_ns():x}"),
            involvedObject=about.reference(resource) | {"namespace": about.namespace},
            type=type_,
            reason=reason,
            message=message[:1024],
            source={"component": self._component},
            firstTimestamp=now,
            lastTimestamp=now,
            count=1,
        )
        with suppress(asyncio.QueueFull):
            self._backlog.put_nowait(event)
