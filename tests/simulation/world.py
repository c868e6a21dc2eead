"""One simulated fleet: the truth, the stored objects that follow from it, and the log of what happened."""

import random
from collections import Counter

from fleet.api import kinds, names
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.model.replicas.totals import Totals
from fleet.model.replicas.workloads import Workload
from fleet.model.views.cluster import CORDON
from tests.simulation.api import Api
from tests.simulation.invariants import Violation, objection
from tests.simulation.truth import HEARTBEAT_SECONDS, UNAVAILABLE_PERIOD, Cluster, Truth

START = 1_800_000_000.0
ZONES = {"a": "east", "b": "east", "c": "west", "d": "west", "e": "north"}
DEADLINE = "2m"
SHOP, TENANT = Key("", "shop"), Key("shop", "web")
"""The first brings the namespace that the second lives in."""
_HEALTHY = [
    {"type": each, "status": "True", "lastTransitionTime": format_time(START)} for each in ("Joined", "Healthy")
]


class World:
    def __init__(self, seed, rules, pick_theme):
        self.random, self.rules = random.Random(seed), rules
        self.theme = pick_theme(self.random)
        self.truth = Truth(START, {name: Cluster(name, zone, START) for name, zone in ZONES.items()})
        self.api = Api(lambda: self.truth.now)
        self.relayed = {}
        """By binding name, what its status was last worked out from."""
        self.calm = False
        """Nothing is lost or late."""
        self.log, self.changes = [], Counter()
        for cluster in self.truth.clusters.values():
            self.store_cluster(cluster)

    @property
    def fleet(self):
        return self.api.fleet

    def mishap(self, chance):
        return not self.calm and self.random.random() < chance

    def any_cluster(self):
        return self.random.choice(list(self.truth.clusters.values()))

    def note(self, placement, text):
        """`placement` is None for what concerns them all."""
        self.log.append((self.truth.now - START, placement and placement.key, text))

    def check(self, change):
        self.note(change.placement, f"hub: {change}")
        self.changes[change.action, change.cause] += 1
        if why := objection(change, self.truth):
            raise Violation(change.placement, f"{change} breaks {why}")

    def store_cluster(self, cluster):
        key, cpus = Key("", cluster.name), {"cpu": str(cluster.cpus)}
        agent = {"type": "MemberAgent", "conditions": _HEALTHY, "lastReceivedHeartbeat": format_time(cluster.heard_at)}
        drain_until = format_time(START + 10**7) if cluster.draining else ""
        taints = [CORDON._asdict()] if cluster.cordoned else []
        body = {
            "metadata": {"labels": {"zone": cluster.zone}, "annotations": {names.DRAIN_UNTIL: drain_until}},
            "spec": {"identity": {}, "heartbeatPeriodSeconds": HEARTBEAT_SECONDS, "taints": taints},
            "status": {"agentStatus": [agent], "resourceUsage": {"allocatable": cpus, "available": cpus}},
        }
        write = self.api.patch if self.api.get(kinds.MEMBER_CLUSTER, key) else self.api.create
        write(kinds.MEMBER_CLUSTER, key, body)

    def store_placement(self, placement):
        """With its policy snapshot, so that there is never a doubt about how many clusters it wants."""
        key, kind, policy = placement.key, family_of(placement.key.namespace).placement, _policy(placement)
        strategy = {"type": "External"} if placement.external else {"rollingUpdate": _limits(placement)}
        if placement.pipeline:
            strategy["pipeline"] = {"strategyName": key.name, "onFailure": placement.on_failure or "Stop"}
        elif placement.on_failure and not placement.external:
            strategy["rollingUpdate"] |= {"onFailure": placement.on_failure, "progressDeadline": DEADLINE}
        selector = {"group": "", "version": "v1", "kind": "ConfigMap" if key.namespace else "Namespace"}
        spec = {
            "resourceSelectors": [selector | {"name": key.name}],
            "policy": policy,
            "strategy": strategy | {"applyStrategy": {"type": placement.apply_strategy}},
        }
        if placement.depends_on:
            spec["dependsOn"] = [{"name": placement.depends_on.name, "scope": "Cluster"}]
        self.api.apply(kind, key, {"metadata": {"finalizers": [names.SCHEDULER_FINALIZER]}, "spec": spec})
        self._store_policy(placement, policy)

    def _store_policy(self, placement, policy):
        key, kind = placement.key, family_of(placement.key.namespace).policy_snapshot
        annotations = {
            names.PLACEMENT_GENERATION: str(self.fleet.placements.get(key).meta.generation),
            names.NUMBER_OF_CLUSTERS: str(placement.count),
        }
        # Scaling makes no new snapshot.
        policy, latest = policy | {"numberOfClusters": None, "replicas": None}, self.fleet.latest_policy(key)
        if latest and latest.policy == policy:
            self.api.patch(kind, latest.meta.key, {"metadata": {"annotations": annotations}})
            return
        if latest:
            self.api.delete(kind, latest.meta.key)
        index = latest.index + 1 if latest else 0
        labels = {names.PARENT_PLACEMENT: key.name, names.POLICY_INDEX: str(index), names.IS_LATEST: "true"}
        body = {"metadata": {"labels": labels, "annotations": annotations}, "spec": {"policy": policy}}
        self.api.create(kind, Key(key.namespace, f"{key.name}-{index}"), body)

    def store_revision(self, placement):
        key, index = placement.key, placement.revisions[-1].index
        labels = {names.PARENT_PLACEMENT: key.name, names.RESOURCE_INDEX: str(index), names.IS_LATEST: "true"}
        annotations = {
            names.SELECTORS_DIGEST: self.fleet.placements.get(key).selectors_digest,
            names.SNAPSHOT_COUNT: "1",
        }
        objects = [
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "shop", "name": f"{key.name}-{name}"}}
            | {"data": {"revision": str(index)}}
            for name in sorted(placement.revisions[-1].objects)
        ]
        if placement.replicas is not None:
            objects += [{"apiVersion": "apps/v1", "kind": "Deployment", **_workload(placement)}] * bool(objects)
            annotations |= _totals(placement)
        self.api.create(
            family_of(key.namespace).resource_snapshot,
            Key(key.namespace, names.resource_snapshot_name(key.name, index)),
            {"metadata": {"labels": labels, "annotations": annotations}, "spec": {"selectedResources": objects}},
        )

    def store_totals(self, placement):
        master, kind = self.fleet.newest_master(placement.key), family_of(placement.key.namespace).resource_snapshot
        self.api.patch(kind, master.meta.key, {"metadata": {"annotations": _totals(placement)}})

    def store_quota(self, cpus):
        """For the namespace of TENANT, whose replicas take one CPU each."""
        self.truth.quota = cpus
        spec = {"namespaceSelector": {}, "quota": {"cpu": str(cpus)}}
        self.api.apply(kinds.TENANT, Key("", "team"), {"spec": spec, "status": {"namespaces": [TENANT.namespace]}})

    def store_budget(self, placement):
        if placement.budget is not None:
            self.api.apply(kinds.DISRUPTION_BUDGET, placement.key, {"spec": placement.budget})
        elif self.api.get(kinds.DISRUPTION_BUDGET, placement.key):
            self.api.delete(kinds.DISRUPTION_BUDGET, placement.key)


