import re

import pytest

from fleet.delivery.intents import Cause, Hold
from fleet.delivery.rules import RULES
from tests.simulation.invariants import Violation
from tests.simulation.run import simulate

EVERY_RULE = {f"{rule.__module__.rpartition('.')[2]}.{rule.__name__}": rule for each in RULES.values() for rule in each}


def test_the_budgets_hold_and_every_placement_comes_to_rest():
    changes = simulate(seed=0, actions=30_000)
    # No cluster leaves and no binding is copied by hand, so nothing needs cleaning up.
    assert {cause for _, cause in changes} == set(Cause) - {Cause.CLEANUP}


@pytest.mark.parametrize("seed", [2138, 11020, 13098, 14160, 24159, 25180, 31079, 925831073, 925831123, 925831173])
def test_a_rare_history_holds_too(seed):
    assert simulate(seed=seed, actions=500)


@pytest.mark.parametrize("rule", EVERY_RULE.values(), ids=EVERY_RULE)
def test_a_missing_rule_is_noticed(rule):
    """If this fails for a new rule, give it an invariant, and an action that brings it into play."""
    others = {cause: [each for each in rules if each is not rule] for cause, rules in RULES.items()}
    with pytest.raises(Violation, match=" breaks "):
        simulate(seed=0, actions=200_000, rules=others, progress=False)


def test_a_rule_that_holds_for_ever_is_noticed():
    stuck = {**RULES, Cause.UNSCHEDULED: [lambda *_: Hold("Never", "never")]}
    with pytest.raises(Violation, match=r"at rest|deadlock"):
        simulate(seed=0, actions=20_000, rules=stuck)


def test_a_failure_says_how_to_repeat_it():
    no_rules = dict.fromkeys(RULES, ())
    with pytest.raises(Violation) as first:
        simulate(seed=0, actions=20_000, rules=no_rules)
    repeat, story = first.value.__notes__
    assert "The last steps" in story
    with pytest.raises(Violation) as second:
        simulate(seed=int(re.search(r"SEED=(\d+)", repeat)[1]), actions=500, rules=no_rules)
    assert second.value.__notes__ == [repeat, story]
