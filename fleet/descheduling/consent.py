"""Asks the delivery decision whether a copy could go, so that the descheduler keeps no budget of its own."""

from collections.abc import Callable, Iterable, Sequence

from fleet.delivery.decide import decide
from fleet.delivery.intents import Action, Cause, Hold, Intent
from fleet.delivery.rules import RULES, cluster_loss, shares
from fleet.delivery.state import PlacementState

HoldOnRemoval = Callable[[Sequence[str]], Hold | None]
"""Given the names of bindings to remove one after another, what would hold the last."""

_LATER = (cluster_loss.check, shares.check)
"""These are left to the delivery controller: the brake's hold has a token, and shares move once a copy is to go."""
_RULES = {cause: [each for each in rules if each not in _LATER] for cause, rules in RULES.items()}


def hold_on_removal(state: PlacementState, bindings: Sequence[str]) -> Hold | None:
    cause = Cause.DESCHEDULING if state.requested is None else Cause.MOVE
    return holds_on_removals(state, bindings, cause).get(bindings[-1])


def holds_on_removals(state: PlacementState, bindings: Iterable[str], cause: Cause) -> dict[str, Hold]:
    copies = {each.name: each for each in state.copies}
    plan = decide(state, [Intent(Action.REMOVE, copies[name], cause) for name in bindings if name in copies], _RULES)
    return {intent.copy.name: hold for intent, hold in plan.held}
