import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.schedules import Schedule
from fleet.api.times import format_time, parse_time
from tests.delivery.stored import Stored, maps
from tests.insight.builders import NOW, member

HOUR = 3600
TYPO, OTHERS = {"matchExpressions": [{"key": "env", "operator": "in"}]}, {"matchLabels": {"a": "b"}}


def window(name="w", **spec):
    return kinds.MAINTENANCE_WINDOW.new(Key("", name), spec=spec)


def once(start, end, name="w", **spec):
    return window(name, **{"from": format_time(NOW + start * HOUR), "until": format_time(NOW + end * HOUR)}, **spec)


def freeze(start, end, name="freeze", **spec):
    return once(start, end, name, type="Deny", **spec)


def releasing(*windows, **spec):
    fleet = Stored("ab")
    fleet.put(member("b", {"env": "prod", "zone": "b"}, period=600, age=-1), *windows)
    return fleet.place("ab", **spec).revise(maps(2))


# The windows, who waits, and in how many hours they may start.
CASES = {
    "an open window": ([once(-1, 1)], "", None),
    "one that opens later": ([once(2, 3)], "ab", 2),
    "one of two is enough": ([once(2, 3), once(-1, 1, "other")], "", None),
    "one that has passed": ([once(-3, -2)], "ab", None),
    "a freeze": ([freeze(-1, 1)], "ab", 1),
    "a freeze to come": ([freeze(1, 2)], "", None),
    "a freeze beats an open window": ([once(-1, 5), freeze(-1, 2)], "ab", 2),
    "and swallows the next": ([once(1, 2), once(4, 5, "later"), freeze(-1, 3)], "ab", 4),
    "freezes that overlap": ([freeze(-1, 2), freeze(1, 3, "second")], "ab", 3),
    "some clusters": ([freeze(-1, 1, clusterSelector={"matchLabels": {"zone": "b"}})], "b", 1),
    "a typo in one requirement": ([freeze(-1, 1, clusterSelector=TYPO | {"matchLabels": {"zone": "b"}})], "b", None),
    "a typo in a window that has ended": ([freeze(-2, -1, clusterSelector=TYPO)], "", None),
    "a typo, for other placements": ([freeze(-1, 1, clusterSelector=TYPO, placementSelector=OTHERS)], "", None),
    "other placements": ([freeze(-1, 1, placementSelector=OTHERS)], "", None),
    "a schedule that is always open": ([window(schedule="* * * * *", duration="2m")], "", None),
    "one that never comes": ([window(schedule="0 0 30 2 *", duration="1h")], "ab", None),
}


@pytest.mark.parametrize(("windows", "held", "hours"), CASES.values(), ids=CASES)
def test_an_update_waits_for_its_windows(windows, held, hours):
    fleet = releasing(*windows)
    assert fleet.held() == ({"OutsideWindow": held} if held else {})
    assert fleet.decide().look_again_at == (hours and NOW + hours * HOUR)
    assert all(not hours or format_time(NOW + hours * HOUR) in hold.message for _, hold in fleet.decide().held)


def test_a_freeze_without_end_is_looked_at_again():
    ((_, hold), _) = releasing(window(type="Deny", schedule="* * * * *", duration="2m")).decide().held
    assert ("not in sight" in hold.message, hold.look_again_at > NOW) == (True, True)


def test_a_cluster_that_waits_takes_no_budget():
    fleet = releasing(
        freeze(-1, 1, clusterSelector={"matchExpressions": [{"key": "zone", "operator": "DoesNotExist"}]}),
        strategy={"rollingUpdate": {"maxUnavailable": 1}},
    )
    assert [each.copy.cluster for each in fleet.decide().granted] == ["b"]


def test_an_emergency_a_first_release_and_a_deletion_do_not_wait():
    assert releasing(freeze(-1, 1)).annotate(names.IGNORE_WINDOWS, "true").held() == {}
    assert releasing(freeze(-1, 1)).bind("b", state="Scheduled", revision=None, generation=1).held() == {
        "OutsideWindow": "a"
    }
    assert releasing(freeze(-1, 1)).delete().wait(5).held() == {}


@pytest.mark.parametrize(
    ("cron", "after", "opens"),
    [
        ("0 22 * * *", "2030-03-30T12:00:00Z", "2030-03-30T21:00:00Z"),
        ("0 22 * * *", "2030-03-31T12:00:00Z", "2030-03-31T20:00:00Z"),
        ("30 2 * * *", "2030-03-30T12:00:00Z", "2030-03-31T01:00:00Z"),
        ("30 2 * * *", "2030-10-26T12:00:00Z", "2030-10-27T00:30:00Z"),
        ("30 2 * * *", "2030-10-27T00:30:00Z", "2030-10-28T01:30:00Z"),
        ("30 2 * * *", "2030-10-27T01:10:00Z", "2030-10-28T01:30:00Z"),
    ],
)
def test_a_schedule_follows_daylight_saving(cron, after, opens):
    assert format_time(Schedule(cron, "Europe/Berlin").next_after(parse_time(after))) == opens
