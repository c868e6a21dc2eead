"""A Tenant's limits. They guard new decisions only, so narrowing a Tenant removes nothing."""

from collections import Counter
from collections.abc import Iterator

from fleet.api.wording import listed
from fleet.scheduler.amounts import NOTHING, Amounts, add_to, beyond
from fleet.scheduler.binding import BOUND
from fleet.scheduler.plugin import Cluster, Placement, Plugin, Wait

_REVISION_SECONDS = 0.25


class Tenancy(Plugin):
    name = "Tenancy"

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return bool(placement.key.namespace)

    def pre_filter(self) -> Wait | None:
        cycle, key = self.cycle, self.cycle.placement.key
        tenants = cycle.fleet.tenants_of(key.namespace)
        self._tenant = tenant = next(iter(tenants), None)
        if tenant is None:
            return None
        if tenants[1:]:
            return Wait(f"The namespace matches more than one tenant: {listed(sorted(x.name for x in tenants))}.")
        if tenant.fault:
            return Wait(f"The tenant {tenant.name} is not valid: {tenant.fault}.")
        if (priority := cycle.placement.policy.priority) > tenant.max_priority:
            return Wait(f"The priority is {priority}, and the tenant {tenant.name} allows {tenant.max_priority}.")
        if tenant.quota:
            charges = cycle.fleet.charges
            if charges.of_new_copy(key, "") is None:
                return Wait("Waiting for a revision, to know what it takes of the quota.", _REVISION_SECONDS)
            # What it gives up or is moving counts for what takes over, so a move works at a full quota.
            kept, own = {each.name for each in cycle.kept}, cycle.fleet.bindings_of(key)
            replaced = {each.replaces for each in own if not each.released}
            going = [x.name for x in own if not (x.released or x.cluster in kept or x.name in replaced)]
            self._credit: Amounts = Counter(charges.of_bindings(key, going)) + Counter(charges.of_departed(key))
            self._used = dict(charges.used_by(tenant))
        return None

    def filter(self, cluster: Cluster) -> str | None:
        return None if self._tenant is None or self._runs_on(cluster) else self._tenant.why_not_on(cluster)

    def reserve(self, cluster: Cluster) -> str | None:
        if self._tenant is None or not self._tenant.quota:
            return None
        reasons = []
        for charge in self._charges_on(cluster):
            needed = beyond(charge, self._credit)
            if not self._runs_on(cluster) and (why := self._tenant.shortfall(needed, self._used)):
                reasons.append(why)
                continue
            self._credit = beyond(self._credit, charge)
            add_to(self._used, needed)
            return None
        return reasons[0]

    def _charges_on(self, cluster: Cluster) -> Iterator[Amounts]:
        """What the copy would take with each release that delivery may start it on."""
        cycle, key = self.cycle, self.cycle.placement.key
        if self._runs_on(cluster):  # Delivery judges whether it may grow.
            yield cycle.fleet.charges.of_bindings(key, [cycle.incumbents[cluster.name].name])
            return
        hold = cycle.claims.get(cluster.name)
        reserved = hold.reservation.requests if hold else NOTHING
        yield beyond(cycle.fleet.charges.of_new_copy(key, cluster.name) or NOTHING, reserved)
        for charge in cycle.fleet.charges.of_stand_ins(key, cluster.name):
            yield beyond(charge, reserved)

    def _runs_on(self, cluster: Cluster) -> bool:
        return cluster.name in self.cycle.incumbents and self.cycle.incumbents[cluster.name].state == BOUND
