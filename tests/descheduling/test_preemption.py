import random
from dataclasses import replace

import pytest

from fleet.api.steps import at_once
from fleet.descheduling.preemption import can_move, choosing_victims, supposed_reservation
from fleet.descheduling.prospects import futile_reservations
from fleet.scheduler.binding import BOUND
from fleet.scheduler.cycle import schedule
from tests.scheduler.builders import NOW, binding, cluster, fleet_of, group, placement, put, run


def running(name, on, cpu, priority=0, created=0, **policy):
    owner = placement(len(on), name=name, cpu=str(cpu), priority=priority, created=created, **policy)
    return [owner, *(binding(each, of=name, cpu=str(cpu)) for each in on)]


def victims(*others, cpu=2, pick=1, protected=(), preemption="LowerPriority"):
    urgent = placement(pick, name="urgent", cpu=str(cpu), priority=5, preemption=preemption)
    fleet = fleet_of(cluster("a", cpu="4"), cluster("b", cpu="4"), urgent, *(x for each in others for x in each))
    chosen = at_once(
        choosing_victims(urgent, schedule(urgent, fleet, NOW), fleet, NOW, (), lambda x, _: x.name not in protected)
    )
    return sorted({each.name for found in chosen.values() for each in found})


FULL_B = running("top", "b", 4, priority=9)
CASES = {
    "the lowest priority": ([FULL_B, running("x", "a", 2, 1), running("y", "a", 2, 2)], {}, ["x-a"]),
    "then the newest": ([FULL_B, running("x", "a", 2), running("y", "a", 2, created=9)], {}, ["y-a"]),
    "no more than needed": ([FULL_B, running("x", "a", 1), running("y", "a", 3, 1)], {}, ["y-a"]),
    "the milder cluster": ([running("x", "a", 4, 3), running("y", "b", 4, 1)], {}, ["y-b"]),
    "never an equal": ([FULL_B, running("x", "a", 4, 5)], {}, []),
    "only when asked": ([FULL_B, running("x", "a", 4)], {"preemption": "Never"}, []),
    "nobody if it would still not fit": ([FULL_B, running("x", "a", 1), running("y", "a", 3, 9)], {}, []),
    "nobody unless it gets all its clusters": ([FULL_B, running("x", "a", 4)], {"pick": 2}, []),
    "past a budget": ([FULL_B, running("x", "a", 2), running("y", "a", 2, 1)], {"protected": "x"}, ["y-a"]),
    "a gang goes whole": ([running("x", "a", 4, gang="g"), running("y", "b", 4, gang="g")], {}, ["x-a", "y-b"]),
    "or not at all": ([running("x", "a", 4, gang="g"), running("y", "b", 4, gang="g")], {"protected": "y"}, []),
}


@pytest.mark.parametrize(("others", "options", "expected"), CASES.values(), ids=CASES)
def test_who_is_displaced(others, options, expected):
    assert victims(*others, **options) == expected


def test_nobody_is_displaced_if_room_comes_free_during_the_search():
    urgent = placement(1, name="urgent", cpu="2", priority=5, preemption="LowerPriority")
    others = [*running("x", "a", 4), *running("y", "b", 4, 1)]
    fleet = fleet_of(cluster("a", cpu="4"), cluster("b", cpu="4"), urgent, *others)
    steps = choosing_victims(urgent, schedule(urgent, fleet, NOW), fleet, NOW, (), lambda *_: True)
    next(steps), next(steps), next(steps)
    fleet.set_binding(others[1].placement, others[1].name, None)
    fleet.set_placement(others[0].key, None)
    assert at_once(steps) == {}


def test_a_member_of_a_victim_gang_may_be_deleted_during_the_search():
    urgent = placement(1, name="urgent", cpu="2", priority=5, preemption="LowerPriority")
    x, y = running("x", "a", 4, gang="g"), running("y", "b", 4, gang="g")
    fleet = fleet_of(cluster("a", cpu="4"), cluster("b", cpu="4"), urgent, *x, *y)
    steps = choosing_victims(urgent, schedule(urgent, fleet, NOW), fleet, NOW, (), lambda *_: True)
    next(steps), next(steps)
    fleet.set_placement(x[0].key, None)
    assert {each.name for found in at_once(steps).values() for each in found} == {"y-b"}


def chosen_in(fleet, urgent):
    put(fleet, urgent)
    return at_once(choosing_victims(urgent, schedule(urgent, fleet, NOW), fleet, NOW, (), lambda *_: True))


IN_A_GROUP = placement(1, name="urgent", cpu="3", priority=5, preemption="LowerPriority", groups=["g"])


def test_a_milder_victim_is_passed_over_if_its_room_is_of_use_only_with_another_gone():
    clusters = cluster("a", {"zone": "z"}, cpu="4"), cluster("b", {"zone": "x"}, cpu="4")
    others = *running("member", "a", 4, 1, groups=["g"]), *running("stranger", "b", 4)
    fleet = fleet_of(*clusters, group("g", colocate={"topologyKey": "zone"}), *others)
    assert list(chosen_in(fleet, IN_A_GROUP)) == ["a"]


@pytest.mark.parametrize(("zone", "expected"), [("z", []), ("other", ["a"])])
def test_nobody_is_displaced_who_would_move_to_where_it_is_still_in_the_way(zone, expected):
    clusters = cluster("a", {"zone": "z"}, cpu="4"), cluster("b", {"zone": zone}, cpu="2")
    fleet = fleet_of(*clusters, group("g", {"max": 1, "topologyKey": "zone"}), *running("low", "a", 2, groups=["g"]))
    assert list(chosen_in(fleet, IN_A_GROUP)) == expected
    assert not fleet.reservations


def test_no_preemption_is_called_off_while_only_its_own_victims_move():
    rng, begun = random.Random(0), 0
    for _ in range(600):
        zones = {name: {"zone": rng.choice("xy")} for name in "abcd"}
        limit = {"max": rng.randint(1, 3), "topologyKey": "zone"}
        rule = rng.choice([group("g", limit), group("g", colocate={"topologyKey": "zone"})])
        fleet = fleet_of(*(cluster(name, zone, cpu=rng.choice("2446")) for name, zone in zones.items()), rule)
        for n in range(7):
            groups = rng.choice([[], ["g"]])
            run(placement(1, name=f"low{n}", cpu=rng.choice("123"), priority=n % 3, groups=groups), fleet)
        for each in [x for key in fleet.placements for x in fleet.bindings_of(key)]:
            put(fleet, replace(each, state=BOUND))
        urgent = replace(IN_A_GROUP, count=rng.randint(1, 2))
        chosen = chosen_in(fleet, urgent)
        for name, found in chosen.items():
            put(fleet, supposed_reservation(urgent, name, found, NOW))
        for victim in (x for found in chosen.values() for x in found if "g" in x.groups):
            if can_move(victim, fleet, NOW, ()):
                put(fleet, replace(victim, marked=True))
                run(fleet.placements[victim.placement], fleet)
        begun += bool(chosen)
        assert not futile_reservations(urgent, fleet, NOW)
    assert begun > 100
