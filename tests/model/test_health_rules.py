import pytest

from fleet.model.health_rules import HealthRule, State

RULE = {
    "name": "r",
    "group": "example.com",
    "kind": "Widget",
    "inProgress": "has(status.busy)",
    "failed": "status.phase == 'Broken'",
    "current": "status.phase == 'Up' && status.ready == spec.replicas",
    "message": "status.phase",
}


@pytest.mark.parametrize(
    ("status", "state", "words"),
    [
        ({"phase": "Up", "ready": 2}, State.CURRENT, ""),
        ({"phase": "Up", "ready": 1}, State.IN_PROGRESS, "by the HealthRule r: Up"),
        ({"phase": "Broken"}, State.FAILED, "has failed, by the HealthRule r: Broken"),
        ({"phase": "Broken", "busy": True}, State.IN_PROGRESS, "in progress"),
        ({"phase": "Up", "ready": 2, "observedGeneration": 1}, State.IN_PROGRESS, "yet to observe"),
        (None, State.IN_PROGRESS, "Cannot evaluate failed of the HealthRule r"),
    ],
)
def test_a_verdict(status, state, words):
    verdict = HealthRule.from_wire(RULE).judge(
        {"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status}
    )
    assert (verdict.state, words in verdict.message) == (state, True), verdict


@pytest.mark.parametrize("current", ["'yes'", "spec.many.all(a, spec.many.all(b, true))"])
def test_a_result_that_is_no_answer_is_never_available(current):
    rule = HealthRule.from_wire({"name": "r", "group": "", "kind": "A", "current": current})
    verdict = rule.judge({"metadata": {}, "spec": {"many": list(range(1000))}})
    assert (verdict.state, verdict.message.startswith("Cannot evaluate current")) == (State.IN_PROGRESS, True)


@pytest.mark.parametrize(
    ("field", "value"), [("current", "status.phase =="), ("failed", "stauts.phase"), ("group", "a.io/v1")]
)
def test_a_fault_names_its_field(field, value):
    assert list(HealthRule.from_wire(RULE | {field: value}).faults()) == [field]
