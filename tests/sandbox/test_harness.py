"""The harness must be able to fail a test."""

import pytest

from tests.harness import Refused, assert_condition, consistently, eventually


def test_eventually_returns_the_first_true_result():
    answers = iter([None, False, [], "found"])
    assert eventually(lambda: next(answers)) == "found"


def test_eventually_shows_the_last_failure():
    def never():
        raise AssertionError("still pending")

    with pytest.raises(AssertionError, match="still pending"):
        eventually(never, timeout=0.05)


def test_eventually_does_not_wait_out_a_refusal():
    attempts = []

    def forbidden():
        attempts.append(1)
        raise Refused(403, b"no")

    with pytest.raises(Refused):
        eventually(forbidden)
    assert len(attempts) == 1


def test_consistently_fails_on_one_lapse():
    answers = iter([True, False, True])
    with pytest.raises(AssertionError):
        consistently(lambda: next(answers), seconds=30)


def test_a_condition_of_an_older_generation_does_not_count():
    status = {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}
    assert_condition({"metadata": {"generation": 1}, "status": status}, "Ready")
    with pytest.raises(AssertionError, match="out of date"):
        assert_condition({"metadata": {"generation": 2}, "status": status}, "Ready")
