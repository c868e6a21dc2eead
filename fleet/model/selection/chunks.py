"""Splits a selection into snapshots. Pure."""

from collections.abc import Sequence

MAX_CHUNK_BYTES = 819_200
# A chunk becomes a Work, and the Work must also hold a status entry for each object.
_MAX_BYTES_WITH_STATUS = 1_350_000
_STATUS_BYTES_PER_OBJECT = 550


def split(sizes: Sequence[int], earlier_starts: Sequence[int] = ()) -> list[range]:
    """The positions in each chunk. There is always one chunk, and an oversized object gets its own.

    An object that changes chunks costs a write on every member. So a chunk starts no later than it did in the previous
    revision, `earlier_starts` (the first chunk's left out), unless that would take more chunks.
    """
    packed = _fill(sizes, ())
    steady = _fill(sizes, earlier_starts) if earlier_starts else packed
    return steady if len(steady) == len(packed) else packed


def _fill(sizes: Sequence[int], latest_starts: Sequence[int]) -> list[range]:
    chunks: list[range] = []
    start, total = 0, 0
    for position, size in enumerate(sizes):
        total += size + 1
        with_status = total + (position - start + 1) * _STATUS_BYTES_PER_OBJECT
        is_due = len(chunks) < len(latest_starts) and position >= latest_starts[len(chunks)]
        if position > start and (is_due or total > MAX_CHUNK_BYTES or with_status > _MAX_BYTES_WITH_STATUS):
            chunks.append(range(start, position))
            start, total = position, size + 1
    return [*chunks, range(start, len(sizes))]
