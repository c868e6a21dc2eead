import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.api.strategy import RollingUpdate, scaled
from fleet.hub.rollout.budget import Copy, Goal, Need, next_steps
from fleet.hub.rollout.health import is_failing, ready_at, was_refused
from tests.hub.builders import STAGES, binding

KINDS = {
    "new": (Need.BIND, False, True, False),
    "current": (Need.NOTHING, True, False, True),
    "starting": (Need.NOTHING, False, True, True),
    "old": (Need.UPDATE, True, False, True),
    "old-failing": (Need.UPDATE, False, True, True),
    "old-unknown": (Need.UPDATE, False, False, True),
    "dropped": (Need.REMOVE, True, False, True),
    "dropped-failing": (Need.REMOVE, False, True, True),
    "dropped-unknown": (Need.REMOVE, False, False, True),
}


def copies(kinds):
    return [Copy("abcdefghij"[position], *KINDS[kind]) for position, kind in enumerate(kinds.split())]


# The copies, named a, b, c...; wanted and scheduled; maxUnavailable and maxSurge; who advances, goes and is held.
CASES = {
    "a first rollout is not paced": ("new " * 10, (10, 10), ("25%", "25%"), "abcdefghij", "", ""),
    "percentages round up": ("old " * 10, (10, 10), ("25%", "25%"), "abc", "", "defghij"),
    "each ready copy frees one slot": ("current starting old old", (4, 4), (2, 0), "c", "", "d"),
    "a bad release stops at the budget": ("starting old old", (3, 3), (1, 1), "", "", "bc"),
    "a failing copy gets the fix for free": ("old-failing old old", (3, 3), (1, 1), "a", "", "bc"),
    "a move makes before it breaks": ("dropped dropped new new", (2, 2), (0, 1), "c", "", "d"),
    "a starting copy counts against the surge": ("dropped dropped starting new", (2, 2), (0, 1), "", "", "d"),
    "a ready replacement lets one old copy go": ("dropped dropped current new", (2, 2), (0, 1), "", "a", "d"),
    "removals and an update share the budget": ("dropped dropped old", (1, 1), ("25%", "25%"), "c", "ab", ""),
    "a budget of zero holds updates": ("old old", (2, 2), (0, 1), "", "", "ab"),
    "a copy in an unknown state is not spare": ("old-unknown", (1, 1), (1, 1), "", "", "a"),
    "a failing copy is removed without budget": ("dropped-failing", (0, 0), ("25%", "25%"), "", "a", ""),
    "a copy that never answered goes once it is not needed": ("dropped-unknown current", (1, 1), (0, 1), "", "a", ""),
    "scaling to zero waits for no answer": ("dropped-unknown", (0, 0), ("25%", "25%"), "", "a", ""),
    "a copy just unscheduled is not taken for failing": ("dropped-unknown new", (1, 1), (0, 1), "b", "", ""),
    "asking for too many clusters does not stop updates": ("old old old", (5, 3), ("25%", "25%"), "a", "", "bc"),
    "finding no cluster does not empty the old ones": ("dropped dropped", (2, 0), (1, 1), "", "a", ""),
    "updates wait for the scheduler to drop the surplus": ("old old old", (1, None), (1, 1), "", "", ""),
}


@pytest.mark.parametrize(("kinds", "goal", "limits", "advance", "remove", "held"), CASES.values(), ids=CASES)
def test_one_evaluation(kinds, goal, limits, advance, remove, held):
    steps = next_steps(reversed(copies(kinds)), Goal(*goal), RollingUpdate(*limits))
    assert ["".join(each) for each in (steps.advance, steps.remove, steps.held)] == [advance, remove, held]


amounts = st.integers(0, 4) | st.sampled_from(["0%", "10%", "25%", "50%", "100%"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(list(KINDS)), max_size=10), amounts, amounts)
def test_no_evaluation_overspends(kinds, unavailable, surge):
    fleet = copies(" ".join(kinds))
    wanted = sum(copy.need is not Need.REMOVE for copy in fleet)
    steps = next_steps(fleet, Goal(wanted, wanted), RollingUpdate(unavailable, surge))
    touched = {*steps.advance, *steps.remove}

    ready = sum(copy.ready for copy in fleet)
    left_ready = sum(copy.ready and copy.name not in touched for copy in fleet)
    assert left_ready >= min(ready, wanted - scaled(unavailable, wanted))
    occupying = sum(copy.occupying for copy in fleet)
    bound = sum(copy.need is Need.BIND and copy.name in touched for copy in fleet)
    assert occupying + bound <= max(occupying, wanted + scaled(surge, wanted))
    behind = {copy.name for copy in fleet if copy.need in (Need.BIND, Need.UPDATE)}
    assert sorted([*steps.advance, *steps.held]) == sorted(behind)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(list(KINDS)), max_size=10), st.integers(1, 3), st.integers(0, 2), st.randoms())
def test_a_good_release_reaches_every_cluster(kinds, unavailable, surge, random):
    fleet = {copy.name: copy for copy in copies(" ".join(kinds))}
    wanted = sum(copy.need is not Need.REMOVE for copy in fleet.values())
    for _ in range(40):
        steps = next_steps(fleet.values(), Goal(wanted, wanted), RollingUpdate(unavailable, surge))
        fleet = {name: copy for name, copy in fleet.items() if name not in steps.remove}
        fleet |= {name: Copy(name, *KINDS["starting"]) for name in steps.advance}
        if settling := [c for c in fleet.values() if not c.ready and c.need is not Need.BIND]:
            lucky = random.choice(settling)
            fleet[lucky.name] = lucky._replace(ready=True, down=False)
    assert [copy[1:] for copy in fleet.values()] == [KINDS["current"]] * wanted


def test_untrackable_content_is_ready_only_after_the_period():
    untrackable = binding("a", "Available=True/NotAllWorkAreAvailabilityTrackable", since=100)
    assert (ready_at(untrackable, 30), ready_at(untrackable, 0)) == (131, 0)
    assert ready_at(binding("a", *STAGES, since=100), 30) == 0


def test_conditions_of_an_earlier_spec_count_for_nothing():
    assert ready_at(binding("a", *STAGES, generation=2), 0) is None
    assert not is_failing(binding("a", "Applied=False/NotAllWorkHaveBeenApplied", generation=2))


def test_a_work_on_its_way_was_not_refused():
    assert not was_refused(binding("a", "Applied=False/ApplyInProgress"))
    assert was_refused(binding("a", "Applied=False/NotAllWorkHaveBeenApplied", status={"failedPlacements": [{}]}))
