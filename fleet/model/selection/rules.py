"""Which kinds and namespaces may leave the hub, and in what order."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.errors import FleetError
from fleet.api.kinds import OWN_GROUPS
from fleet.api.meta import ObjectId, Resource

_OWN_KINDS_THAT_TRAVEL = ("ResourceEnvelope", "ClusterResourceEnvelope", "Bundle", "AppliedWork")
_SKIPPED_GROUPS = ("events.k8s.io", "coordination.k8s.io", "metrics.k8s.io")
_SKIPPED_KINDS = {
    "": ("Pod", "Node", "Event"),
    "multicluster.x-k8s.io": ("PlacementDecision",),
    "networking.fleet.azure.com": ("ServiceImport", "TrafficManagerProfile", "TrafficManagerBackend"),
}

_KIND_ORDER = """
    PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret ConfigMap
    StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role
    RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet
    Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration
"""
_RANKS = {kind: rank for rank, kind in enumerate(_KIND_ORDER.split())}


class ApiPattern(NamedTuple):
    """An item of `--skipped-propagating-apis` or `--allowed-propagating-apis`. Empty parts match anything."""

    group: str
    version: str
    kinds: tuple[str, ...]

    @classmethod
    def parse(cls, item: str) -> Self:
        parts = item.split("/")
        if not all(parts) or len(parts) > (2 if parts[0] == "v1" else 3):
            raise FleetError(
                f"{item!r} names no API; write group, group/version, group/version/KindA,KindB or v1/Kind."
            )
        group, version, kinds = [*([""] if parts[0] == "v1" else []), *parts, "", ""][:3]
        return cls(group, version, tuple(filter(None, kinds.split(","))))

    def matches(self, resource: Resource) -> bool:
        same_api = resource.group == self.group and self.version in ("", resource.version)
        return same_api and (not self.kinds or resource.kind in self.kinds)


@dataclass(frozen=True, slots=True)
class PropagationRules:
    skipped_namespaces: frozenset[str] = frozenset()
    skipped_apis: tuple[ApiPattern, ...] = ()
    allowed_apis: tuple[ApiPattern, ...] = ()

    @classmethod
    def from_flags(cls, namespaces: str, skipped_apis: str, allowed_apis: str) -> Self:
        def items(text: str) -> list[str]:
            return [item.strip() for item in text.split(";") if item.strip()]

        if skipped_apis and allowed_apis:
            raise FleetError("--skipped-propagating-apis and --allowed-propagating-apis exclude each other; give one.")
        skipped, allowed = (tuple(map(ApiPattern.parse, items(each))) for each in (skipped_apis, allowed_apis))
        return cls(frozenset(items(namespaces)), skipped, allowed)

    def reserves(self, namespace: str) -> bool:
        """Nothing in such a namespace is ever placed."""
        return namespace.startswith(("kube-", "fleet-")) or namespace in self.skipped_namespaces

    def bars(self, namespace: str) -> bool:
        """Such a Namespace cannot be selected. Every member has a `default` of its own."""
        return namespace == "default" or self.reserves(namespace)

    def allows_kind(self, resource: Resource) -> bool:
        group, kind = resource.group, resource.kind
        if self.allowed_apis:
            return any(pattern.matches(resource) for pattern in self.allowed_apis)
        if any(pattern.matches(resource) for pattern in self.skipped_apis):
            return False
        if group in OWN_GROUPS:
            return kind in _OWN_KINDS_THAT_TRAVEL
        return group not in _SKIPPED_GROUPS and kind not in _SKIPPED_KINDS.get(group, ())


def order(id_: ObjectId) -> tuple[int, str, str]:
    """The position of an object in a snapshot: what others depend on comes first."""
    name = f"{id_.namespace}/{id_.name}"
    if id_.kind in _RANKS:
        return _RANKS[id_.kind], f"{id_.group}/{id_.version}".lstrip("/"), name
    return len(_RANKS), f"{id_.group}/{id_.version}, Kind={id_.kind}", name
