from dataclasses import replace

import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import scheduler_consent
from fleet.scheduler.amounts import read_reported
from fleet.scheduler.binding import BOUND, SCHEDULED
from tests.delivery.builders import copy, held_by, state_of
from tests.scheduler import builders as scheduling


def view(state, **policy):
    known = replace(scheduling.binding("a", state=state), name="a")
    return scheduling.fleet_of(scheduling.cluster("a", cpu="8"), scheduling.placement(1, **policy), known)


def asking(traits, cpus):
    return replace(copy("a", traits), requests=read_reported({"cpu": str(cpus)}))


# The state, who asks, for what, and which copies are held.
CASES = {
    "an ordinary placement needs none": (
        state_of([copy("a", "new")], 1, scheduler_view=view(SCHEDULED)),
        Cause.ROLLOUT,
        {"bind": "a"},
        "",
    ),
    "a gang's member waits for the others": (
        state_of([copy("a", "new")], 1, scheduler_view=view(SCHEDULED, gang="db")),
        Cause.ROLLOUT,
        {"bind": "a"},
        "a",
    ),
    "room that is still there": (
        state_of([asking("new", 4)], 1, scheduler_view=view(SCHEDULED, requests={"cpu": "4"})),
        Cause.ROLLOUT,
        {"bind": "a"},
        "",
    ),
    "room that has gone": (
        state_of([asking("new", 9)], 1, scheduler_view=view(SCHEDULED, requests={"cpu": "9"})),
        Cause.RUN,
        {"bind": "a"},
        "a",
    ),
    "an update waits for raised requests": (
        state_of([asking("old", 2)], 1, scheduler_view=view(BOUND, requests={"cpu": "4"})),
        Cause.ROLLOUT,
        {"update": "a"},
        "a",
    ),
    "until they are granted": (
        state_of([asking("old", 4)], 1, scheduler_view=view(BOUND, requests={"cpu": "4"})),
        Cause.ROLLOUT,
        {"update": "a"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_scheduler_consent(state, cause, asked, held):
    assert held_by(scheduler_consent, state, cause, **asked) == held
