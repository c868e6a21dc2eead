"""Splits a selection into snapshots. Pure."""

from collections.abc import Sequence

MAX_CHUNK_BYTES = 819_200
# A chunk becomes a Work, and the Work must also hold a status entry for each object.
_MAX_BYTES_WITH_STATUS = 1_350_000
_STATUS_BYTES_PER_OBJECT = 550


def split(sizes: Sequence[int]) -> list[range]:
    """The positions in each chunk. There is always one chunk, and an oversized object gets its own."""
    chunks, start, total = [], 0, 0
    for position, size in enumerate(sizes):
        total += size + 1
        with_status = total + (position - start + 1) * _STATUS_BYTES_PER_OBJECT
        if position > start and (total > MAX_CHUNK_BYTES or with_status > _MAX_BYTES_WITH_STATUS):
            chunks.append(range(start, position))
            start, total = position, size + 1
    return [*chunks, range(start, len(sizes))]
