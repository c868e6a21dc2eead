"""The decision on everything that follows from the state alone. Evictions and staged runs are asked for one by one."""

from fleet.delivery.decide import Plan, Rules, decide
from fleet.delivery.rules import RULES
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies import deletion, descheduling, drain, duplicates, rolling_update

_STRATEGIES = (duplicates, drain, descheduling, rolling_update)
"""What a person or a policy has asked for comes before the rollout, which can wait."""


def plan_delivery(state: PlacementState, rules: Rules = RULES) -> Plan:
    strategies = (deletion,) if state.deleted else _STRATEGIES
    return decide(state, (intent for each in strategies for intent in each.propose(state)), rules)
