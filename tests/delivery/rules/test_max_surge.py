import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import max_surge
from tests.delivery.builders import held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "a first rollout is not paced": (state_of("new new new", 3, surge=0), Cause.ROLLOUT, {"bind": "abc"}, ""),
    "a move takes one more cluster at a time": (
        state_of("dropped dropped new new", 2),
        Cause.ROLLOUT,
        {"bind": "cd"},
        "d",
    ),
    "percentages round up": (state_of("dropped dropped new new", 2, surge="10%"), Cause.ROLLOUT, {"bind": "cd"}, "d"),
    "a copy that is starting counts": (
        state_of("dropped dropped neverserved new", 2),
        Cause.ROLLOUT,
        {"bind": "d"},
        "d",
    ),
    "so does one that is being deleted": (state_of("dropped-going new", 1, surge=0), Cause.ROLLOUT, {"bind": "b"}, "b"),
    "and one that has yet to answer": (
        state_of("dropped-unanswered new", 1, surge=0),
        Cause.ROLLOUT,
        {"bind": "b"},
        "b",
    ),
    "and one that serves its old version": (
        state_of("dropped-refusing new", 1, surge=0),
        Cause.ROLLOUT,
        {"bind": "b"},
        "b",
    ),
    "a first release that was refused does not": (
        state_of("dropped dropped refusing-neverserved new", 2),
        Cause.ROLLOUT,
        {"bind": "d"},
        "",
    ),
    "a degraded copy lets its replacement in": (
        state_of("dropped-degraded dropped-degraded new new", 2, surge=0),
        Cause.ROLLOUT,
        {"bind": "cd"},
        "",
    ),
    "so does a silent one": (state_of("dropped-silent new", 1, surge=0), Cause.ROLLOUT, {"bind": "b"}, ""),
    "and one that is being replaced": (state_of("marked new", 1, surge=0), Cause.ROLLOUT, {"bind": "b"}, ""),
    "updates take no surge": (state_of("old old", 1, surge=0), Cause.ROLLOUT, {"update": "ab"}, ""),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_max_surge(state, cause, asked, held):
    assert held_by(max_surge, state, cause, **asked) == held
