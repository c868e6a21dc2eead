"""One viewer's WebSocket. It is sent patches of the state, and names the placement that it wants in full."""

import asyncio
from contextlib import suppress

import orjson
from aiohttp import WSCloseCode, WSMsgType, web

from fleet.api.meta import Json, Key
from fleet.dashboard.feed import Feed
from fleet.dashboard.patches import merge_patch
from fleet.dashboard.requests import key_in


class Viewer:
    def __init__(self, feed: Feed) -> None:
        self.socket = web.WebSocketResponse(compress=False, heartbeat=30, max_msg_size=1024, timeout=1)
        self._feed, self._wake = feed, asyncio.Event()
        self._placement: Key | None = None

    async def serve(self, request: web.Request) -> None:
        await self.socket.prepare(request)
        self._feed.listeners.add(self._wake)
        try:
            async with asyncio.TaskGroup() as tasks:
                sending = tasks.create_task(self._send())
                await self._listen()
                sending.cancel()
        finally:
            self._feed.listeners.discard(self._wake)

    async def _listen(self) -> None:
        async for message in self.socket:
            if message.type != WSMsgType.TEXT:
                await self.socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
                return
            self._placement = key if (key := key_in(message.data)).name else None
            self._wake.set()

    async def _send(self) -> None:
        """Each patch is against what this viewer was last sent, so a slow one skips states and queues none."""
        sent: Json = {}
        with suppress(ConnectionError):
            while True:
                self._wake.clear()
                detail = self._placement and self._feed.detail(self._placement, sent.get("detail"))
                state = self._feed.state | {"detail": detail}
                await self.socket.send_frame(orjson.dumps(merge_patch(sent, state)), WSMsgType.TEXT)
                sent = state
                await self._wake.wait()
