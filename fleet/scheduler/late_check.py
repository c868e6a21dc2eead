"""The last look at capacity, group limits and gangs, just before a binding is bound.

It asks less than the filters do, so a binding that it turns away is never picked again on the same facts.
"""

from collections.abc import Collection

from fleet.scheduler.amounts import covers, show
from fleet.scheduler.binding import BOUND, SCHEDULED, Binding
from fleet.scheduler.gang import ADMITTED, Gang
from fleet.scheduler.group import Rule
from fleet.scheduler.policy import Placement, Policy
from fleet.scheduler.view import FleetView


def why_not_update(binding: Binding, policy: Policy) -> str | None:
    """A new revision may need the raised requests, so it waits until the scheduler has granted them."""
    if covers(binding.requests, policy.requests):
        return None
    return f"the placement's raised requests have not been granted on {binding.cluster}"


def why_not_bind(binding: Binding, placement: Placement, fleet: FleetView) -> str | None:
    """Why a `Scheduled` binding may not become `Bound` just now."""
    policy = placement.policy
    if not policy.extended:
        return None
    if binding.snapshot != placement.snapshot:
        return "the scheduler has not placed it under the latest policy"
    if policy.gang:
        if (gang := fleet.gangs.get(policy.gang)) is None or not gang.released:
            return f'the gang "{policy.gang}" does not have all of its bindings yet'
        if _is_recorded(binding, gang):
            return gang_objection(gang, fleet)
    return _objection(binding, placement, fleet, ())


def must_withdraw(binding: Binding, placement: Placement, fleet: FleetView) -> bool:
    """Whether a `Scheduled` binding has lost. Those of a gang's record lose together, when the gang waits again."""
    if gang := fleet.gangs.get(placement.policy.gang):
        if gang.phase != ADMITTED:
            return True
        if _is_recorded(binding, gang):
            return False
    return _objection(binding, placement, fleet, ()) is not None


def gang_objection(gang: Gang, fleet: FleetView) -> str | None:
    """Checks all of a record's bindings at once. When the first has been bound, the rest follow unasked."""
    if _has_started(gang, fleet):
        return None
    cohort = [
        binding
        for member in fleet.gang_members(gang.name)
        for binding in fleet.bindings_of(member.key)
        if binding.state == SCHEDULED and not binding.deleting and _is_recorded(binding, gang)
    ]
    keys = {binding.key for binding in cohort}
    for binding in cohort:
        if objection := _objection(binding, fleet.placements[binding.placement], fleet, keys):
            return f"{binding.placement} on {binding.cluster}: {objection}"
    return None


def _objection(binding: Binding, placement: Placement, fleet: FleetView, cohort: Collection[object]) -> str | None:
    if not fleet.is_live(binding.cluster):
        return None
    cluster = fleet.clusters[binding.cluster]

    def counts(other: Binding) -> bool:
        if other.placement == binding.placement and (
            other.cluster == binding.cluster or other.marked or other.snapshot != binding.snapshot
        ):
            return False
        return other.key in cohort or _is_committed(other, fleet)

    charged = fleet.charged_on(cluster.name)
    for resource, amount in binding.requests.items():
        allocatable = cluster.allocatable.get(resource, 0)
        if amount <= allocatable - sum([other.requests.get(resource, 0) for other in charged]):
            continue  # There is room whichever of them count, and finding that out is the costly part.
        left = allocatable - sum(other.requests.get(resource, 0) for other in filter(counts, charged))
        if amount > left:
            return (
                f"needs {resource} {show(resource, amount)}, and bound placements leave {show(resource, max(left, 0))}"
            )
    for group in filter(None, map(fleet.groups.get, placement.policy.groups)):
        occupied = fleet.clusters_of(filter(counts, fleet.group_bindings(group.name)))
        for limit in (each for each in group.limits if each.hard):
            if (domain := limit.domain(cluster)) is None:
                return f'group "{group.name}" needs the label {limit.key}, which the cluster lacks'
            if (count := limit.census(occupied)[domain]) >= limit.max:
                return f'group "{group.name}" allows {limit.max} in {limit.describe(domain)} and has {count} bound'
        if group.colocate and group.colocate.hard and (why := _why_apart(binding, group.name, group.colocate, fleet)):
            return why
    return None


def _why_apart(binding: Binding, group: str, rule: Rule, fleet: FleetView) -> str | None:
    """One shared domain is enough, for the first member may span several and be bound after those that follow it."""
    if (domain := rule.domain(fleet.clusters[binding.cluster])) is None:
        return f'group "{group}" needs the label {rule.key}, which the cluster lacks'
    members = [each for each in fleet.group_bindings(group) if not each.released]
    own = [each for each in members if each.placement == binding.placement]
    # A member that is being moved may be the first to leave a dead cluster.
    if any(each.marked or each.replaces for each in own):
        return None
    others = [each for each in members if each.placement != binding.placement]
    bound = rule.census(fleet.clusters_of(each for each in others if _is_committed(each, fleet)))
    shared = rule.census(fleet.clusters_of(own)) & rule.census(fleet.clusters_of(others))
    if bound.keys() - {None} and not shared.keys() - {None}:
        return f'group "{group}" keeps its members together and has none in {rule.describe(domain)}'
    return None


def _is_committed(binding: Binding, fleet: FleetView) -> bool:
    if binding.released:
        return False
    if binding.state == BOUND:
        return True
    placement = fleet.placements.get(binding.placement)
    gang = fleet.gangs.get(placement.policy.gang) if placement else None
    return gang is not None and gang.released and _is_recorded(binding, gang) and _has_started(gang, fleet)


def _is_recorded(binding: Binding, gang: Gang) -> bool:
    return any(
        (each.placement, each.snapshot) == (binding.placement, binding.snapshot)
        and any(pick.cluster == binding.cluster for pick in each.picks)
        for each in gang.record
    )


def _has_started(gang: Gang, fleet: FleetView) -> bool:
    return gang.released and any(
        binding.state == BOUND and not binding.deleting
        for member in fleet.gang_members(gang.name)
        for binding in fleet.bindings_of(member.key)
    )
