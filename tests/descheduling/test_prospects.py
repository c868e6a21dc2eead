from dataclasses import replace

import pytest

from fleet.descheduling.prospects import futile_reservations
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


def held_on(name, urgent, phase):
    held = reservation(name, "3", name=f"for-{name}", key=urgent.reservation_key, phase=phase)
    return replace(held, preemption=Preemption(urgent.key, urgent.snapshot, ()))


@pytest.mark.parametrize(("phase", "futile"), [(PENDING, ["a", "b"]), (AVAILABLE, ["a"])])
def test_losing_one_of_two_clusters_lets_off_the_victims_that_are_still_there(phase, futile):
    urgent = replace(URGENT, count=2)
    clusters = cluster("a", cpu="4", taints=[{"key": "closed"}]), cluster("b", cpu="4")
    fleet = fleet_of(*clusters, group("g"), urgent, *(held_on(each, urgent, phase) for each in "ab"))
    assert [each.cluster for each in futile_reservations(urgent, fleet, NOW)] == futile


@pytest.mark.parametrize(("phase", "futile"), [(PENDING, ["a"]), (AVAILABLE, [])])
def test_a_preemptor_that_waits_for_its_group_displaces_nobody_and_keeps_what_is_free_already(phase, futile):
    fleet = fleet_of(cluster("a", cpu="4"), URGENT, held_on("a", URGENT, phase))
    assert [each.cluster for each in futile_reservations(URGENT, fleet, NOW)] == futile


def test_a_reservation_that_a_user_made_is_left_alone():
    booked = reservation("a", "3", key=URGENT.reservation_key)
    fleet = fleet_of(cluster("a", cpu="4", taints=[{"key": "closed"}]), group("g", {"max": 2}), URGENT, booked)
    assert futile_reservations(URGENT, fleet, NOW) == []
