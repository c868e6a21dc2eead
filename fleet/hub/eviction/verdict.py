"""Judges one eviction. Pure. Clients compare the messages exactly."""

from collections.abc import Collection
from typing import NamedTuple

from fleet.api import names
from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.hub.eviction.budget import Budget, Census
from fleet.hub.rollout.health import was_refused
from fleet.hub.views.binding import BOUND, UNSCHEDULED, Binding
from fleet.hub.views.placement import Placement
from fleet.hub.views.work import Work

STARTUP_SECONDS = 600
"""How long a workload that is not available is taken to be starting: a Deployment's default progress deadline."""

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
    delete: Binding | None = None

    @property
    def conditions(self) -> list[Condition]:
        if self.executed is None:
            return [Condition("Valid", FALSE, f"{_KIND}Invalid", self.message)]
        status, reason = (TRUE, "Executed") if self.executed else (FALSE, "NotExecuted")
        return [
            Condition("Valid", TRUE, f"{_KIND}Valid", "Eviction is valid"),
            Condition("Executed", status, _KIND + reason, self.message),
        ]


def judge(
    cluster: str,
    placement: Placement | None,
    bindings: Collection[Binding],
    budget: Budget | None,
    now: float,
    *,
    works: Collection[Work] = (),
    unreachable: Collection[str] = (),
) -> Verdict:
    """`bindings` are all of the placement's, in any state. `works` are those of its copy on `cluster`."""
    if placement is None:
        return Verdict(None, NO_PLACEMENT, "spec.placementName must name a ClusterResourcePlacement")
    if invalid := _invalid(cluster, placement, bindings):
        return invalid
    (binding,) = (each for each in bindings if each.cluster == cluster)
    if binding.meta.terminating:
        return Verdict(True, ALREADY_GOING)
    if not _is_placed(binding):
        return Verdict(False, NOT_PLACED, f"Nothing runs on {cluster} yet; evict again once the rollout has reached it")
    if binding.fresh("DiffReported") or _has_failed(binding, works, now):
        return Verdict(True, FAILED, delete=binding)
    verdict = _by_budget(placement, binding, budget, Census.of(placement.policy, bindings, unreachable))
    # Clients expect this message for any unhealthy copy, and here the doubt about it has cost nothing.
    unhealthy = was_refused(binding) or _unavailable_since(binding) is not None
    return verdict._replace(message=FAILED) if verdict.executed and unhealthy else verdict


def _by_budget(placement: Placement, binding: Binding, budget: Budget | None, census: Census) -> Verdict:
    if budget is None:
        return Verdict(True, NO_BUDGET, delete=binding)
    if fault := budget.fault(census.wanted):
        return Verdict(False, MISCONFIGURED, f"{fault}; give the budget a whole number as minAvailable")
    by_budget = f"by specified {_BUDGET}, availablePlacements: {census.available}, totalPlacements: {census.total}"
    if budget.removable(census):
        return Verdict(True, f"Eviction is allowed {by_budget}", delete=binding)
    name, cluster = placement.meta.name, binding.cluster
    advice = f"The budget of {name} cannot spare {cluster}; evict again once more copies are available"
    if _unavailable_since(binding) is not None:
        advice += f", or once this one has been unavailable for {STARTUP_SECONDS // 60} minutes"
    return Verdict(False, f"Eviction is blocked {by_budget}", advice)


def _invalid(cluster: str, placement: Placement, bindings: Collection[Binding]) -> Verdict | None:
    name = placement.meta.name
    if placement.meta.terminating:
        return Verdict(None, PLACEMENT_DELETING, f"cluster resource placement {name} is being deleted")
    if placement.placement_type == "PickFixed":
        advice = "cluster resource placement policy type PickFixed is not supported"
        return Verdict(None, PICK_FIXED, f"{advice}; remove {cluster} from the clusterNames of {name}")
    count = sum(each.cluster == cluster for each in bindings)
    if count > 1:
        return Verdict(None, SEVERAL_BINDINGS, f"{name} is already being replaced on {cluster}; evict again shortly")
    if count == 0:
        clusters = sorted({each.cluster for each in bindings})
        where = f"evict it from one of {', '.join(clusters[:10])}" if clusters else "it is on no cluster"
        return Verdict(None, NO_BINDING, f"{name} is not placed on {cluster}; {where}")
    return None


def _is_placed(binding: Binding) -> bool:
    before = binding.meta.annotations.get(names.PREVIOUS_BINDING_STATE)
    return binding.state == BOUND or (binding.state == UNSCHEDULED and before == BOUND)


def _has_failed(binding: Binding, works: Collection[Work], now: float) -> bool:
    """A copy that may be serving, as in the middle of an update, has not failed, and answers to the budget."""
    reports = [work.fresh("Available") for work in works]
    if reports and all(each is not None and each.is_true for each in reports):
        return False
    if (since := _unavailable_since(binding)) is None:
        return was_refused(binding)
    first_release = all(work.meta.generation == 1 for work in works)
    return now - since > STARTUP_SECONDS or (first_release and any(map(_never_came_up, works)))


def _unavailable_since(binding: Binding) -> float | None:
    available = binding.fresh("Available")
    return available.since if available is not None and available.is_false else None


def _never_came_up(work: Work) -> bool:
    applied, available = work.fresh("Applied"), work.fresh("Available")
    return applied is not None and available is not None and available.is_false and available.since <= applied.since
