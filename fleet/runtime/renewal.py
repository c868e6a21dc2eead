"""Keeps a connection's credentials fresh."""

import asyncio
import math
from dataclasses import replace

import structlog

from fleet.api.errors import FleetError
from fleet.runtime import clock
from fleet.runtime.credentials import Credentials, Kubeconfig

log = structlog.get_logger()

_TOKEN_FILE_SECONDS = 60.0
_EXPIRY_MARGIN_SECONDS = 10.0
_MIN_PAUSE_SECONDS = 1.0
_PAUSE_AFTER_FAILURE_SECONDS = 10.0


class Renewal:
    failure: FleetError | None
    """Why the last attempt left the old credentials in place."""
    _due_at: float
    _reread_at: float

    def __init__(self, kubeconfig: Kubeconfig, credentials: Credentials) -> None:
        # `kubectl config use-context` must not move a running command to another cluster.
        self._kubeconfig = replace(kubeconfig, context=kubeconfig.context or credentials.context)
        self._lock = asyncio.Lock()
        self._failed_at = -math.inf
        self._accept(credentials)

    @property
    def is_due(self) -> bool:
        # Expiry is by the wall clock, which keeps running while a laptop sleeps.
        return clock.now() >= self._due_at or clock.monotonic() >= self._reread_at

    async def renew(self, stale: Credentials) -> None:
        """Requests that wait for the same attempt share its outcome, so a failing plugin is not run for each."""
        async with self._lock:
            if self.credentials is not stale or clock.monotonic() < self._failed_at + _MIN_PAUSE_SECONDS:
                return
            try:
                if (renewed := await self._kubeconfig.load()).server != stale.server:
                    raise FleetError(f"The kubeconfig now names {renewed.server}; start again to use that server.")
                self._accept(renewed)
            except FleetError as error:  # The file may be in the middle of being replaced.
                log.warning("Keeping the old credentials", error=str(error))
                self.failure, self._failed_at = error, clock.monotonic()
                self._due_at = max(self._due_at, clock.now() + _PAUSE_AFTER_FAILURE_SECONDS)
                self._reread_at = max(self._reread_at, clock.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS)

    def _accept(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self.failure = None
        self._due_at = self._reread_at = math.inf
        if credentials.rotates:
            self._reread_at = clock.monotonic() + _TOKEN_FILE_SECONDS
        if credentials.expires_at is not None:
            # A plugin with a cache repeats its answer until the very end, so it is not asked at every request.
            self._due_at = max(credentials.expires_at - _EXPIRY_MARGIN_SECONDS, clock.now() + _MIN_PAUSE_SECONDS)
