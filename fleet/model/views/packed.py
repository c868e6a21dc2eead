"""JSON that is kept for a long time and read seldom."""

import zlib
from typing import Any

import orjson


class Packed:
    """A status of a hundred clusters takes half a megabyte as dicts, and a few kilobytes like this."""

    __slots__ = ("_data",)

    def __init__(self, value: Any) -> None:
        self._data = zlib.compress(orjson.dumps(value), 1)

    def unpack(self) -> Any:
        return orjson.loads(zlib.decompress(self._data))
