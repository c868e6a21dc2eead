"""Runs a reconcile function over the keys of a queue. Retries and error logs happen here and nowhere else."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar

import structlog

from fleet.api.errors import FleetError
from fleet.runtime import clock, metrics
from fleet.runtime.errors import Conflict, NotFound, WriteFenced
from fleet.runtime.queue import K, WorkQueue
from fleet.runtime.slots import flow

log = structlog.get_logger()

Item = TypeVar("Item")
Reconcile = Callable[[K], Awaitable[float | None]]
"""Brings one key to its desired state. It may return the seconds after which to look again; raising means retry."""


class Controller(Generic[K]):
    def __init__(self, name: str, queue: WorkQueue[K], reconcile: Reconcile[K], workers: int) -> None:
        self._name, self._queue, self._reconcile, self._workers = name, queue, reconcile, workers
        self._results = {each: metrics.RECONCILES.labels(name, each) for each in ("success", "requeue", "error")}
        self._errors = metrics.RECONCILE_ERRORS.labels(name)
        self._time = metrics.RECONCILE_TIME.labels(name)
        self._active = 0
        metrics.ACTIVE_WORKERS.labels(name).set_function(lambda: self._active)

    async def run(self) -> None:
        # One dispatcher, so that a new key wakes one task and not every idle worker.
        free = asyncio.Semaphore(self._workers)
        async with asyncio.TaskGroup() as tasks:
            while True:
                await free.acquire()
                tasks.create_task(self._work(await self._queue.get(), free))

    async def _work(self, key: K, free: asyncio.Semaphore) -> None:
        started = clock.monotonic()
        self._active += 1
        try:
            flow.set(self._queue.group_of(key))
            again = await self._reconcile(key)
        except Exception as error:
            self._failed(key, error)
        else:
            self._results["success"].inc()
            self._queue.forget(key)
            if again is not None:
                self._queue.add_after(key, again)
        finally:
            self._active -= 1
            self._time.observe(clock.monotonic() - started)
            self._queue.done(key)
            free.release()

    def _failed(self, key: K, error: Exception) -> None:
        delay = self._queue.retry(key)
        context = {"controller": self._name, "key": str(key), "retry_in": round(delay, 2)}
        if isinstance(error, Conflict | NotFound | WriteFenced) and delay < 1:
            self._results["requeue"].inc()
            log.debug("Lost a race", error=str(error), **context)
            return
        self._results["error"].inc()
        self._errors.inc()
        if isinstance(error, FleetError):
            log.warning("Reconcile failed", error=str(error), **context)
        else:
            log.exception("Reconcile crashed", **context)


async def for_each(items: Iterable[Item], action: Callable[[Item], Awaitable[object]], *, at_once: int = 8) -> None:
    """Act on all items, a few at a time. One failure stops no other item; the first is raised at the end."""
    todo = list(items)
    remaining = iter(todo)
    errors: list[Exception] = []

    async def drain() -> None:
        for item in remaining:
            try:
                await action(item)
            except Exception as error:
                errors.append(error)

    if len(todo) > 1:
        await asyncio.gather(*(drain() for _ in range(min(at_once, len(todo)))))
    else:
        await drain()
    if errors:
        raise errors[0]
