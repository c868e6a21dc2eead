"""A cache of one kind that follows the API server, and the writes that go through it."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing, suppress

import structlog
from prometheus_client import Gauge

from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, Meta, Resource
from fleet.api.store import Store, T
from fleet.runtime import clock, metrics
from fleet.runtime.client import Client
from fleet.runtime.errors import Conflict, Gone, NotFound, ServerError, Throttled, Unreachable
from fleet.runtime.floods import FloodGate
from fleet.runtime.transport import Params

log = structlog.get_logger()

_MAX_PAUSE = 2.0


class Informer(Store[T]):
    """Lists, then watches, keeping `view(obj)` of each object. It never gives up, and an error never empties it.

    Once one of its write methods returns or raises, the cache shows the outcome. Updates and deletes are guarded by
    the UID and resource version of the view that they are given, and raise Conflict if that is out of date.

    With `limit_floods`, an object whose status changes many times a second is shown at a bounded rate.
    Objects whose keys `keep` rejects are never seen.
    """

    def __init__(
        self,
        client: Client,
        resource: Resource,
        view: Callable[[Json], T],
        *,
        namespace: str = "",
        label_selector: str = "",
        field_selector: str = "",
        metadata_only: bool = False,
        limit_floods: bool = False,
        keep: Callable[[Key], bool] = lambda _: True,
    ) -> None:
        super().__init__()
        self.client = client
        self.resource = resource
        self.synced = asyncio.Event()
        """Set after the first list. Until then the cache is unknown, not empty."""
        self.error: Exception | None = None
        """Why the cache is not following the server just now."""
        self.connected_since: float | None = None
        """When the current spell of unbroken contact began."""
        self._view = view
        self._namespace = namespace
        self._params = {k: v for k, v in (("labelSelector", label_selector), ("fieldSelector", field_selector)) if v}
        self._metadata_only = metadata_only
        self._version = ""
        self._position = 0
        self._interrupt: asyncio.Timeout | None = None
        self._catching_up: list[asyncio.Event] = []
        self._gate = FloodGate(str(resource), self._show)
        self._limit_floods, self._keep = limit_floods, keep

    @property
    def position(self) -> int:
        """The resource version up to which the server's changes have arrived."""
        return self._position

    @property
    def is_catching_up(self) -> bool:
        """True from a call of `catch_up` until it has succeeded, even if the caller has stopped waiting."""
        return bool(self._catching_up)

    async def run(self) -> None:
        with metrics.watch_contact(str(self.resource)) as contact:
            await self._follow(contact)

    async def _follow(self, contact: Gauge) -> None:
        pause = 0.05
        while True:
            started = clock.monotonic()
            try:
                if not self._version or (isinstance(self.error, Unreachable) and await self._was_rewound()):
                    await self._list()
                await self._watch(contact)
            except Gone:
                self._version = ""
            except Exception as error:
                self._note(error)
                if isinstance(error, Throttled):
                    await asyncio.sleep(error.retry_after)
            if clock.monotonic() - started > 0.9 and self.error is None:
                pause = 0.05
            else:
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _MAX_PAUSE)

    async def catch_up(self) -> None:
        """Return once the cache holds what the server had at the call, even if the watch had silently stalled."""
        done = asyncio.Event()
        self._catching_up.append(done)
        if self._interrupt is not None and not self._interrupt.expired():
            self._interrupt.reschedule(0)
        await done.wait()

    async def _was_rewound(self) -> bool:
        """A server may come back with an older etcd. A watch would then be silent until it had caught up with us."""
        pages = self.client.pages(self.resource, self._namespace, self._params, metadata_only=True)
        async with aclosing(pages):
            version = (await anext(pages))["metadata"].get("resourceVersion", "")
        return version.isdigit() and int(version) < self._position

    async def _list(self) -> None:
        self._gate.release()
        listed: dict[Key, T] = {}
        version = ""
        pages = self.client.pages(self.resource, self._namespace, self._params, metadata_only=self._metadata_only)
        async for page in pages:
            version = page["metadata"].get("resourceVersion", "")
            for obj in page["items"]:
                if view := self._read(obj) or self.get(Key.of(obj)):
                    listed[view.meta.key] = view
        position = int(version) if version.isdigit() else 0
        # Versions go backwards when etcd is restored from a backup.
        self.replace_all(listed, position, rewound=position < self._position)
        self._version, self._position = version, position
        self.synced.set()

    async def _watch(self, contact: Gauge) -> None:
        # A short watch that the server itself ends has delivered everything up to its start.
        waiting = list(self._catching_up)
        events = self.client.watch(
            self.resource,
            self._version,
            self._namespace,
            self._params,
            metadata_only=self._metadata_only,
            seconds=1 if waiting else None,
        )
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._interrupt, aclosing(events):
                    async for change, obj in events:
                        contact.set_to_current_time()
                        self._take(change, obj)
                    self._gate.release()
                    for done in waiting:
                        self._catching_up.remove(done)
                        done.set()
        finally:
            self._interrupt = None

    def _take(self, change: str, obj: Json) -> None:
        if change == "OPENED":
            self.error, self.connected_since = None, self.connected_since or clock.now()
            return
        self._version = obj["metadata"]["resourceVersion"]
        self._position = int(self._version) if self._version.isdigit() else 0
        if change == "BOOKMARK":
            return
        key = Key.of(obj)
        cached = self.get(key)
        self._gate.forget(key)
        if change == "DELETED":
            self.remove(key, obj["metadata"].get("uid", ""))
        elif cached and 0 < self._position <= cached.meta.resource_version:
            return  # Most events echo our own writes, and need no second reading.
        elif not (self._limit_floods and cached and _has_same_spec(cached.meta, obj) and self._gate.holds(key, obj)):
            self._show(obj)

    def _show(self, obj: Json) -> None:
        if view := self._read(obj):
            self.put(view)

    def _view_of(self, obj: Json) -> T:
        """A status that cannot be read counts as none. Whoever wrote it must not be able to make the object vanish."""
        try:
            return self._view(obj)
        except Exception as error:
            if not obj.get("status"):
                raise
            view = self._view({name: part for name, part in obj.items() if name != "status"})
            log.warning("Ignoring a status", kind=self.resource.kind, object=str(Key.of(obj)), error=repr(error))
            return view

    def _read(self, obj: Json) -> T | None:
        try:
            return self._view_of(obj) if self._keep(Key.of(obj)) else None
        except Exception as error:
            log.error("Cannot read an object", kind=self.resource.kind, object=str(Key.of(obj)), error=repr(error))
            return None

    def _note(self, error: Exception) -> None:
        if not isinstance(error, FleetError):
            log.exception("A watch failed", resource=str(self.resource))
        elif str(error) != str(self.error):
            log.warning("Waiting to watch", resource=str(self.resource), error=str(error))
        self.error, self.connected_since = error, None

    async def create(self, obj: Json, params: Params | None = None) -> T:
        return self.store_response(await self._write(Key.of(obj), self.client.create(self.resource, obj, params)))

    async def patch(self, obj: T, patch: Json, params: Params | None = None) -> T:
        """Send a JSON merge patch."""
        guarded = patch | {"metadata": patch.get("metadata", {}) | _guard(obj.meta)}
        key = obj.meta.key
        return self.store_response(
            await self._write(key, self.client.patch(self.resource, key, guarded, params=params))
        )

    async def write_status(self, obj: T, status: Json) -> T:
        """Replace the whole status of a custom resource."""
        body = self.resource.new(obj.meta.key, metadata=_guard(obj.meta), status=status)
        request = self.client.replace(self.resource, body, subresource="status")
        return self.store_response(await self._write(obj.meta.key, request))

    async def add_finalizers(self, obj: T, *finalizers: str) -> T:
        missing = [each for each in finalizers if each not in obj.meta.finalizers]
        return await self._set_finalizers(obj, (*obj.meta.finalizers, *missing)) if missing else obj

    async def remove_finalizers(self, obj: T, *finalizers: str) -> T:
        """An object that is already gone is no error."""
        kept = [each for each in obj.meta.finalizers if each not in finalizers]
        with suppress(NotFound):
            if len(kept) < len(obj.meta.finalizers):
                return await self._set_finalizers(obj, kept)
        return obj

    async def _set_finalizers(self, obj: T, finalizers: Iterable[str]) -> T:
        return await self.patch(obj, {"metadata": {"finalizers": list(finalizers) or None}})

    async def delete(self, obj: T, *, propagation: str = "Background", any_version: bool = False) -> None:
        """An object that is already gone is no error. With `any_version`, only the UID must still match."""
        meta = obj.meta
        version = 0 if any_version else meta.resource_version
        request = self.client.delete(
            self.resource, meta.key, uid=meta.uid, resource_version=version, propagation=propagation
        )
        with suppress(NotFound):
            answer = await self._write(meta.key, request)
            if answer.get("metadata", {}).get("deletionTimestamp"):
                self.store_response(answer)
            else:
                self.mark_deleted(meta)

    async def refresh(self, key: Key) -> T | None:
        """Read one object from the server into the cache."""
        before = self.get(key)
        if (obj := await self.client.find(self.resource, key)) is not None:
            return self.store_response(obj)
        if before is not None:
            self.mark_deleted(before.meta)
        return None

    def store_response(self, obj: Json) -> T:
        """Put the response to a request into the cache, unless the watch has already gone past it."""
        view = self._view_of(obj)
        meta = view.meta
        self._gate.release(meta.key)
        # Namespaces and pods linger for reasons other than metadata finalizers.
        if meta.terminating and not meta.finalizers and self.resource.kind not in ("Namespace", "Pod"):
            self.mark_deleted(meta)
        elif meta.resource_version > self._position:
            self.put(view)
        return view

    async def _write(self, key: Key, request: Awaitable[Json]) -> Json:
        try:
            return await request
        except (Conflict, NotFound):
            await self.refresh(key)
            raise
        except (Unreachable, ServerError):
            # The write may have landed. Nothing may be decided on the old view until we know.
            await self._refresh_until_answered(key)
            raise

    async def _refresh_until_answered(self, key: Key) -> None:
        while True:
            try:
                await self.refresh(key)
                return
            except (Unreachable, ServerError, Throttled):
                await asyncio.sleep(_MAX_PAUSE * random.uniform(0.25, 0.5))


def _has_same_spec(meta: Meta, obj: Json) -> bool:
    # The start of a deletion counts as a new generation.
    return (meta.uid, meta.generation) == (obj["metadata"].get("uid"), obj["metadata"].get("generation"))


def _guard(meta: Meta) -> Json:
    return {"resourceVersion": str(meta.resource_version), "uid": meta.uid}
