import pytest

from fleet.delivery.strategies import eviction as says
from fleet.delivery.strategies.eviction import judge
from tests.delivery.builders import budget, copy, state_of
from tests.harness.builders import pick_fixed

BY_BUDGET = "by specified ClusterResourcePlacementDisruptionBudget, availablePlacements: "
ALLOWED, BLOCKED = f"Eviction is allowed {BY_BUDGET}", f"Eviction is blocked {BY_BUDGET}"


def guarded(copies):
    return state_of(copies, 2, budget=budget(min_available=1))


def deleted():
    state = guarded("serving")
    state.placement.meta.deleted = state.now
    return state


# The state, then Executed and the message for an eviction from cluster a, and whether it removes the binding.
CASES = {
    "no placement": (state_of("serving", placement=None), None, says.NO_PLACEMENT, False),
    "a placement that is being deleted": (deleted(), None, says.PLACEMENT_DELETING, False),
    "PickFixed": (state_of("serving", 1, policy=pick_fixed("a")), None, says.PICK_FIXED, False),
    "no binding": (guarded([copy("b")]), None, says.NO_BINDING, False),
    "two bindings": (guarded([copy("a", "going", "x"), copy("a", "new")]), None, says.SEVERAL_BINDINGS, False),
    "already going": (guarded("going"), True, says.ALREADY_GOING, False),
    "only scheduled": (guarded("new"), False, says.NOT_PLACED, False),
    "unscheduled, and never bound": (guarded("new-dropped"), False, says.NOT_PLACED, False),
    "unscheduled, but running": (guarded("dropped"), False, f"{BLOCKED}1, totalPlacements: 1", False),
    "no budget": (state_of("serving", 1, unavailable=0), True, says.NO_BUDGET, True),
    "a budget with room": (guarded("serving serving"), True, f"{ALLOWED}2, totalPlacements: 2", True),
    "the other copy is silent": (guarded("serving silent"), False, f"{BLOCKED}1, totalPlacements: 2", False),
    "a budget that does not suit": (
        state_of("serving", budget=budget(max_unavailable=1)),
        False,
        says.MISCONFIGURED,
        False,
    ),
    "it never served": (guarded("neverserved"), True, says.FAILED, True),
    "it only ever compared": (guarded("neverwritten"), True, says.FAILED, True),
    "it has failed, and another serves": (guarded("failing serving"), True, says.FAILED, True),
    "it has failed, and is all there is": (guarded("failing"), False, f"{BLOCKED}0, totalPlacements: 1", False),
    "it refused an update, and another serves": (guarded("refusing serving"), True, says.FAILED, True),
    "being applied is not failed": (guarded("updating serving"), True, f"{ALLOWED}1, totalPlacements: 2", True),
}


@pytest.mark.parametrize(("state", "executed", "message", "removes"), CASES.values(), ids=CASES)
def test_verdict(state, executed, message, removes):
    verdict = judge(state, "a")
    assert (verdict.executed, verdict.message, verdict.removal is not None) == (executed, message, removes)
    assert bool(verdict.advice) == (not executed)
    assert len(verdict.conditions) == (1 if executed is None else 2)
