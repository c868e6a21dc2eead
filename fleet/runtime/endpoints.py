"""`/metrics`, `/healthz` and `/readyz`."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from fleet.api.errors import FleetError

OFF = "0"


@asynccontextmanager
async def serving(metrics_address: str, probe_address: str, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if is_ready() else web.Response(status=503, text="caches are not synced\n")

    listeners = {
        "--metrics-bind-address": (metrics_address, [web.get("/metrics", metrics)]),
        "--health-probe-bind-address": (probe_address, [web.get("/healthz", healthz), web.get("/readyz", readyz)]),
    }
    async with AsyncExitStack() as stack:
        for flag, (address, routes) in listeners.items():
            if address not in (OFF, ""):
                app = web.Application()
                app.add_routes(routes)
                runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
                await runner.setup()
                stack.push_async_callback(runner.cleanup)
                await _listen(runner, flag, address)
        yield


async def _listen(runner: web.AppRunner, flag: str, address: str) -> None:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 65536):
        raise FleetError(f"{flag} is {address!r}; give HOST:PORT, :PORT, or 0 to turn it off.")
    try:
        await web.TCPSite(runner, host.strip("[]") or None, int(port)).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise FleetError(f"Cannot listen on {address} ({str(cause).lower()}); choose another with {flag}.") from error
