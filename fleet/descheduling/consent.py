"""Asks the delivery decision whether a copy could go, so that the descheduler keeps no budget of its own."""

from collections.abc import Callable, Sequence

from fleet.delivery.decide import decide
from fleet.delivery.intents import Action, Cause, Hold, Intent
from fleet.delivery.rules import RULES, cluster_loss
from fleet.delivery.state import PlacementState

HoldOnRemoval = Callable[[Sequence[str]], Hold | None]
"""Given the names of bindings to remove one after another, what would hold the last."""

_RULES = {cause: [each for each in rules if each is not cluster_loss.check] for cause, rules in RULES.items()}
"""The brake is left to the delivery controller, whose hold reaches the placement's status with its token."""


def hold_on_removal(state: PlacementState, bindings: Sequence[str]) -> Hold | None:
    copies = {each.name: each for each in state.copies}
    cause = Cause.DESCHEDULING if state.requested is None else Cause.MOVE
    plan = decide(state, [Intent(Action.REMOVE, copies[name], cause) for name in bindings if name in copies], _RULES)
    return next((hold for intent, hold in plan.held if intent.copy.name == bindings[-1]), None)
