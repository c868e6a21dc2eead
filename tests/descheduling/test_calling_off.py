from dataclasses import replace

import pytest

from fleet.descheduling.calling_off import futile_reservations
from fleet.scheduler.reservation import AVAILABLE, PENDING, Preemption, Victim
from tests.scheduler.builders import NOW, binding, cluster, fleet_of, group, placement, put, reservation

URGENT = placement(1, name="urgent", cpu="3", priority=5, preemption="LowerPriority", groups=["g"])
VICTIM = binding("a", of="low", cpu="4")
CHANGES = {
    "nothing": ([], False),
    "other workloads fill the cluster": ([cluster("a", cpu="4", free="0")], False),
    "the victim is all that counts against a limit": ([group("g", {"max": 1})], False),
    "a limit is reached": (
        [group("g", {"max": 1}), placement(1, name="peer", groups=["g"]), binding("a", of="peer")],
        True,
    ),
    "a taint": ([cluster("a", cpu="4", taints=[{"key": "closed"}])], True),
    "the cluster loses nodes": ([cluster("a", cpu="2")], True),
    "the cluster leaves": ([cluster("a", cpu="4", leaving=True)], True),
}


@pytest.mark.parametrize("phase", [PENDING, AVAILABLE])
@pytest.mark.parametrize(("changes", "is_futile"), CHANGES.values(), ids=CHANGES)
def test_room_is_given_back_once_the_preemptor_could_not_take_it(phase, changes, is_futile):
    named = Victim(VICTIM.placement, VICTIM.name, VICTIM.uid)
    held = reservation("a", "3", key=URGENT.reservation_key, phase=phase)
    held = replace(held, preemption=Preemption(URGENT.key, URGENT.snapshot, (named,)))
    fleet = fleet_of(cluster("a", cpu="4"), group("g", {"max": 2}), URGENT, held, *changes)
    if phase == PENDING:
        put(fleet, placement(1, name="low", cpu="4", groups=["g"]))
        put(fleet, VICTIM)
    before = fleet.balance("a")
    assert futile_reservations(URGENT, fleet, NOW) == [held] * is_futile
    assert (fleet.balance("a"), fleet.reservations) == (before, {held.name: held})


def test_a_reservation_that_a_user_made_is_left_alone():
    booked = reservation("a", "3", key=URGENT.reservation_key)
    fleet = fleet_of(cluster("a", cpu="4", taints=[{"key": "closed"}]), group("g", {"max": 2}), URGENT, booked)
    assert futile_reservations(URGENT, fleet, NOW) == []
