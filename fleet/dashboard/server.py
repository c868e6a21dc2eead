"""The dashboard's routes: the page's files, the stream of changes, and the requests that go to the hub."""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from aiohttp import WSCloseCode, web
from pydantic import ValidationError

from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.dashboard.feed import Feed
from fleet.dashboard.guard import add_headers, guard
from fleet.dashboard.requests import Change, Changer, Differ, key_in
from fleet.dashboard.stream import Viewer

Approver = Callable[[Key, str, str], Awaitable[Json]]
"""Grants an approval request, given its key, its stage and its UID."""

_LOOPBACK = "127.0.0.1"
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ANSWER_SECONDS = 15
Answer = TypeVar("Answer")


@asynccontextmanager
async def serve(
    feed: Feed,
    port: int = 0,
    approver: Approver | None = None,
    changer: Changer | None = None,
    differ: Differ | None = None,
) -> AsyncIterator[str]:
    """Yields the page's address, which holds a new token. Without an approver or a changer nothing can be written."""
    token, routes = secrets.token_urlsafe(24), _Routes(feed, approver, changer, differ)
    app = web.Application(middlewares=[guard(token)], client_max_size=4096)
    app.router.add_get(f"/{token}", routes.to_page)
    app.router.add_get(f"/{token}/stream", routes.stream)
    app.router.add_post(f"/{token}/approve", routes.approve)
    app.router.add_post(f"/{token}/change", routes.change)
    app.router.add_get(f"/{token}/diff", routes.diff)
    app.router.add_get(f"/{token}/{{file:.*}}", routes.file)
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(routes.close_streams)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, _LOOPBACK, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise FleetError(f"Cannot listen on port {port} ({cause}); choose another --port.") from None
        yield f"http://{_LOOPBACK}:{runner.addresses[0][1]}/{token}/"
    finally:
        await runner.cleanup()


async def _answer_of(request: Awaitable[Answer]) -> Answer:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await request
    except FleetError as error:
        raise web.HTTPConflict(text=str(error)) from None
    except TimeoutError:
        raise web.HTTPGatewayTimeout(text="The hub did not answer, so it may or may not have happened.") from None


class _Routes:
    def __init__(self, feed: Feed, approver: Approver | None, changer: Changer | None, differ: Differ | None) -> None:
        self._feed, self._approver, self._changer, self._differ = feed, approver, changer, differ
        self._viewers: set[Viewer] = set()
        # Read once, so that no request ever names a path on disk.
        self._files = {
            path.relative_to(_PAGE).as_posix(): (path.read_bytes(), _TYPES[path.suffix])
            for path in _PAGE.rglob("*")
            if path.suffix in _TYPES
        }

    async def to_page(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(request.path + "/")

    async def file(self, request: web.Request) -> web.Response:
        if (found := self._files.get(request.match_info["file"] or "index.html")) is None:
            raise web.HTTPNotFound
        return web.Response(body=found[0], content_type=found[1], charset="utf-8")

    async def stream(self, request: web.Request) -> web.StreamResponse:
        self._viewers.add(viewer := Viewer(self._feed))
        try:
            await viewer.serve(request)
        finally:
            self._viewers.discard(viewer)
        return viewer.socket

    async def close_streams(self, _: web.Application) -> None:
        await asyncio.gather(*(each.socket.close(code=WSCloseCode.GOING_AWAY) for each in self._viewers))

    async def approve(self, request: web.Request) -> web.Response:
        """The body is the request's UID, since a later run can use the same names."""
        if self._approver is None:
            raise web.HTTPForbidden(text="This dashboard is read-only; start it with --allow-approve.")
        uid = (await request.read()).decode(errors="replace")
        key, stage = self._pending(uid)
        await _answer_of(self._approver(key, stage, uid))
        return web.Response(text=f"Approved {key}.")

    async def change(self, request: web.Request) -> web.Response:
        if self._changer is None:
            raise web.HTTPForbidden(text="This dashboard changes no placement; start it with --allow-changes.")
        try:
            change = Change.model_validate_json(await request.read())
        except ValidationError:
            raise web.HTTPBadRequest(text="That is no request of this page.") from None
        self._require_shown(change.key)
        return web.Response(text=await _answer_of(self._changer(change)))

    async def diff(self, request: web.Request) -> web.Response:
        key, revision = key_in(request.query.get("placement", "")), request.query.get("revision", "")
        if self._differ is None or not revision.isdecimal() or len(revision) > 9:
            raise web.HTTPBadRequest(text="That is no request of this page.")
        self._require_shown(key)
        return web.json_response(await _answer_of(self._differ(key, int(revision))))

    def _require_shown(self, key: Key) -> None:
        state = self._feed.state
        if "grid" not in state or "grid" in state["gaps"]:
            raise web.HTTPConflict(text="The placements on this page are out of date; try again once the hub answers.")
        if str(key) not in state["placements"]:
            raise web.HTTPConflict(text="The hub has no such placement any longer.")

    def _pending(self, uid: str) -> tuple[Key, str]:
        state = self._feed.state
        if "runs" not in state or "runs" in state["gaps"]:
            raise web.HTTPConflict(text="The runs on this page are out of date; try again once the hub answers.")
        for run in state["runs"].values():
            for each in run["approvals"]:
                if each["uid"] == uid:
                    return Key(run["namespace"], each["request"]), each["stage"]
        raise web.HTTPConflict(text="No run is waiting for that approval any longer.")
