import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import predecessor
from tests.delivery.builders import copy, held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "the old binding is still going": (
        state_of([copy("a", "going", "x"), copy("a", "new"), copy("b", "new")]),
        Cause.ROLLOUT,
        {"bind": "ab"},
        "a",
    ),
    "the one that runs is not held by its successor": (
        state_of([copy("a", "old"), copy("a", "new", "x")]),
        Cause.ROLLOUT,
        {"update": "a"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_predecessor(state, cause, asked, held):
    assert held_by(predecessor, state, cause, **asked) == held
