import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import max_unavailable
from fleet.delivery.standing import plan_delivery
from tests.delivery.builders import budget, held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "percentages round up": (state_of("old " * 5, 5, unavailable="25%"), Cause.ROLLOUT, {"update": "abcde"}, "cde"),
    "a bad release stops at the budget": (state_of("failing old old", 3), Cause.ROLLOUT, {"update": "bc"}, "bc"),
    "so does one that a member refuses": (state_of("refusing old old", 3), Cause.ROLLOUT, {"update": "bc"}, "bc"),
    "an override that fails for one cluster stops no other": (
        state_of("unsent old old", 3),
        Cause.ROLLOUT,
        {"update": "bc"},
        "c",
    ),
    "and its mending is budgeted": (state_of("old-unsent old-unsent", 2), Cause.ROLLOUT, {"update": "ab"}, "b"),
    "a silent copy is not available": (state_of("silent old old", 3), Cause.ROLLOUT, {"update": "bc"}, "bc"),
    "a fix reaches every copy that its release broke": (
        state_of("old-failing old-failing old-refusing old", 4, unavailable=0),
        Cause.ROLLOUT,
        {"update": "abcd"},
        "d",
    ),
    "and every copy that never served": (
        state_of("old-neverserved old-neverserved", 2),
        Cause.ROLLOUT,
        {"update": "ab"},
        "",
    ),
    "degraded copies go one at a time": (state_of("old-degraded " * 3, 3), Cause.ROLLOUT, {"update": "abc"}, "bc"),
    "and wait for the one before": (
        state_of("failing old-degraded old-degraded", 3),
        Cause.ROLLOUT,
        {"update": "bc"},
        "bc",
    ),
    "also while it has yet to answer": (state_of("updating old-degraded", 2), Cause.ROLLOUT, {"update": "b"}, "b"),
    "one degraded copy goes even with a budget of zero": (
        state_of("old-degraded old-degraded", 2, unavailable=0),
        Cause.ROLLOUT,
        {"update": "ab"},
        "b",
    ),
    "a first release that fails takes no slot of theirs": (
        state_of("neverserved old-degraded old-degraded", 3),
        Cause.ROLLOUT,
        {"update": "bc"},
        "c",
    ),
    "a removal does not count on a copy that is about to be updated": (
        state_of("old-refusing old", 2),
        Cause.DRAIN,
        {"remove": "b"},
        "b",
    ),
    "but on one that has refused the latest release": (state_of("refusing old", 2), Cause.DRAIN, {"remove": "ab"}, "b"),
    "a fix takes no second slot": (
        state_of("old-failing old-degraded old-degraded", 3, unavailable=2),
        Cause.ROLLOUT,
        {"update": "abc"},
        "c",
    ),
    "a budget of zero holds updates": (state_of("old old", 2, unavailable=0), Cause.ROLLOUT, {"update": "ab"}, "ab"),
    "untrackable content holds the next update for its period": (
        state_of("old-untrackable", 1),
        Cause.ROLLOUT,
        {"update": "a"},
        "a",
    ),
    "asking for too many clusters stops no update": (
        state_of("old old old", 5, fulfilled=False),
        Cause.ROLLOUT,
        {"update": "abc"},
        "bc",
    ),
    "finding no cluster does not empty the old ones": (
        state_of("dropped dropped", 2, fulfilled=False),
        Cause.UNSCHEDULED,
        {"remove": "ab"},
        "b",
    ),
    "a degraded copy stays until its replacement serves": (
        state_of("dropped-degraded neverserved", 1, unavailable=0),
        Cause.UNSCHEDULED,
        {"remove": "a"},
        "a",
    ),
    "and then goes": (state_of("dropped-degraded serving", 1, unavailable=0), Cause.UNSCHEDULED, {"remove": "a"}, ""),
    "so does a silent one": (
        state_of("dropped-silent dropped-silent serving", 2, unavailable=0),
        Cause.UNSCHEDULED,
        {"remove": "ab"},
        "ab",
    ),
    "an untrackable replacement counts only after its period": (
        state_of("dropped untrackable", 1, unavailable=0),
        Cause.UNSCHEDULED,
        {"remove": "a"},
        "a",
    ),
    "a copy that never served goes unasked": (
        state_of("dropped-neverserved new", 1, unavailable=0),
        Cause.UNSCHEDULED,
        {"remove": "a"},
        "",
    ),
    "scaling to zero takes all": (
        state_of("dropped dropped-degraded dropped-silent", 0, unavailable=0),
        Cause.UNSCHEDULED,
        {"remove": "abc"},
        "",
    ),
    "removals and updates share the budget": (
        state_of("dropped old old", 2),
        Cause.ROLLOUT,
        {"remove": "a", "update": "bc"},
        "c",
    ),
    "drains share it too": (state_of("serving serving", 2), Cause.DRAIN, {"remove": "ab"}, "b"),
    "under the External strategy as well": (
        state_of("serving serving", 2, external=True),
        Cause.DRAIN,
        {"remove": "ab"},
        "b",
    ),
    "unless a disruption budget speaks for them": (
        state_of("serving serving", 2, budget=budget(min_available=0)),
        Cause.DRAIN,
        {"remove": "ab"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_max_unavailable(state, cause, asked, held):
    assert held_by(max_unavailable, state, cause, **asked) == held


def test_a_hold_for_untrackable_content_says_when_it_ends():
    state = state_of("old-untrackable", 1)
    assert plan_delivery(state).look_again_at == state.now + 30
