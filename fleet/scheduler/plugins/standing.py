"""Filters on the state of a cluster.

They guard new decisions only. A placement is never taken off a cluster because an unrelated edit of its policy
happens to find that cluster tainted or out of contact.
"""

from fleet.api.members import AGENT_VERSION
from fleet.scheduler.plugin import Cluster, Placement, Plugin
from fleet.scheduler.policy import PICK_FIXED


class ClusterEligibility(Plugin):
    name = "ClusterEligibility"

    def filter(self, cluster: Cluster) -> str | None:
        return None if cluster.name in self.cycle.incumbents else cluster.why_ineligible(self.cycle.now)


class NamespaceAffinity(Plugin):
    name = "NamespaceAffinity"

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return bool(placement.key.namespace) and placement.policy.type != PICK_FIXED

    def filter(self, cluster: Cluster) -> str | None:
        if not cluster.reports_namespaces or cluster.name in self.cycle.incumbents:
            return None
        if AGENT_VERSION in cluster.properties and self.cycle.fleet.tenants_of(self.cycle.placement.key.namespace):
            return None  # The agent creates it.
        if cluster.namespaces is None:
            return "cluster has no namespace information available"
        if self.cycle.placement.key.namespace not in cluster.namespaces:
            return "target namespace does not exist on cluster"
        return None


class TaintToleration(Plugin):
    name = "TaintToleration"

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return placement.policy.type != PICK_FIXED

    def filter(self, cluster: Cluster) -> str | None:
        if not cluster.taints or cluster.name in self.cycle.incumbents:
            return None
        for taint in cluster.taints:
            if not any(toleration.covers(taint) for toleration in self.cycle.placement.policy.tolerations):
                return f"taint {taint} cannot be tolerated"
        return None
