"""Leader election on a Lease.

It does not fence the API server: a request already on the wire can land after the Lease has passed on. Writers guard
against that with resource versions and names derived from identity.
"""

import asyncio
import math
import socket
import uuid
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

import structlog

from fleet.api.errors import FleetError
from fleet.api.kinds import LEASE
from fleet.api.meta import Json, Key
from fleet.api.store import Whole
from fleet.api.times import format_micro_time
from fleet.runtime import clock, metrics
from fleet.runtime.client import Client
from fleet.runtime.errors import Conflict, Forbidden, NotFound, RequestFailed
from fleet.runtime.informer import Informer

log = structlog.get_logger()

_Result = TypeVar("_Result")


class LeaseLost(FleetError):
    pass


class Election:
    """Give it a client of its own, so that a busy controller cannot starve the renewals."""

    def __init__(
        self, client: Client, key: Key, *, duration: float = 15, renew_deadline: float = 10, retry: float = 2
    ) -> None:
        if not duration > renew_deadline > 1.2 * retry > 0:
            raise FleetError("The lease duration must exceed the renew deadline, and that 1.2 times the retry period.")
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._client, self._key = client, key
        self._duration, self._renew_deadline, self._retry = duration, renew_deadline, retry
        self._lease: Json | None = None
        self._valid_until = 0.0
        metrics.LEADER.labels(key.name).set_function(self.is_leading)

    def is_leading(self) -> bool:
        """Judged by the clock, so it is False at once in a process that wakes from a long pause."""
        return clock.monotonic() < self._valid_until

    async def acquire(self) -> None:
        """Wait until the Lease is ours. A watch on it makes a release known at once."""
        changed = asyncio.Event()
        name = f"metadata.name={self._key.name}"
        leases = Informer(self._client, LEASE, Whole.of, namespace=self._key.namespace, field_selector=name)
        leases.on_change(lambda _old, _new: changed.set())
        watching = asyncio.create_task(leases.run())
        try:
            await self._contend(changed)
        finally:
            watching.cancel()
        log.info("Leading", lease=str(self._key), identity=self.identity)

    async def _contend(self, changed: asyncio.Event) -> None:
        record: Json | None = None
        expires = 0.0
        while True:
            changed.clear()
            try:
                self._lease = await self._promptly(self._client.find(LEASE, self._key))
                # Expiry runs on our clock from when the record last changed, since clocks differ. A Lease that was
                # deleted under its holder counts as unchanged: the holder may not have noticed yet.
                if self._lease is not None and (spec := self._lease.get("spec") or {}) != record:
                    record = spec
                    held = spec.get("holderIdentity") not in (None, "", self.identity)
                    expires = clock.monotonic() + (spec.get("leaseDurationSeconds", self._duration) if held else 0)
                if clock.monotonic() >= expires:
                    await self._promptly(self._claim())
                    return
            except (Forbidden, NotFound) as error:
                if self._lease is None and record is None:
                    fix = f"create the namespace {self._key.namespace} and allow leases in it"
                    raise FleetError(f"Cannot take the Lease {self._key} ({error}); {fix}.") from error
            except (RequestFailed, TimeoutError) as error:
                log.debug("Cannot take the Lease yet", error=str(error) or "timed out")
            left = expires - clock.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(self._retry, left) if left > 0 else self._retry)

    async def hold(self) -> None:
        """Renew for ever, or raise LeaseLost."""
        while True:
            await asyncio.sleep(max(0.0, min(self._retry, self._valid_until - clock.monotonic())))
            if not self.is_leading():
                raise LeaseLost(f"Lost the Lease {self._key}, so another replica may be leading; start this one again.")
            try:
                await self._promptly(self._renew())
            except (RequestFailed, TimeoutError) as error:
                log.warning("Cannot renew the Lease", error=str(error) or "timed out")

    async def release(self) -> None:
        """Call only after all writing has stopped."""
        if not self.is_leading():
            return
        self._valid_until = 0.0
        with suppress(RequestFailed, TimeoutError):
            async with asyncio.timeout(2):
                while self._is_ours(lease := await self._client.get(LEASE, self._key)):
                    lease["spec"] |= {"holderIdentity": "", "leaseDurationSeconds": 1}
                    with suppress(Conflict):  # Our last renewal was still on its way.
                        await self._client.replace(LEASE, lease)
                        return

    def _is_ours(self, lease: Json) -> bool:
        return bool((lease.get("spec") or {}).get("holderIdentity") == self.identity)

    async def _promptly(self, request: Awaitable[_Result]) -> _Result:
        async with asyncio.timeout(self._renew_deadline / 2):
            return await request

    async def _renew(self) -> None:
        try:
            await self._claim()
        except (Conflict, NotFound):
            self._lease = await self._client.find(LEASE, self._key)
            if self._lease is None or self._is_ours(self._lease):
                await self._claim()
            else:
                self._valid_until = 0.0

    async def _claim(self) -> None:
        sent, now = clock.monotonic(), format_micro_time(clock.now())
        spec = dict((self._lease or {}).get("spec") or {})
        if spec.get("holderIdentity") != self.identity:
            spec |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec |= {"holderIdentity": self.identity, "renewTime": now, "leaseDurationSeconds": math.ceil(self._duration)}
        if self._lease is None:
            self._lease = await self._client.create(LEASE, LEASE.new(self._key, spec=spec))
        else:
            self._lease = await self._client.replace(LEASE, self._lease | {"spec": spec})
        self._valid_until = sent + self._renew_deadline
