from dataclasses import replace

import pytest

from fleet.api.conditions import Condition, write_conditions
from fleet.hub.eviction import verdict as says
from fleet.hub.eviction.budget import Budget, Census
from fleet.hub.eviction.verdict import judge
from fleet.hub.views.work import Work
from tests.staged.model import NOW, WAS_BOUND, binding, placement, policy_for, true

BUDGETS = {
    "none may go": (Budget(max_unavailable="0%"), Census(3, 3, 3), 0),
    "maxUnavailable rounds up": (Budget(max_unavailable="10%"), Census(3, 3, 3), 1),
    "one is down already": (Budget(max_unavailable=1), Census(2, 3, 3), 0),
    "a copy that was never replaced is still missing": (Budget(max_unavailable=1), Census(2, 2, 3), 0),
    "half must stay": (Budget(min_available="50%"), Census(3, 3, 3), 1),
    "minAvailable rounds up": (Budget(min_available="67%"), Census(3, 3, 3), 0),
    "PickAll with room": (Budget(min_available=2), Census(5, 5, None), 3),
    "PickAll with nothing available": (Budget(min_available=0), Census(0, 1, None), 0),
    "PickAll has no percentages": (Budget(min_available="1%"), Census(5, 5, None), 0),
    "an empty budget": (Budget(), Census(3, 3, 3), 0),
}


@pytest.mark.parametrize(("budget", "census", "removable"), BUDGETS.values(), ids=BUDGETS)
def test_budget(budget, census, removable):
    assert budget.removable(census) == removable


def test_copies_that_are_going_or_unreachable_are_not_available():
    bindings = [binding("a"), binding("b", deleting=True), binding("c")]
    assert Census.of(policy_for(3), bindings, unreachable={"c"}) == Census(1, 3, 3)


def failing(type_, reason, age=0):
    return binding("a", conditions=(Condition(type_, "False", reason, "", 1, NOW - age),))


BLOCKED = "Eviction is blocked by specified ClusterResourcePlacementDisruptionBudget, availablePlacements: "
REFUSED = replace(failing("Applied", "NotAllWorkHaveBeenApplied"), problems={"failedPlacements": [{}]})
COPIES = {
    "no binding": ([], None, says.NO_BINDING),
    "two bindings": ([binding("a", deleting=True), binding("a", "Scheduled")], None, says.SEVERAL_BINDINGS),
    "already going": ([binding("a", deleting=True)], True, says.ALREADY_GOING),
    "only scheduled": ([binding("a", "Scheduled")], False, says.NOT_PLACED),
    "unscheduled, and never bound": ([binding("a", "Unscheduled")], False, says.NOT_PLACED),
    "unscheduled, but running": ([binding("a", "Unscheduled", annotations=WAS_BOUND)], False, BLOCKED + "1"),
    "refused by the member": ([REFUSED], True, says.FAILED),
    "only reports differences": ([binding("a", conditions=true("DiffReported"))], True, says.FAILED),
    "being applied is not failed": ([failing("Applied", "ApplyInProgress")], False, BLOCKED + "0"),
    "starting is not failed": ([failing("Available", "NotAllWorkAreAvailable", 599)], False, BLOCKED + "0"),
    "never started": ([failing("Available", "NotAllWorkAreAvailable", 601)], True, says.FAILED),
}


@pytest.mark.parametrize(("bindings", "executed", "message"), COPIES.values(), ids=COPIES)
def test_under_a_budget_that_spares_nothing(bindings, executed, message):
    verdict = judge("a", placement(), bindings, Budget(min_available=1), NOW)
    assert verdict.executed is executed
    assert verdict.message.startswith(message)
    assert (verdict.delete is not None) == (message == says.FAILED)


def test_a_bad_override_does_not_make_a_serving_copy_free_to_evict():
    arguments = "a", placement(), [failing("Overridden", "OverriddenFailed")], Budget(min_available=1), NOW
    assert judge(*arguments).executed
    assert not judge(*arguments, works=[work(available="True")]).executed


def work(generation=1, available="False", changed_after=0):
    conditions = [
        Condition("Applied", "True", "Applied", "", generation, NOW - 60),
        Condition("Available", available, "Reported", "", generation, NOW - 60 + changed_after),
    ]
    metadata = {"name": "web-work", "namespace": "fleet-member-a", "generation": generation}
    return Work.of({"metadata": metadata, "spec": {}, "status": {"conditions": write_conditions(conditions)}})


UNAVAILABLE = failing("Available", "NotAllWorkAreAvailable")
HISTORIES = {
    "a first release that never came up": ([work(available="True"), work()], True),
    "an update": ([work(generation=2)], False),
    "an update that adds a Work": ([work(generation=2, available="True"), work()], False),
    "a pod is restarting": ([work(changed_after=30)], False),
}


@pytest.mark.parametrize(("works", "executed"), HISTORIES.values(), ids=HISTORIES)
def test_only_a_copy_that_has_never_served_passes_the_budget_at_once(works, executed):
    verdict = judge("a", placement(), [UNAVAILABLE], Budget(min_available=1), NOW, works=works)
    assert (verdict.executed, verdict.message == says.FAILED) == (executed, executed)
    assert executed or "unavailable for 10 minutes" in verdict.advice


@pytest.mark.parametrize("budget", [None, Budget(min_available=0)])
def test_an_unavailable_copy_that_may_go_is_called_failed(budget):
    verdict = judge("a", placement(), [UNAVAILABLE, binding("b")], budget, NOW, works=[work(generation=2)])
    assert (verdict.message, verdict.delete) == (says.FAILED, UNAVAILABLE)


def test_placements_that_cannot_be_evicted():
    going = placement()
    going.meta.deleted = NOW
    fixed = placement({"placementType": "PickFixed", "clusterNames": ["a"]})
    verdicts = [judge("a", each, [binding("a")], None, NOW) for each in (None, going, fixed)]
    assert [each.message for each in verdicts] == [says.NO_PLACEMENT, says.PLACEMENT_DELETING, says.PICK_FIXED]
    assert all(each.advice and each.delete is None and len(each.conditions) == 1 for each in verdicts)
