import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import successors
from tests.delivery.builders import held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "bound is not enough": (state_of("dropped serving updating", 2, external=True), Cause.RUN, {"remove": "a"}, "a"),
    "nor is having served before": (state_of("dropped degraded", 1, external=True), Cause.RUN, {"remove": "a"}, "a"),
    "nor is a silent cluster's last word": (
        state_of("dropped silent", 1, external=True),
        Cause.RUN,
        {"remove": "a"},
        "a",
    ),
    "all old copies go once the new ones serve": (
        state_of("dropped dropped serving serving", 2, external=True),
        Cause.RUN,
        {"remove": "ab"},
        "",
    ),
    "a newcomer waits for the next run": (
        state_of("dropped serving new", external=True),
        Cause.RUN,
        {"remove": "a"},
        "",
    ),
    "a copy that is being replaced is no successor": (
        state_of("dropped serving marked-silent", 1, external=True),
        Cause.RUN,
        {"remove": "a"},
        "",
    ),
    "unless its replacement has yet to serve": (
        state_of("dropped marked-silent new", 1, external=True),
        Cause.RUN,
        {"remove": "a"},
        "a",
    ),
    "or none was found": (
        state_of("dropped serving marked-degraded", 2, external=True),
        Cause.RUN,
        {"remove": "a"},
        "a",
    ),
    "the last copy waits even for a newcomer": (
        state_of("dropped new", 1, external=True),
        Cause.RUN,
        {"remove": "a"},
        "a",
    ),
    "a copy that never served goes unasked": (
        state_of("dropped-neverserved degraded", 1, external=True),
        Cause.RUN,
        {"remove": "a"},
        "",
    ),
    "a rolling update has its budgets instead": (
        state_of("dropped-marked degraded", 1),
        Cause.MOVE,
        {"remove": "a"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_successors(state, cause, asked, held):
    assert held_by(successors, state, cause, **asked) == held
