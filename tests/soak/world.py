"""What the checker knows at one point of the history. Pure."""

from collections import defaultdict
from typing import NamedTuple

from fleet.api import names
from fleet.api.members import member_agent
from fleet.api.meta import Meta
from fleet.model.views.eviction import Receipt
from tests.harness.builders import pick_all
from tests.harness.conditions import condition

HUB = "hub"
TYPO = pick_all({"env": "prdo"})["affinity"]


class Event(NamedTuple):
    version: int
    """The sandbox's clusters share one etcd, so this orders the events of all kinds on all clusters."""
    cluster: str
    change: str
    obj: dict
    at: float = 0.0
    """When the checker heard of it."""

    @property
    def kind(self):
        """The same for a kind and its namespaced twin."""
        return self.obj["kind"].removeprefix("Cluster")

    @property
    def name(self):
        return self.obj["metadata"]["name"]

    @property
    def app(self):
        """The name of the placement that it belongs to."""
        labels = self.obj["metadata"].get("labels", {})
        spec = self.obj.get("spec", {})
        return labels.get(names.PARENT_PLACEMENT) or labels.get("app") or spec.get("placementName") or self.name

    @property
    def going(self):
        return self.change == "DELETED" or is_terminating(self.obj)

    def __str__(self):
        spec = self.obj.get("spec", {})
        facts = [spec.get(field) for field in ("state", "resourceSnapshotName", "policy")] + [self.obj.get("data")]
        facts += _replicas(self.obj)
        facts += [f"{c['type']}={c['status']}/{c.get('reason')}" for c in _conditions(self.obj)[-1:]]
        facts += ["terminating"] * is_terminating(self.obj)
        shown = " ".join(str(each) for each in facts if each)
        return f"{self.version} {self.cluster} {self.change} {self.kind} {self.name} {shown}"


def _replicas(obj):
    spec, status = obj.get("spec", {}), obj.get("status", {})
    if "replicas" in spec:
        yield f"{status.get('readyReplicas', 0)}/{spec['replicas']} ready"
    for manifest in spec.get("workload", {}).get("manifests", ()):
        if "replicas" in manifest.get("spec", {}):
            yield f"{manifest['spec']['replicas']} replicas in {obj['metadata']['namespace']}"
    for what, holder in (("share", spec), ("served", status.get("history", {}))):
        yield from (f"{what}={each['replicas']}" for each in holder.get("shares", ()))


def _conditions(obj):
    return obj.get("status", {}).get("conditions") or []


def _heartbeat(internal):
    return (member_agent(internal.get("status") or {}) or {}).get("lastReceivedHeartbeat")


def is_terminating(obj):
    return "deletionTimestamp" in obj["metadata"]


def holds(obj, type_):
    found = condition(obj, type_) or {}
    return found.get("status") == "True" and found.get("observedGeneration") == obj["metadata"]["generation"]


def eligible(policy, members):
    """`members` has each cluster's labels."""
    if policy["placementType"] == "PickFixed":
        return set(policy["clusterNames"])
    required = policy.get("affinity", {}).get("clusterAffinity", {})
    terms = required.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("clusterSelectorTerms")
    labels = terms[0]["labelSelector"]["matchLabels"] if terms else {}
    return {name for name, has in members.items() if labels.items() <= has.items()}


def wanted(policy, members):
    return policy.get("numberOfClusters", len(eligible(policy, members)))


