import pytest

from fleet.api.meta import Key
from fleet.delivery.intents import Cause
from fleet.delivery.rules import namespace_in_use
from tests.delivery.builders import held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "a namespace waits for who lives in it": (
        state_of("serving serving", residents={"a": Key("web", "resident")}),
        Cause.DRAIN,
        {"remove": "ab"},
        "a",
    ),
    "a copy that never ran brought none": (
        state_of("new", residents={"a": Key("web", "resident")}),
        Cause.DRAIN,
        {"remove": "a"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_namespace_in_use(state, cause, asked, held):
    assert held_by(namespace_in_use, state, cause, **asked) == held
