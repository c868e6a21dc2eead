import pytest

from fleet.api.steps import at_once
from fleet.descheduling.preemption import choosing_victims
from fleet.scheduler.cycle import schedule
from tests.scheduler.builders import NOW, binding, cluster, fleet_of, placement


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
    next(steps), next(steps)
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