class World:
    """Controllers lag behind users, so anything that users have asked for since the fleet was last at rest counts."""

    def __init__(self, members):
        self.members = members
        self.objects = defaultdict(dict)
        """By cluster and kind, then by name."""
        self.revisions = {}
        """The objects of every resource snapshot that there has been, by name."""
        self.delivered = set()
        """Each (cluster, name, content) that there has been."""
        self.served = {}
        """The snapshot that each binding was last available with, by UID."""
        self.evicted = set()
        """The UIDs of the bindings that evictions have been allowed to delete."""
        self.meant = {}
        """Each placement's latest policy that had no typo."""
        self.silent_from = {}
        """By cluster, when it will have missed two heartbeats."""
        self.at_rest()

    def at_rest(self):
        self.may_leave = defaultdict(set)
        """The clusters that each placement has been given a reason to leave."""
        self.mistyped = set()
        """The placements whose affinity has had a typo."""
        self.emptied = set()
        """Each (placement, cluster) whose binding the hub has decided to remove."""
        self.sent = defaultdict(set)
        """The snapshots that the hub has bound each (placement, cluster) to."""
        for each in self.objects[HUB, "ResourceBinding"].values():
            self._note_binding(each)
        self.targets = defaultdict(list)
        for name, placement in self.objects[HUB, "ResourcePlacement"].items():
            self.targets[name].append(wanted(placement["spec"]["policy"], self.members))

    def before(self, event):
        return self.objects[event.cluster, event.kind].get(event.name)

    def live(self, kind, name):
        obj = self.objects[HUB, kind].get(name)
        return None if obj is None or is_terminating(obj) else obj

    def bindings(self, app):
        """Those that are not terminating."""
        every = self.objects[HUB, "ResourceBinding"].values()
        return [b for b in every if b["metadata"]["labels"][names.PARENT_PLACEMENT] == app and not is_terminating(b)]

    def serving(self, app):
        """The clusters that have been available with the snapshot that they are bound to."""
        return {
            each["spec"]["targetCluster"]
            for each in self.bindings(app)
            if self.served.get(each["metadata"]["uid"], False) == each["spec"].get("resourceSnapshotName")
        }

    def silent(self, event):
        return {cluster for cluster, at in self.silent_from.items() if at < event.at}

    def apply(self, event):
        old = self.before(event)
        if event.change == "DELETED":
            self.objects[event.cluster, event.kind].pop(event.name, None)
        else:
            self.objects[event.cluster, event.kind][event.name] = event.obj
            self._note(event, old)

    def _note(self, event, old):
        spec = event.obj.get("spec", {})
        if event.kind == "ResourcePlacement":
            if spec["policy"].get("affinity") == TYPO:
                self.mistyped.add(event.name)
            else:
                self.targets[event.name].append(wanted(policy := spec["policy"], self.members))
                if old:
                    self.may_leave[event.name] |= self._given_up(self.meant[event.name], policy)
                self.meant[event.name] = policy
        elif event.kind == "ResourcePlacementEviction" and not old:
            self.may_leave[event.app].add(spec["clusterName"])
        elif event.kind == "ResourcePlacementEviction" and (receipt := Receipt.on(Meta.of(event.obj))):
            self.evicted.add(receipt.binding)
        elif event.kind == "InternalMemberCluster" and (not old or _heartbeat(old) != _heartbeat(event.obj)):
            self.silent_from[event.name] = event.at + 2 * spec["heartbeatPeriodSeconds"]
        elif event.kind == "ResourceBinding":
            self._note_binding(event.obj)
        elif event.kind == "ResourceSnapshot":
            self.revisions[event.name] = spec.get("selectedResources", [])
        elif event.cluster != HUB:
            self.delivered.add((event.cluster, event.name, content(event.obj)))

    def _note_binding(self, binding):
        metadata, spec = binding["metadata"], binding["spec"]
        copy = metadata["labels"][names.PARENT_PLACEMENT], spec["targetCluster"]
        if holds(binding, "Available"):
            self.served[metadata["uid"]] = spec["resourceSnapshotName"]
        if spec.get("resourceSnapshotName"):
            self.sent[copy].add(spec["resourceSnapshotName"])
        if metadata.get("annotations", {}).get(names.REMOVAL_DECIDED) == metadata["uid"]:
            self.emptied.add(copy)

    def _given_up(self, old, new):
        fewer = new.get("numberOfClusters", 0) < old.get("numberOfClusters", 0)
        return set(self.members) - (set() if fewer else eligible(new, self.members))


def content(obj):
    """The part of a placed object that the soak changes."""
    if obj["kind"] == "Deployment":
        return obj["spec"]["template"]["spec"]["containers"][0]["image"]
    return obj.get("data", {}).get("key")
