"""The connection to one API server: credentials, the bound on requests in flight, retries and errors."""

import asyncio
import copy
import random
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import urlsplit

import aiohttp
import orjson
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt
from yarl import URL

from fleet.api.meta import Json
from fleet.runtime import clock, metrics
from fleet.runtime.credentials import Credentials, Kubeconfig
from fleet.runtime.errors import (
    ServerError,
    Throttled,
    Unauthorized,
    Unreachable,
    WriteFenced,
    error_from_response,
)
from fleet.runtime.renewal import Renewal
from fleet.runtime.slots import Slots

JSON = "application/json"
CONNECTION_ERRORS = (aiohttp.ClientError, TimeoutError, OSError)
_CLOCK_TOLERANCE = 5.0

Params = Mapping[str, str]


class Transport:
    """Throttled requests and failed reads are retried a few times.

    A failed write is not: only the caller knows whether it is safe to send twice.
    """

    def __init__(
        self,
        kubeconfig: Kubeconfig,
        credentials: Credentials,
        *,
        field_manager: str = "fleet",
        max_in_flight: int = 32,
        timeout: float = 60.0,
        watch_timeout: float = 60.0,
    ) -> None:
        self.kubeconfig = kubeconfig
        self.may_write: Callable[[], bool] = lambda: True
        """Asked just before each write is sent."""
        self.watch_timeout = watch_timeout
        self._writer: dict[str, str] = {}
        self._field_manager = field_manager
        self._last_date: tuple[str | None, float] = (None, 0.0)
        self._host = urlsplit(credentials.server).netloc.rpartition("@")[2]
        self._renewal = Renewal(kubeconfig, credentials)
        self._slots = Slots(max_in_flight)
        self._timeout = aiohttp.ClientTimeout(total=timeout, sock_connect=min(timeout, 10.0))
        self._session = aiohttp.ClientSession(
            # Each watch holds a connection, so the pool has no limit. `_slots` bounds everything else.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": field_manager, "Accept-Encoding": "identity"},
        )

    @classmethod
    async def connect(cls, kubeconfig: Kubeconfig, **options: Any) -> Self:
        """Load the credentials. No request is sent."""
        return cls(kubeconfig, await kubeconfig.load(), **options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    @property
    def credentials(self) -> Credentials:
        return self._renewal.credentials

    def writing_as(self, user: str) -> Self:
        """Shares this connection, and impersonates `user` in its writes."""
        other = copy.copy(self)
        other._writer = {"Impersonate-User": user}
        return other

    async def reload_credentials(self) -> None:
        await self._renewal.renew(self.credentials)

    @property
    def saturated(self) -> bool:
        """Whether requests have to wait for each other at present."""
        return self._slots.busy

    def server_time(self) -> float:
        """Now, by the API server's clock if ours is plainly off. Its `Date` header has whole seconds only."""
        date, received = self._last_date
        offset = parsedate_to_datetime(date).timestamp() + 0.5 - received if date else 0.0
        return clock.now() + (offset if abs(offset) > _CLOCK_TOLERANCE else 0.0)

    async def request(self, method: str, path: str, body: Json | list[Json] | None = None, **options: Any) -> Json:
        return self._decode(await self.request_bytes(method, path, body, **options))

    async def request_bytes(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | None = None,
        *,
        params: Params | None = None,
        content_type: str = JSON,
        accept: str = JSON,
    ) -> bytes:
        if method in ("POST", "PUT", "PATCH"):
            params = {"fieldManager": self._field_manager, **(params or {})}
        data = None if body is None else orjson.dumps(body)
        call = (method, path, params, data, {"Content-Type": content_type, "Accept": accept})
        transient = (Throttled, ServerError, Unreachable) if method == "GET" else (Throttled,)
        try:
            return await self._exchange(*call)
        except Unauthorized:
            return await self._exchange(*call)
        except transient as error:
            # The retry machinery costs as much as a request, so it is set up only after a failure.
            await asyncio.sleep(_pause(error, 0))
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(transient), wait=_next_pause, stop=stop_after_attempt(3), reraise=True
        )
        return await retrying(self._exchange, *call)

    async def _exchange(
        self, method: str, path: str, params: Params | None, data: bytes | None, headers: dict[str, str]
    ) -> bytes:
        async with self._slots:
            started = clock.monotonic()
            try:
                async with await self._open(method, path, params, data, headers, self._timeout) as response:
                    return await response.read()
            except CONNECTION_ERRORS as error:
                metrics.REQUESTS.labels("<error>", method, self._host).inc()
                raise self._unreachable(error) from error
            finally:
                metrics.REQUEST_TIME.labels(method, self._host).observe(clock.monotonic() - started)

    async def _open(
        self,
        method: str,
        path: str,
        params: Params | None,
        data: bytes | None,
        headers: dict[str, str],
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        if self._renewal.is_due:
            await self._renewal.renew(self.credentials)
        if method != "GET" and not self.may_write():
            raise WriteFenced("This process does not hold the Lease, so it writes nothing.")
        used = self.credentials
        if used.token:
            headers = headers | {"Authorization": f"Bearer {used.token}"}
        if self._writer and method != "GET":
            headers = headers | self._writer
        response = await self._session.request(
            method,
            URL(used.server + path, encoded=True),
            params=params,
            data=data,
            headers=[*headers.items(), *used.impersonation],
            ssl=used.tls,
            server_hostname=used.tls_server_name,
            proxy=used.proxy,
            timeout=timeout,
            allow_redirects=False,
        )
        metrics.REQUESTS.labels(response.status, method, self._host).inc()
        self._last_date = response.headers.get("Date"), clock.now()
        if response.status < 300:
            return response
        async with response:
            error = error_from_response(response.status, await response.read(), response.headers.get("Retry-After"))
        if isinstance(error, Unauthorized):
            await self._renewal.renew(used)
            if failure := self._renewal.failure:
                raise Unauthorized(401, str(failure))
            raise Unauthorized(401, f"The API server at {self._host} rejects the credentials; renew the kubeconfig.")
        raise error

    def _decode(self, body: bytes) -> Json:
        try:
            decoded = orjson.loads(body)
        except orjson.JSONDecodeError:
            decoded = None
        if not isinstance(decoded, dict):
            raise Unreachable(f"{self._host} does not answer like a Kubernetes API server; check its address.")
        return decoded

    def _unreachable(self, error: Exception) -> Unreachable:
        if isinstance(error, aiohttp.ClientSSLError):
            cause, fix = "TLS failed", "check the certificate authority in the kubeconfig"
        else:
            cause = "timed out" if isinstance(error, TimeoutError) else "connection failed"
            fix = "check that it is running and that the kubeconfig has its address"
        return Unreachable(f"Cannot reach the API server at {self._host} ({cause}); {fix}.")


def _pause(error: BaseException | None, attempt: int) -> float:
    base = error.retry_after if isinstance(error, Throttled) else 0.05 * 2.0**attempt
    return base * random.uniform(1, 1.25)


def _next_pause(state: RetryCallState) -> float:
    return _pause(state.outcome.exception() if state.outcome else None, state.attempt_number)
