from dataclasses import replace

import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import contact
from tests.delivery.builders import copy, held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "a silent cluster gets no update": (state_of("old-silent old"), Cause.ROLLOUT, {"update": "ab"}, "a"),
    "not even a fix": (state_of("old-failing-silent"), Cause.ROLLOUT, {"update": "a"}, "a"),
    "nor a first release": (
        state_of([replace(copy("a", "new"), silent=True), copy("b", "new")]),
        Cause.ROLLOUT,
        {"bind": "ab"},
        "a",
    ),
    "nor one from a run": (state_of("old-silent", external=True), Cause.RUN, {"update": "a"}, "a"),
    "one that has yet to answer waits": (state_of("old-unanswered"), Cause.ROLLOUT, {"update": "a"}, "a"),
    "a removal is for the budgets to judge": (state_of("dropped-silent"), Cause.RUN, {"remove": "a"}, ""),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_contact(state, cause, asked, held):
    assert held_by(contact, state, cause, **asked) == held
