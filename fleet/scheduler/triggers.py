"""Which changes could alter a placement's outcome. Whatever cannot runs no cycle."""

from dataclasses import dataclass
from typing import Self

from fleet.scheduler.amounts import covers
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.ledger import Balance, ReservedRoom
from fleet.scheduler.policy import PICK_ALL, PICK_FIXED, Placement
from fleet.scheduler.view import FleetView


@dataclass(frozen=True, slots=True)
class ClusterChange:
    old: Cluster
    new: Cluster
    opened: bool
    """Its labels changed, it lost a taint, or it became eligible."""
    restated: bool
    """It is refused for another reason than before."""
    namespaces: bool
    readings: bool
    """A property or its usage changed."""

    @classmethod
    def between(cls, old: Cluster | None, new: Cluster, now: float) -> Self:
        why = new.why_ineligible(now)
        if old is None:
            return cls(new, new, why is None, True, False, False)
        # Two heartbeats that both came too late differ in their time alone, which is not worth a cycle.
        before = old.why_ineligible(now)
        opened = old.labels != new.labels or not set(old.taints) <= set(new.taints) or (bool(before) and not why)
        restated = old.taints != new.taints or (before or "").partition("(")[0] != (why or "").partition("(")[0]
        namespaces = (old.reports_namespaces, old.namespaces) != (new.reports_namespaces, new.namespaces)
        return cls(old, new, opened, restated, namespaces, _readings(old) != _readings(new))

    def __bool__(self) -> bool:
        return self.opened or self.restated or self.namespaces or self.readings

    def concerns(self, placement: Placement, fleet: FleetView) -> bool:
        """For a placement whose outcome is open. What its requests need is for `gains_room` to say."""
        policy, old, new = placement.policy, self.old, self.new
        if policy.type == PICK_FIXED and new.name not in policy.cluster_names:
            return bool(policy.groups) and self.opened
        if self.opened or (self.restated and policy.type != PICK_ALL):
            return True
        if self.namespaces and _has_namespace(old, placement) != _has_namespace(new, placement):
            return True
        if not self.readings and not (self.restated and any(term.expressions for term in policy.required)):
            return False
        if (profile := fleet.profiles.get(policy.profile)) and profile.has_installed_plugins:
            return True
        looks = any(term.properties or term.expressions for term in policy.required)
        return looks and _matches(new, placement) > _matches(old, placement)


def reads_heartbeats(placement: Placement) -> bool:
    """Whether anything that travels with a heartbeat can matter to it."""
    policy = placement.policy
    has_properties = any(each.reads_properties for each in policy.required)
    return bool(placement.key.namespace) or policy.profile != "default" or has_properties


def gains_room(placement: Placement, before: Balance, after: Balance, fleet: FleetView) -> bool:
    """Whether its requests fit on the cluster now and did not before."""
    # A reservation past its time seems to fit until it says Expired, though no cycle may claim it.
    lost_claim = (hold := _claim(placement, before)) is not None and hold not in after.holds
    return (lost_claim or not _fits(placement, before)) and could_use(placement, after, fleet)


def could_use(placement: Placement, balance: Balance, fleet: FleetView) -> bool:
    policy, cluster = placement.policy, balance.cluster
    if not _fits(placement, balance):
        return False
    for binding in fleet.bindings_of(placement.key):
        if binding.cluster == cluster.name and not binding.released:
            return not covers(binding.requests, policy.requests)
    if policy.type == PICK_FIXED:
        return cluster.name in policy.cluster_names
    return policy.profile != "default" or _matches(cluster, placement)


def has_more_room(before: Balance, after: Balance) -> bool:
    return (
        any(free > before.free.get(resource, 0) for resource, free in after.free.items())
        or any(amount > after.staying.get(resource, 0) for resource, amount in before.staying.items())
        or not _claimable(after) <= _claimable(before)
    )


def _claimable(balance: Balance) -> set[str]:
    return {hold.reservation.uid for hold in balance.holds if not hold.reservation.awaits_victims}


def _claim(placement: Placement, balance: Balance) -> ReservedRoom | None:
    owner = placement.key.namespace, placement.reservation_key
    holds = (each for each in balance.holds if not each.reservation.awaits_victims)
    return next((x for x in holds if (x.reservation.owner_namespace, x.reservation.key) == owner), None)


def _fits(placement: Placement, balance: Balance) -> bool:
    return balance.shortfall(placement.policy.requests, placement.key, _claim(placement, balance)) is None


def _matches(cluster: Cluster, placement: Placement) -> bool:
    required = placement.policy.required
    return not required or any(term.matches(cluster) for term in required)


def _has_namespace(cluster: Cluster, placement: Placement) -> bool:
    namespace = placement.key.namespace
    return not namespace or not cluster.reports_namespaces or namespace in (cluster.namespaces or ())


def _readings(cluster: Cluster) -> tuple[object, ...]:
    return cluster.properties, cluster.capacity, cluster.allocatable, cluster.available
