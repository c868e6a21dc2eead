import pytest

from fleet.api import conditions
from fleet.api.conditions import FALSE, TRUE, UNKNOWN, Condition

APPLIED = Condition("Applied", TRUE, "Done", "all applied", generation=2, since=100.0)
AVAILABLE = Condition("Available", FALSE, "Waiting", generation=2, since=100.0)


def test_the_wire_form_is_read_back_unchanged():
    wire = conditions.write_conditions([APPLIED, AVAILABLE])
    assert wire[0] == {
        "type": "Applied",
        "status": "True",
        "reason": "Done",
        "message": "all applied",
        "observedGeneration": 2,
        "lastTransitionTime": "1970-01-01T00:01:40Z",
    }
    assert conditions.read_conditions({"conditions": wire}) == (APPLIED, AVAILABLE)


@pytest.mark.parametrize("holder", [None, {}, {"conditions": None}])
def test_a_missing_list_reads_as_empty(holder):
    assert conditions.read_conditions(holder) == ()


QUESTIONS = {
    "true": ("Applied", None, (True, False)),
    "false": ("Available", 2, (False, True)),
    "unknown": ("Ready", None, (False, False)),
    "absent": ("Joined", None, (False, False)),
    "true of another generation": ("Applied", 3, (False, False)),
    "false of another generation": ("Available", 1, (False, False)),
}


@pytest.mark.parametrize(("type_", "generation", "answers"), QUESTIONS.values(), ids=QUESTIONS.keys())
def test_asking_whether_it_is_true_or_false(type_, generation, answers):
    held = (APPLIED, AVAILABLE, Condition("Ready", UNKNOWN, "Pending"))
    assert (conditions.is_true(held, type_, generation), conditions.is_false(held, type_, generation)) == answers


@pytest.mark.parametrize(
    ("type_", "status", "since"), [("Applied", TRUE, 100), ("Applied", FALSE, 200), ("New", TRUE, 200)]
)
def test_the_transition_time_moves_only_with_the_status(type_, status, since):
    stamped = conditions.stamped([Condition(type_, status, "Other")], [APPLIED, AVAILABLE], 3, 200.7)
    assert stamped == (Condition(type_, status, "Other", "", 3, since),)


@pytest.mark.parametrize(("length", "stored"), [(4096, "x" * 4096), (4097, "x" * 4093 + "...")], ids=["kept", "cut"])
def test_a_long_message_is_cut(length, stored):
    assert conditions.stamped([APPLIED._replace(message="x" * length)], [], 1, 0)[0].message == stored


def test_setting_a_condition_replaces_it_in_place_or_appends_it():
    failed, ready = Condition("Applied", FALSE, "Failed", "", 3, 200), Condition("Ready", TRUE, "Ready", "", 3, 200)
    assert conditions.with_condition((APPLIED, AVAILABLE), failed, 3, 200) == (failed, AVAILABLE)
    assert conditions.with_condition((APPLIED,), ready, 3, 200) == (APPLIED, ready)
