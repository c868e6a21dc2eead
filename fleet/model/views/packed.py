"""JSON that is kept for a long time and read seldom."""

from typing import Any

import orjson
from isal import isal_zlib


class Packed:
    """A status of a hundred clusters takes half a megabyte as dicts, and a few kilobytes like this."""

    __slots__ = ("_data",)

    def __init__(self, value: Any) -> None:
        self._data = isal_zlib.compress(orjson.dumps(value), 1)

    def unpack(self) -> Any:
        return orjson.loads(isal_zlib.decompress(self._data))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and self._data == other._data

    def __hash__(self) -> int:
        return hash(self._data)