def _workload(placement):
    pod = {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}
    return {"metadata": {"namespace": "shop", "name": placement.key.name}, "spec": {"template": {"spec": pod}}}


def _totals(placement):
    workload = Workload(f"apps/Deployment/shop/{placement.key.name}", placement.replicas)
    return {names.REPLICAS: Totals((workload,)).to_annotation()}


def _limits(placement):
    return {
        "maxUnavailable": placement.max_unavailable,
        "maxSurge": placement.max_surge,
        "unavailablePeriodSeconds": UNAVAILABLE_PERIOD,
    }


def _policy(placement):
    policy = {"placementType": placement.type}
    if placement.type == "PickN":
        policy["numberOfClusters"] = placement.count
    if placement.type == "PickFixed":
        policy["clusterNames"] = list(placement.cluster_names)
    if placement.zones:
        terms = [{"labelSelector": {"matchLabels": {"zone": zone}}} for zone in placement.zones]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"clusterSelectorTerms": terms}}
        policy["affinity"] = {"clusterAffinity": required}
    if placement.cpus:
        policy["requests"] = {"cpu": str(placement.cpus)}
    if placement.priority:
        policy |= {"priority": placement.priority, "preemption": "LowerPriority"}
    if placement.replicas is not None:
        east, rest = placement.weights
        clusters = [{"selector": {"matchLabels": {"zone": "east"}}, "weight": east}, {"weight": rest}]
        policy["replicas"] = {"divide": "Weighted", "clusters": clusters}
    return policy
