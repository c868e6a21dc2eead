"""Keeps the agent small. A Work can be a megabyte, and is read in full at each of its changes."""

import asyncio
import ctypes
import platform
from typing import Any

from fleet.api.meta import Json
from fleet.runtime.client import Client

_TRIM_SECONDS = 2
_M_MMAP_THRESHOLD = -3


class SmallPageClient(Client):
    """Objects differ in size a thousandfold, so one page of a list says little about the size of the next."""

    def __init__(self, *arguments: Any, max_page: int = 100, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._max_page = max_page

    async def request_bytes(
        self, method: str, path: str, body: Json | list[Json] | None = None, **options: Any
    ) -> bytes:
        if "limit" in (params := options.get("params") or {}):
            options["params"] = {**params, "limit": str(min(int(params["limit"]), self._max_page))}
        return await super().request_bytes(method, path, body, **options)


async def return_freed_memory() -> None:
    """Left to itself, glibc keeps for good what one burst of large buffers took."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 512 * 1024)
    while True:
        libc.malloc_trim(0)
        await asyncio.sleep(_TRIM_SECONDS)
