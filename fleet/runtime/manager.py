"""Starts a process's informers and controllers in the right order, and stops them cleanly."""

import asyncio
import gc
from collections.abc import Callable, Coroutine
from typing import Any

import structlog

from fleet.api.meta import Resource
from fleet.api.store import T
from fleet.runtime.client import Client
from fleet.runtime.controller import Controller, Reconcile
from fleet.runtime.endpoints import OFF, serving
from fleet.runtime.informer import Informer
from fleet.runtime.leader import Election
from fleet.runtime.queue import K, WorkQueue

log = structlog.get_logger()

_FREE_LEASE_SECONDS = 0.3
"""A Lease that nobody holds is won within this time. Caches that are filled after that have nothing to catch up on."""

Task = Callable[[], Coroutine[Any, Any, None]]


class Manager:
    """Informers run on every replica. Controllers and tasks run on the leader, once all informers have synced."""

    def __init__(self, election: Election | None = None, *, metrics_address: str = OFF, probe_address: str = OFF):
        self._election = election
        self._addresses = metrics_address, probe_address
        self._informers: list[Informer[Any]] = []
        self._cache_tasks: list[Task] = []
        self._leader_tasks: list[Task] = []
        self._catch_ups: list[Task] = []
        self._ready = False

    def fence(self, *clients: Client) -> None:
        """Let these clients write only while this process holds the Lease."""
        if self._election is not None:
            for client in clients:
                client.may_write = self._election.is_leading

    @property
    def resources(self) -> list[Resource]:
        """The kinds that must be served for the caches to sync."""
        return [informer.resource for informer in self._informers]

    def add_informer(self, informer: Informer[T]) -> Informer[T]:
        self._informers.append(informer)
        self.add_catch_up(informer.catch_up)
        return informer

    def add_catch_up(self, catch_up: Task) -> None:
        """For a cache that the manager does not run. It is awaited between winning the Lease and the first write."""
        self._catch_ups.append(catch_up)

    def add_controller(self, name: str, queue: WorkQueue[K], reconcile: Reconcile[K], *, workers: int = 8) -> None:
        self.add_task(Controller(name, queue, reconcile, workers).run)

    def add_task(self, task: Task, *, on_standby: bool = False) -> None:
        """A task that raises ends the process. With `on_standby` it runs on every replica, and must not write."""
        (self._cache_tasks if on_standby else self._leader_tasks).append(task)

    async def run(self) -> None:
        """Run until cancelled."""
        async with serving(*self._addresses, lambda: self._ready):
            try:
                async with asyncio.TaskGroup() as tasks:
                    await self._start(tasks)
                    await asyncio.Future()
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            finally:
                if self._election is not None:
                    await self._election.release()

    async def _start(self, tasks: asyncio.TaskGroup) -> None:
        leading = tasks.create_task(self._become_leader(tasks))
        await asyncio.wait([leading], timeout=_FREE_LEASE_SECONDS)
        listed_as_leader = leading.done()
        await self._fill_caches(tasks)
        await leading
        if not listed_as_leader:
            # A budget must not be spent again because we have yet to hear of the last leader's final writes.
            await asyncio.gather(*(catch_up() for catch_up in self._catch_ups))
        for task in self._leader_tasks:
            tasks.create_task(task())
        log.info("Controllers started")

    async def _become_leader(self, tasks: asyncio.TaskGroup) -> None:
        if self._election is not None:
            await self._election.acquire()
            tasks.create_task(self._election.hold())

    async def _fill_caches(self, tasks: asyncio.TaskGroup) -> None:
        for informer in self._informers:
            tasks.create_task(informer.run())
        for informer in self._informers:
            await informer.synced.wait()
        # What is loaded by now mostly stays, and the cycle collector need not walk it again.
        gc.freeze()
        for task in self._cache_tasks:
            tasks.create_task(task())
        self._ready = True
        log.info("Caches synced")
