"""A Tenant: the limits on the placements and reservations of some namespaces."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from fleet.api.members import AGENT_VERSION
from fleet.api.meta import Json, Key
from fleet.api.selectors import LabelSelector
from fleet.scheduler.amounts import NOTHING, Amounts, read_reported, show
from fleet.scheduler.cluster import Cluster, Taint
from fleet.scheduler.policy import Toleration


@dataclass(frozen=True, slots=True)
class Tenant:
    name: str
    namespaces: LabelSelector
    clusters: LabelSelector
    quota: Amounts
    max_priority: int
    tolerations: tuple[Toleration, ...]
    account: str
    fault: str
    """Why it cannot be used. Its namespaces then get no new decisions."""
    reported_namespaces: frozenset[str]
    reported_use: Amounts
    """These two are the hub's word, for a reader who does not load all namespaces and placements."""

    @classmethod
    def from_wire(cls, obj: Json) -> Self:
        spec, status, fault = obj["spec"], obj.get("status") or {}, ""
        selectors = [spec.get(each) or {} for each in ("namespaceSelector", "clusterSelector")]
        try:
            namespaces, clusters = map(LabelSelector.from_wire, selectors)
        except ValueError as error:
            (namespaces, clusters), fault = map(LabelSelector.readable_part, selectors), str(error)
        return cls(
            obj["metadata"]["name"],
            namespaces,
            clusters,
            read_reported(spec.get("quota")),
            spec.get("maxPriority", 0),
            tuple(map(Toleration.from_wire, spec.get("tolerations") or ())),
            spec.get("serviceAccountName", ""),
            fault,
            frozenset(status.get("namespaces") or ()),
            read_reported(status.get("used")),
        )

    def tolerates(self, taint: Taint) -> bool:
        return any(each.covers(taint) for each in self.tolerations)

    def why_not_on(self, cluster: Cluster) -> str | None:
        if unmet := self.clusters.first_unmet(cluster.labels):
            return f"the tenant {self.name} may use only clusters with the label {unmet}"
        for taint in cluster.taints:
            if not self.tolerates(taint):
                return f"the tenant {self.name} may not tolerate the taint {taint}"
        return self.why_not_as_account(cluster)

    def why_not_as_account(self, cluster: Cluster) -> str | None:
        if self.account and AGENT_VERSION not in cluster.properties:
            return f"its agent is too old to apply as the account {self.account}"
        return None

    def shortfall(self, needed: Amounts, used: Amounts) -> str | None:
        for resource, quota in self.quota.items():
            amount, taken = needed.get(resource, 0), used.get(resource, 0)
            if amount > 0 and taken + amount > quota:
                amount_, taken_, quota_ = (show(resource, each) for each in (amount, taken, quota))
                return f"needs {resource} {amount_}, and the tenant {self.name} uses {taken_} of its quota of {quota_}"
        return None


class Charges:
    """What quotas are charged. That follows from revisions, so whoever has those replaces this."""

    def used_by(self, tenant: Tenant) -> Amounts:
        return tenant.reported_use

    def of_bindings(self, placement: Key, names: Collection[str]) -> Amounts:
        return NOTHING

    def of_departed(self, placement: Key) -> Amounts:
        """What its dropped copies still take, beyond those that stay."""
        return NOTHING

    def of_new_copy(self, placement: Key, cluster: str) -> Amounts | None:
        """None while it is not known."""
        return NOTHING

    def of_stand_ins(self, placement: Key, cluster: str) -> Iterable[Amounts]:
        """A new copy of each earlier release that delivery would try, if the latest does not fit."""
        return ()
