import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import disruption_budget
from tests.delivery.builders import budget, held_by, state_of

# The state, who asks, for what, and which copies are held.
CASES = {
    "without a budget all may go": (state_of("serving serving", 2), Cause.EVICTION, {"remove": "ab"}, ""),
    "a copy whose Works the hub is still trying to write stands in for none": (
        state_of("serving retried", 2, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "none may go": (
        state_of("serving " * 3, 3, budget=budget(max_unavailable="0%")),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "maxUnavailable rounds up": (
        state_of("serving " * 3, 3, budget=budget(max_unavailable="10%")),
        Cause.EVICTION,
        {"remove": "ab"},
        "b",
    ),
    "one is down already": (
        state_of("serving serving degraded", 3, budget=budget(max_unavailable=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "a copy that was never replaced is still missing": (
        state_of("serving serving", 3, budget=budget(max_unavailable=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "half must stay": (
        state_of("serving " * 3, 3, budget=budget(min_available="50%")),
        Cause.EVICTION,
        {"remove": "ab"},
        "b",
    ),
    "minAvailable rounds up": (
        state_of("serving " * 3, 3, budget=budget(min_available="67%")),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "PickAll with room": (
        state_of("serving " * 4, budget=budget(min_available=2)),
        Cause.DESCHEDULING,
        {"remove": "abc"},
        "c",
    ),
    "PickAll has no percentages": (
        state_of("serving " * 3, budget=budget(min_available="1%")),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "an empty budget spares nothing": (
        state_of("serving " * 3, 3, budget=budget()),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "a silent copy is not available": (
        state_of("serving silent", 2, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "nor is one that is going": (
        state_of("serving going", 2, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "a refused update leaves a copy that is protected": (
        state_of("refusing refusing", 2, budget=budget(min_available=2)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "and that protects the others": (
        state_of("serving refusing", 2, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "",
    ),
    "a failed copy goes if enough others serve": (
        state_of("failing serving serving", 3, budget=budget(min_available=2)),
        Cause.EVICTION,
        {"remove": "a"},
        "",
    ),
    "also under maxUnavailable": (
        state_of("failing serving serving", 3, budget=budget(max_unavailable=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "",
    ),
    "and stays if they do not": (
        state_of("failing serving", 2, budget=budget(min_available=2)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "a copy that never served goes unasked": (
        state_of("neverserved", 1, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "",
    ),
    "so does one that has only ever compared": (
        state_of("neverwritten", 1, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "",
    ),
    "which stands in for no other": (
        state_of("serving neverwritten neverwritten", 3, budget=budget(min_available=2)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "but not one that was applied before": (
        state_of("comparing", 1, budget=budget(min_available=1)),
        Cause.EVICTION,
        {"remove": "a"},
        "a",
    ),
    "a move counts its replacement": (
        state_of("dropped-marked serving", 1, budget=budget(min_available=1)),
        Cause.MOVE,
        {"remove": "a"},
        "",
    ),
    "a dead copy that has been replaced is not missed": (
        state_of("dropped-marked-silent serving", 1, budget=budget(max_unavailable=0)),
        Cause.MOVE,
        {"remove": "a"},
        "",
    ),
    "nor are several": (
        state_of("dropped-marked-silent " * 3 + "serving " * 3, 3, budget=budget(max_unavailable=0)),
        Cause.MOVE,
        {"remove": "abc"},
        "",
    ),
    "one that only has yet to answer is": (
        state_of("dropped-marked-unanswered serving", 1, budget=budget(max_unavailable=0)),
        Cause.MOVE,
        {"remove": "a"},
        "a",
    ),
    "scaling to zero ends a move": (
        state_of("dropped-marked", 0, budget=budget(min_available=1)),
        Cause.MOVE,
        {"remove": "a"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_disruption_budget(state, cause, asked, held):
    assert held_by(disruption_budget, state, cause, **asked) == held
