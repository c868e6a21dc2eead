import random

import pytest

from fleet.model.replicas import arithmetic
from fleet.model.replicas.arithmetic import UNLIMITED, Seat
from fleet.model.replicas.room import Room
from fleet.scheduler.amounts import UNIT
from tests.scheduler.builders import cluster

MODES = [arithmetic.weighted, arithmetic.by_capacity, arithmetic.packed]


def cases(count=300):
    rng = random.Random(0)
    while count:
        seats = []
        for number in range(rng.randint(1, 7)):
            low = rng.choice((0, 0, 1, 3))
            high = rng.choice((UNLIMITED, UNLIMITED, low + rng.randint(0, 9)))
            seats.append(Seat(f"c{number}", rng.choice((0, 1, 1, 3, 70)), low, high, capacity=rng.choice((0, 5, 500))))
        total = rng.choice((rng.randint(0, 30), rng.randint(0, 900)))
        if not arithmetic.objection(total, seats):
            count -= 1
            yield rng, total, seats


def settled(mode, total, seats):
    pairs = zip(seats, mode(total, seats, "web"), strict=True)
    return [seat._replace(present=share, capacity=max(seat.capacity, share)) for seat, share in pairs]


@pytest.mark.parametrize("mode", MODES)
def test_the_shares_add_up_within_their_bounds_in_any_order(mode):
    for rng, total, seats in cases():
        shares = {each.cluster: each.present for each in settled(mode, total, seats)}
        assert sum(shares.values()) == total
        assert all(each.low <= shares[each.cluster] <= each.high for each in seats)
        assert {x.cluster: x.present for x in settled(mode, total, rng.sample(seats, len(seats)))} == shares


@pytest.mark.parametrize("mode", MODES)
def test_scaling_up_shrinks_nobody_and_scaling_down_grows_nobody(mode):
    for rng, total, seats in cases():
        seats, other = settled(mode, total, seats), max(0, total + rng.choice((-200, -7, -1, 0, 1, 7, 200)))
        if not arithmetic.objection(other, seats):
            steps = [new - seat.present for seat, new in zip(seats, mode(other, seats, "web"), strict=True)]
            assert sum(map(abs, steps)) == abs(other - total)


def test_weighted_is_websters_method():
    for _, total, seats in cases(100):
        shares = arithmetic.weighted(total, seats, "web")
        last = min((x.weight / (2 * n - 1) for x, n in zip(seats, shares, strict=True) if n > x.low), default=1e9)
        assert all(x.weight / (2 * n + 1) <= last for x, n in zip(seats, shares, strict=True) if n < x.high)


def test_the_odd_replica_of_each_workload_does_not_go_to_one_cluster():
    firsts = [arithmetic.weighted(1, [Seat("a"), Seat("b")], f"web-{number}")[0] for number in range(100)]
    assert 30 < sum(firsts) < 70


@pytest.mark.parametrize(("nodes", "free", "fit"), [(100, 2, 0), (2, 7, 4), (0, 8, 0)])
def test_pods_are_counted_node_by_node(nodes, free, fit):
    usage = {"available": {"cpu": str(nodes * free)}, "nodeGroups": [{"count": nodes, "free": {"cpu": str(free)}}]}
    room, pod = Room(cluster("a", resourceUsage=usage)), [("cpu", 3 * UNIT)]
    assert room.fit(pod) == fit
    room.take(pod, 3)
    assert room.fit(pod) == max(0, fit - 3)
