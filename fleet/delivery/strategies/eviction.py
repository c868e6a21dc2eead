"""Judges one eviction. Clients compare the messages exactly."""

from typing import NamedTuple

from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.delivery.copies import Copy
from fleet.delivery.counting import serving
from fleet.delivery.decide import Rules, decide
from fleet.delivery.intents import Action, Cause, Hold, Intent
from fleet.delivery.rules import RULES, dependencies, disruption_budget
from fleet.delivery.state import PlacementState
from fleet.model.health import Health

_KIND = "ClusterResourcePlacementEviction"
_BUDGET = "ClusterResourcePlacementDisruptionBudget"
NO_PLACEMENT = "Failed to find ClusterResourcePlacement targeted by eviction"
PLACEMENT_DELETING = "Found deleting ClusterResourcePlacement targeted by eviction"
PICK_FIXED = "Found ClusterResourcePlacement with PickFixed placement type targeted by eviction"
SEVERAL_BINDINGS = "Found more than one scheduler decision for placement in cluster targeted by eviction"
NO_BINDING = "Failed to find scheduler decision for placement in cluster targeted by eviction"
ALREADY_GOING = (
    "Eviction is allowed, resources propagated by placement is currently being removed from cluster targeted by "
    "eviction"
)
NOT_PLACED = "Eviction is blocked, placement has not propagated resources to target cluster yet"
FAILED = "Eviction is allowed, placement has failed"
NO_BUDGET = f"Eviction is allowed, no {_BUDGET} specified"
MISCONFIGURED = (
    f"Eviction is blocked by misconfigured {_BUDGET}, either MaxUnavailable is specified or MinAvailable is specified "
    "as a percentage for PickAll ClusterResourcePlacement"
)


class Verdict(NamedTuple):
    executed: bool | None
    """None for an eviction that is not valid."""
    message: str
    advice: str = ""
    """What the fixed message cannot say: which objects are meant, and what to do."""
    removal: Intent | None = None

    @property
    def conditions(self) -> list[Condition]:
        if self.executed is None:
            return [Condition("Valid", FALSE, f"{_KIND}Invalid", self.message)]
        status, reason = (TRUE, "Executed") if self.executed else (FALSE, "NotExecuted")
        return [
            Condition("Valid", TRUE, f"{_KIND}Valid", "Eviction is valid"),
            Condition("Executed", status, _KIND + reason, self.message),
        ]


def judge(state: PlacementState, cluster: str, rules: Rules = RULES) -> Verdict:
    if invalid := _invalid(state, cluster):
        return invalid
    (copy,) = (each for each in state.copies if each.cluster == cluster)
    if copy.terminating:
        return Verdict(True, ALREADY_GOING)
    if copy.is_unbound or not copy.has_run:
        return Verdict(False, NOT_PLACED, f"Nothing runs on {cluster} yet; evict again once the rollout has reached it")
    removal = Intent(Action.REMOVE, copy, Cause.EVICTION)
    for _, hold in decide(state, [removal], rules).held:
        return _refusal(state, copy, hold)
    if copy.health in (Health.DEGRADED, Health.NEVER_SERVED) or copy.refused or copy.unsent or copy.only_compares:
        return Verdict(True, FAILED, removal=removal)
    message = NO_BUDGET if state.budget is None else f"Eviction is allowed {_by_budget(state)}"
    return Verdict(True, message, removal=removal)


def _refusal(state: PlacementState, copy: Copy, hold: Hold) -> Verdict:
    if hold.reason == disruption_budget.INVALID:
        return Verdict(False, MISCONFIGURED, hold.message)
    if state.missing_crd or hold.reason == dependencies.STILL_NEEDED:
        return Verdict(False, f"Eviction is blocked, {hold.message}")
    advice = f"{state.key} cannot spare {copy.cluster}: {hold.message}"
    return Verdict(False, f"Eviction is blocked {_by_budget(state)}", advice)


def _by_budget(state: PlacementState) -> str:
    return f"by specified {_BUDGET}, availablePlacements: {serving(state)}, totalPlacements: {len(state.copies)}"


def _invalid(state: PlacementState, cluster: str) -> Verdict | None:
    placement, name = state.placement, state.key.name
    if placement is None:
        return Verdict(None, NO_PLACEMENT, "spec.placementName must name a ClusterResourcePlacement")
    if placement.meta.terminating:
        return Verdict(None, PLACEMENT_DELETING, f"cluster resource placement {name} is being deleted")
    if placement.placement_type == "PickFixed":
        advice = "cluster resource placement policy type PickFixed is not supported"
        return Verdict(None, PICK_FIXED, f"{advice}; remove {cluster} from the clusterNames of {name}")
    count = sum(each.cluster == cluster for each in state.copies)
    if count > 1:
        return Verdict(None, SEVERAL_BINDINGS, f"{name} is already being replaced on {cluster}; evict again shortly")
    if count == 0:
        clusters = sorted({each.cluster for each in state.copies})
        where = f"evict it from one of {', '.join(clusters[:10])}" if clusters else "it is on no cluster"
        return Verdict(None, NO_BINDING, f"{name} is not placed on {cluster}; {where}")
    return None
