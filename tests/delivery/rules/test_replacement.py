import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import replacement
from tests.delivery.builders import held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "a degraded copy waits for a replacement": (
        state_of("dropped-degraded new", 1),
        Cause.UNSCHEDULED,
        {"remove": "a"},
        "a",
    ),
    "a silent one too": (state_of("dropped-silent neverserved", 1), Cause.UNSCHEDULED, {"remove": "a"}, "a"),
    "until that serves": (state_of("dropped-degraded serving", 1), Cause.UNSCHEDULED, {"remove": "a"}, ""),
    "with none on its way there is nothing to wait for": (
        state_of("dropped-degraded", 0),
        Cause.UNSCHEDULED,
        {"remove": "a"},
        "",
    ),
    "a copy that never served does not wait": (
        state_of("dropped-neverserved new", 1),
        Cause.UNSCHEDULED,
        {"remove": "a"},
        "",
    ),
    "a serving copy is for the budget to judge": (state_of("dropped new", 1), Cause.UNSCHEDULED, {"remove": "a"}, ""),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_replacement(state, cause, asked, held):
    assert held_by(replacement, state, cause, **asked) == held
