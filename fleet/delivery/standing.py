"""The decision on everything that follows from the state alone. Evictions and staged runs are asked for one by one."""

from fleet.delivery.decide import Plan, Rules, decide
from fleet.delivery.rules import RULES, cluster_loss, mass_deletion, object_loss
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies import (
    catch_up,
    deleted_bindings,
    deletion,
    descheduling,
    drain,
    duplicates,
    preemption,
    rollback,
    rolling_update,
    scaling,
)
from fleet.model.views.losses import RecentLosses

_STRATEGIES = (
    deleted_bindings,
    duplicates,
    drain,
    descheduling,
    preemption,
    rolling_update,
    rollback,
    catch_up,
    scaling,
)
"""What a person or a policy has asked for comes before the rollout, which can wait.

A cluster that may have a newer release goes straight to it, and is not rolled back first.
"""


def plan_delivery(state: PlacementState, rules: Rules = RULES) -> Plan:
    strategies = (deleted_bindings, deletion) if state.deleted else _STRATEGIES
    return decide(state, (intent for each in strategies for intent in each.propose(state)), rules)


def brake_memory(state: PlacementState) -> RecentLosses:
    """What the placement's annotation must say before any plan for this state is carried out."""
    memory = state.placement.recent_losses if state.placement else RecentLosses()
    if state.deleted:
        return mass_deletion.remember(state, memory)
    return object_loss.remember(state, cluster_loss.remember(state, memory))
