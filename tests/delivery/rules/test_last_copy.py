import pytest

from fleet.delivery.intents import Cause
from fleet.delivery.rules import last_copy
from fleet.model.views.cluster import CORDON
from tests.delivery.builders import budget, held_by, state_of
from tests.scheduler import builders as scheduling


def cordoned(*names):
    """All but `dev` meet the placement's affinity."""
    clusters = [
        scheduling.cluster(name, {"env": "dev" if name == "dev" else "prod"}, taints=[CORDON._asdict()])
        for name in names
    ]
    return scheduling.fleet_of(*clusters, scheduling.placement(require=[scheduling.labelled(env="prod")]))


# The state, who asks, for what, and which copies are held.
CASES = {
    "descheduling leaves one": (state_of("serving serving"), Cause.DESCHEDULING, {"remove": "ab"}, "b"),
    "and leaves a degraded one if nothing serves": (
        state_of("degraded silent"),
        Cause.DESCHEDULING,
        {"remove": "a"},
        "a",
    ),
    "but not one that never served": (state_of("neverserved"), Cause.DESCHEDULING, {"remove": "a"}, ""),
    "two drains at once leave one": (
        state_of("serving serving", scheduler_view=cordoned("a", "b")),
        Cause.DRAIN,
        {"remove": "ab"},
        "b",
    ),
    "also once the first copy has gone": (
        state_of("serving", scheduler_view=cordoned("a", "b")),
        Cause.DRAIN,
        {"remove": "a"},
        "a",
    ),
    "the only cluster that fits may be drained": (
        state_of("serving", scheduler_view=cordoned("a", "dev")),
        Cause.DRAIN,
        {"remove": "a"},
        "",
    ),
    "a disruption budget speaks for itself": (
        state_of("serving", scheduler_view=cordoned("a", "b"), budget=budget(min_available=0)),
        Cause.DRAIN,
        {"remove": "a"},
        "",
    ),
    "PickN has its number to keep": (
        state_of("serving", 1, scheduler_view=cordoned("a", "b")),
        Cause.DRAIN,
        {"remove": "a"},
        "",
    ),
}


@pytest.mark.parametrize(("state", "cause", "asked", "held"), CASES.values(), ids=CASES)
def test_last_copy(state, cause, asked, held):
    assert held_by(last_copy, state, cause, **asked) == held
