"""A loopback proxy in front of one API server of the sandbox. It passes everything on until it is told otherwise."""

import asyncio
import ssl
import threading
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from fleet.sandbox.ports import free_port

_REQUEST_HEADERS = ("Authorization", "Accept", "Content-Type", "User-Agent")
_RESPONSE_HEADERS = ("Content-Type", "Retry-After")
_ROUTINE = ("leases", "events", "memberclusters", "internalmemberclusters")


class Dropped(Exception):
    """Raised by a fault to cut the connection."""


class Call:
    """One request, as rules and faults see it."""

    def __init__(self, request, body, send):
        self.method, self.path, self.query = request.method, request.path, request.query
        self.token = request.headers.get("Authorization", "")
        self.resource = _resource_in(self.path)
        self.text = body[:1000].decode(errors="replace")
        """The start of the body."""
        self.is_watch, self.is_write = "watch" in self.query, self.method != "GET" and "dryRun" not in self.query
        self.forward = send
        """Await it for the server's own answer."""

    @property
    def is_work(self):
        """A write other than those that never stop: Leases, heartbeats and events."""
        return self.is_write and self.resource not in _ROUTINE

    def __repr__(self):
        return f"{'WATCH' if self.is_watch else self.method} {self.path}"


@dataclass(eq=False)
class Rule:
    fault: object
    when: object
    times: float
    hits: list = field(default_factory=list)


@dataclass(eq=False)
class _Watch:
    call: Call
    transport: object
    stalled: bool = False


class Proxy:
    """A context manager. Its methods are called from the test's thread."""

    def __init__(self, sandbox, cluster="hub"):
        self._port, self._upstream, self._folder = free_port(), sandbox.server(cluster), sandbox.folder
        self.url = f"https://127.0.0.1:{self._port}"
        self.calls = []
        self._rules, self._watches = [], set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def inject(self, fault, when=lambda call: True, times=float("inf")):
        """Let `fault` answer the next matching calls. The oldest rule that matches wins."""
        self._rules.append(rule := Rule(fault, when, times))
        return rule

    def remove(self, rule):
        rule.times = 0

    def drop_watches(self, when=lambda call: True):
        """Cut the open watches that match. Returns how many there were."""
        return self._on_watches(lambda watch: when(watch.call), lambda watch: watch.transport.abort())

    def stall_watches(self, when=lambda call: True):
        """The open watches that match stay open and deliver nothing more, not even their end."""
        return self._on_watches(lambda watch: when(watch.call), lambda watch: setattr(watch, "stalled", True))

    def cut_off(self):
        """Returns the rule to remove."""

        async def drop(_):
            raise Dropped

        self._rules.insert(0, rule := Rule(drop, lambda call: True, float("inf")))
        self.drop_watches()
        return rule

    def heal(self):
        self._rules = []
        self._on_watches(lambda watch: watch.stalled, lambda watch: watch.transport.abort())

    def _on_watches(self, matches, action):
        async def act():
            return len([action(watch) for watch in list(self._watches) if matches(watch)])

        return self._run(act())

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        connector = aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(cafile=self._folder.ca))
        self._session = aiohttp.ClientSession(
            connector=connector, timeout=aiohttp.ClientTimeout(), headers={"Accept-Encoding": "identity"}
        )
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self._folder.credentials / "server.crt", self._folder.credentials / "server.key")
        server = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=tls, backlog=1024).start()

    async def _stop(self):
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, request):
        try:
            body = await request.content.read()
            call = Call(request, body, lambda: self._forward(call, request, body))
            self.calls.append(call)
            for rule in list(self._rules):
                if len(rule.hits) < rule.times and rule.when(call):
                    rule.hits.append(call)
                    return await rule.fault(call)
            return await call.forward()
        except (Dropped, aiohttp.ClientError, OSError):
            if request.transport:
                request.transport.abort()
            return web.Response()

    async def _forward(self, call, request, body):
        url = URL(self._upstream + request.raw_path, encoded=True)
        headers = {name: request.headers[name] for name in _REQUEST_HEADERS if name in request.headers}
        async with self._session.request(call.method, url, data=body or None, headers=headers) as answer:
            headers = {name: answer.headers[name] for name in _RESPONSE_HEADERS if name in answer.headers}
            if call.is_watch and answer.ok:
                return await self._stream(_Watch(call, request.transport), request, answer, headers)
            return web.Response(status=answer.status, headers=headers, body=await answer.read())

    async def _stream(self, watch, request, answer, headers):
        response = web.StreamResponse(headers=headers)
        self._watches.add(watch)
        try:
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                if not watch.stalled:
                    await response.write(chunk)
            if watch.stalled:
                await asyncio.Future()
            return response
        finally:
            self._watches.remove(watch)


def _resource_in(path):
    """The plural in a path, or nothing for discovery."""
    parts = path.strip("/").split("/")
    parts = parts[2:] if parts[0] == "api" else parts[3:]
    if len(parts) > 2 and parts[0] == "namespaces":
        parts = parts[2:]
    return parts[0] if parts else ""
