"""Strategies and rules together, as the controller asks them."""

import pytest

from fleet.api.meta import Key
from fleet.delivery.decide import summarize
from fleet.delivery.intents import Action, Cause
from fleet.delivery.rules import RULES
from fleet.delivery.standing import plan_delivery
from tests.delivery.builders import NEW, budget, state_of
from tests.harness.builders import pick_all, pick_fixed

_SIGNS = {Action.BIND: "+", Action.UPDATE: "~", Action.REMOVE: "-"}

# The state; what is granted, with + to bind, ~ to update and - to remove; and what is held.
CASES = {
    "a settled placement needs nothing": (state_of("serving serving", 2), "", ""),
    "a first rollout is not paced": (state_of("new new new", 3, surge=0), "+a +b +c", ""),
    "each copy that comes up frees one slot": (state_of("serving updating old old", 4, unavailable=2), "~c", "~d"),
    "degraded copies go first": (state_of("old old old-degraded", 3), "~c", "~a ~b"),
    "a move makes before it breaks": (state_of("dropped dropped new new", 2, unavailable=0), "+c", "-a -b +d"),
    "a replacement lets one old copy go": (state_of("dropped dropped serving new", 2, unavailable=0), "-a", "-b +d"),
    "a degraded copy is replaced first, whatever the budget": (state_of("dropped-degraded new", 1), "+b", "-a"),
    "removals and an update share the budget": (state_of("dropped dropped old"), "-a -b ~c", ""),
    "updates wait for the scheduler to drop the surplus": (state_of("old old old", 1, fulfilled=None), "", ""),
    "nothing is bound to an unknown release": (state_of("new old dropped", 2, desired=None), "-c", ""),
    "a spoilt policy snapshot stops the rollout": (state_of("old dropped", 1, has_policy=False), "", ""),
    "a new apply strategy is budgeted": (state_of("otherstrategy otherstrategy", 2), "~a", "~b"),
    "and waits for the revision of new selectors": (
        state_of("otherstrategy", 1, desired=None, has_current_selection=False),
        "",
        "",
    ),
    "a binding on a cluster that left goes unasked": (state_of("dropped-left", 1, unavailable=0), "-a", ""),
    "under External only runs deliver": (state_of("new old dropped", 2, external=True), "", ""),
    "a deleted placement leaves every cluster": (state_of("old going new", 3, deleted=True), "-a -c", ""),
    "an absent one leaves none": (state_of("old dropped", placement=None), "", ""),
    "a duplicate goes unasked": (state_of("serving", 1, unavailable=0, duplicates={"a"}), "-a", ""),
    "a drain comes before an update": (state_of("old old", 2, draining={"b"}), "-b", "~a"),
    "nothing is bound on a draining cluster": (state_of("new", 1, draining={"a"}), "-a", ""),
    "a drain leaves what PickFixed names": (state_of("serving", 1, policy=pick_fixed("a"), draining={"a"}), "", ""),
    "and what would come back": (
        state_of("serving", policy=pick_all(tolerations=[{"operator": "Exists"}]), draining={"a"}),
        "",
        "",
    ),
    "a drain does not hurry a copy that waits for its replacement": (
        state_of("dropped-degraded neverserved", 1, draining={"a"}),
        "",
        "-a",
    ),
    "a drain waits for residents": (state_of("serving", 1, draining={"a"}, residents={"a": Key("n", "t")}), "", "-a"),
    "a drain and the descheduler share a budget": (
        state_of("serving marked serving", budget=budget(min_available=2), draining={"a"}, descheduled={"b"}),
        "-a",
        "-b",
    ),
    "a mark alone removes nothing": (state_of("marked serving"), "", ""),
    "nor does a request whose mark is gone": (state_of("serving serving", descheduled={"a"}), "", ""),
    "a move keeps the disruption budget": (
        state_of("dropped-marked serving", 1, budget=budget(min_available=2)),
        "",
        "-a",
    ),
    "a scale-down does not": (state_of("dropped serving", 1, budget=budget(min_available=2)), "-a", ""),
}


def in_signs(intents):
    return " ".join(_SIGNS[each.action] + each.copy.name for each in intents)


@pytest.mark.parametrize(("state", "granted", "held"), CASES.values(), ids=CASES)
def test_one_decision(state, granted, held):
    plan = plan_delivery(state)
    assert (in_signs(plan.granted), in_signs(intent for intent, _ in plan.held)) == (granted, held)


def test_a_new_apply_strategy_rides_along_with_a_new_release():
    (update,) = plan_delivery(state := state_of("old-otherstrategy", 1)).granted
    assert (update.release, update.strategy) == (NEW, state.placement.apply_strategy)


def test_copies_that_wait_alike_are_reported_together():
    holds = summarize(plan_delivery(state_of("old-silent old old", 3)).held)
    assert [(each.action, each.cause, each.reason, each.clusters) for each in holds] == [
        ("Update", "Rollout", "ClusterUnreachable", ("a",)),
        ("Update", "Rollout", "MaxUnavailable", ("b", "c")),
    ]


def test_every_cause_has_its_rules():
    assert set(RULES) == set(Cause)
