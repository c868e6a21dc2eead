"""How many replicas each cluster gets."""

import hashlib
import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fleet.model.views.shares import UNLIMITED

_ONE_BY_ONE = 16
"""Up to this many replicas for each cluster are handed out singly. More start with a search for the divisor."""

Numbers = Sequence[int]


class Seat(NamedTuple):
    cluster: str
    weight: int = 1
    low: int = 0
    high: int = UNLIMITED
    present: int = 0
    capacity: int = 0
    """How many of the workload's pods it can run, with those that it runs now."""
    stuck: int = 0
    """How many of the present ones fit on no node."""

    @property
    def most(self) -> int:
        return self.high if self.weight else self.low

    @property
    def kept(self) -> int:
        return max(self.low, min(self.most, self.present - self.stuck))


def objection(total: int, seats: Sequence[Seat]) -> str:
    """Why no shares exist. Without one, the shares of each mode add up to the total."""
    if (lows := sum(each.low for each in seats)) > total:
        return f"the minimums add up to {lows}, which is more than its {total} replicas"
    if (highs := sum(each.most for each in seats)) >= total:
        return ""
    if not any(each.weight for each in seats):
        return "the weights of its clusters are all zero"
    return f"the maximums add up to {highs}, which is less than its {total} replicas"


def weighted(total: int, seats: Sequence[Seat], workload: str) -> list[int]:
    lows, highs, weights = [x.low for x in seats], [x.most for x in seats], [x.weight for x in seats]
    return _webster(total, lows, highs, weights, _ties(seats, workload))


def by_capacity(total: int, seats: Sequence[Seat], workload: str) -> list[int]:
    weights, ties = [each.weight * each.capacity for each in seats], _ties(seats, workload)
    # A cluster that has no room left may still keep what it has.
    weights = [max(weight, each.weight) for weight, each in zip(weights, seats, strict=True)]
    return _from_present(total, seats, ties, lambda start, highs: _webster(total, start, highs, weights, ties))


def packed(total: int, seats: Sequence[Seat], workload: str) -> list[int]:
    ties = _ties(seats, workload)
    order = sorted(range(len(seats)), key=lambda at: (-seats[at].weight, ties[at]))
    return _from_present(total, seats, ties, lambda start, highs: _in_turn(total, start, highs, order))


def _from_present(
    total: int, seats: Sequence[Seat], ties: Sequence[bytes], fill: Callable[[Numbers, Numbers], list[int]]
) -> list[int]:
    kept = [each.kept for each in seats]
    if sum(kept) >= total:
        return fill([each.low for each in seats], kept)
    shares = fill(kept, [min(each.most, each.capacity) for each in seats])
    # What fits nowhere stays where it is, or else waits where such a pod fits at all, for nodes to be added there.
    for highs in (
        [min(each.most, each.present) for each in seats],
        [each.most if each.capacity else 0 for each in seats],
        [each.most for each in seats],
    ):
        shares = _webster(total, shares, highs, [each.weight for each in seats], ties)
    return shares


def _in_turn(total: int, start: Numbers, highs: Numbers, order: Numbers) -> list[int]:
    shares, left = list(start), total - sum(start)
    for at in order:
        given = max(0, min(left, highs[at] - shares[at]))
        shares[at], left = shares[at] + given, left - given
    return shares


def _webster(total: int, start: Numbers, highs: Numbers, weights: Numbers, ties: Sequence[bytes]) -> list[int]:
    """Each further replica goes to the highest weight / (2n + 1), for as long as a cluster is below its high."""
    is_many = total - sum(start) > _ONE_BY_ONE * len(start)
    shares = _head_start(total, start, highs, weights) if is_many else list(start)
    open_ = (at for at, share in enumerate(shares) if weights[at] and share < highs[at])
    heapq.heapify(queue := [(-weights[at] / (2 * shares[at] + 1), ties[at], at) for at in open_])
    for _ in range(total - sum(shares)):
        if not queue:
            break
        _, tie, at = queue[0]
        share = shares[at] = shares[at] + 1
        if share < highs[at]:
            heapq.heapreplace(queue, (-weights[at] / (2 * share + 1), tie, at))
        else:
            heapq.heappop(queue)
    return shares


def _head_start(total: int, start: Numbers, highs: Numbers, weights: Numbers) -> list[int]:
    """The shares after all turns whose priority is above some divisor, which is as low as the total allows."""
    heaviest = max(weights, default=0) or 1

    def after(turns: int) -> list[int]:
        """Once the heaviest cluster would have had this many."""
        counts = ((weight * 2 * turns // heaviest + 1) // 2 for weight in weights)
        return [max(low, min(high, count)) for low, high, count in zip(start, highs, counts, strict=True)]

    few, many = 0, total * heaviest + 1
    while many - few > 1:
        middle = (few + many) // 2
        few, many = (middle, many) if sum(after(middle)) <= total else (few, middle)
    return after(few)


def _ties(seats: Sequence[Seat], workload: str) -> list[bytes]:
    """So that no one cluster gets the odd replica of every workload."""
    return [hashlib.blake2b(f"{workload} {each.cluster}".encode(), digest_size=8).digest() for each in seats]
