"""Placement states from a few words. Copies are named a, b, c... after their clusters."""

from string import ascii_lowercase

from fleet.api.meta import Key, Meta
from fleet.api.strategy import ApplyStrategy
from fleet.delivery.copies import Copy
from fleet.delivery.decide import decide
from fleet.delivery.intents import Action, Intent
from fleet.delivery.state import PlacementState
from fleet.model.health import Health
from fleet.model.views.binding import BOUND, SCHEDULED, UNSCHEDULED, Release
from fleet.model.views.disruption_budget import DisruptionBudget
from tests.hub.builders import placement
from tests.insight.builders import state_with
from tests.scheduler.builders import NOW, fleet_of

WEB, OLD, NEW = Key("", "web"), Release("web-0-snapshot"), Release("web-1-snapshot")
_NEVER = {"health": Health.NEVER_SERVED, "has_served": False}
TRAITS = {
    "serving": {},
    "new": {"state": SCHEDULED, "release": Release(""), **_NEVER},
    "old": {"release": OLD},
    "dropped": {"state": UNSCHEDULED},
    "marked": {"marked": True},
    "going": {"terminating": True, "health": Health.UNKNOWN},
    "degraded": {"health": Health.DEGRADED},
    "failing": {"health": Health.DEGRADED, "on_trial": True},
    "neverserved": {"on_trial": True, **_NEVER},
    "unanswered": {"health": Health.UNKNOWN},
    "updating": {"health": Health.UNKNOWN, "on_trial": True},
    "silent": {"health": Health.UNKNOWN, "silent": True},
    "refusing": {"refused": True, "on_trial": True},
    "unsent": {"unsent": True},
    "retried": {"unsent": True, "on_trial": True},
    "untrackable": {"counts_from": NOW + 30},
    "comparing": {"only_compares": True},
    "neverwritten": {"only_compares": True, "has_served": False},
    "left": {"cluster_left": True, "health": Health.UNKNOWN},
    "otherstrategy": {"strategy": ApplyStrategy(type="ServerSideApply")},
}
"""Without any, a copy is bound to the latest release and Serving. Join several with hyphens."""


def copy(cluster, traits="serving", name=None):
    fields = {"state": BOUND, "release": NEW, "strategy": ApplyStrategy(), "health": Health.SERVING}
    for trait in traits.split("-"):
        fields |= TRAITS[trait]
    return Copy(name or cluster, cluster, policy_snapshot="web-1", requests={}, **fields)


def budget(**limits):
    return DisruptionBudget(Meta.of({"metadata": {"name": "web"}}), **limits)


def state_of(copies, requested=None, *, unavailable=1, surge=1, external=False, policy=None, **fields):
    """`copies` is a list, or their traits with spaces between. With no number `requested` the policy is PickAll."""
    if isinstance(copies, str):
        copies = list(map(copy, ascii_lowercase, copies.split()))
    rolling = {"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge}}
    policy = policy or (None if requested is None else {"placementType": "PickN", "numberOfClusters": requested})
    made = placement(strategy={"type": "External"} if external else rolling, policy=policy)
    defaults = {
        "placement": made,
        "fleet": state_with(),
        "brake": False,
        "scheduler_view": fleet_of(),
        "desired": lambda _: NEW,
    }
    return PlacementState(key=WEB, copies=copies, now=NOW, requested=requested, **defaults | fields)


def held_by(rule, state, cause, bind="", update="", remove=""):
    """Asks one rule about intents for the named copies. Returns the names of those that it holds."""
    copies = {each.name: each for each in state.copies}
    intents = [Intent(Action.REMOVE, copies[name], cause) for name in remove]
    for action, names in ((Action.UPDATE, update), (Action.BIND, bind)):
        intents += [Intent(action, copies[name], cause, NEW, ApplyStrategy()) for name in names]
    return "".join(intent.copy.name for intent, _ in decide(state, intents, {cause: [rule.check]}).held)
