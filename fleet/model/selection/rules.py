"""What may leave the hub, and in what form."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.kinds import CLUSTER_GROUP, PLACEMENT_GROUP, SCHEDULING_GROUP
from fleet.api.meta import Json, ObjectId, Resource

_OWN_GROUPS = (CLUSTER_GROUP, PLACEMENT_GROUP, SCHEDULING_GROUP)
_OWN_KINDS_THAT_TRAVEL = ("ResourceEnvelope", "ClusterResourceEnvelope", "AppliedWork")
_SKIPPED_GROUPS = ("events.k8s.io", "coordination.k8s.io", "metrics.k8s.io")
_SKIPPED_KINDS = {
    "": ("Pod", "Node", "Event"),
    "networking.fleet.azure.com": ("ServiceImport", "TrafficManagerProfile", "TrafficManagerBackend"),
}
_SERVER_METADATA = (
    *("resourceVersion", "generation", "uid", "selfLink"),
    *("creationTimestamp", "deletionTimestamp", "managedFields", "ownerReferences"),
)
_SERVER_ANNOTATIONS = (names.KUBECTL_LAST_APPLIED, "deployment.kubernetes.io/revision")
# Velero puts these on all that it restores. If they were placed, a restore of the hub would start a rollout everywhere.
_RESTORE_LABELS = ("velero.io/backup-name", "velero.io/restore-name")
_JOB_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")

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
    hub_runs_workloads: bool = False

    @classmethod
    def from_flags(cls, namespaces: str, skipped_apis: str, allowed_apis: str, hub_runs_workloads: bool) -> Self:
        def items(text: str) -> list[str]:
            return [item.strip() for item in text.split(";") if item.strip()]

        if skipped_apis and allowed_apis:
            raise FleetError("--skipped-propagating-apis and --allowed-propagating-apis exclude each other; give one.")
        skipped, allowed = (tuple(map(ApiPattern.parse, items(each))) for each in (skipped_apis, allowed_apis))
        return cls(frozenset(items(namespaces)), skipped, allowed, hub_runs_workloads)

    def reserves(self, namespace: str) -> bool:
        """Nothing in such a namespace is ever placed."""
        return namespace.startswith(("kube-", "fleet-")) or namespace in self.skipped_namespaces

    def bars(self, namespace: str) -> bool:
        """Such a Namespace cannot be selected. Every member has a `default` of its own."""
        return namespace == "default" or self.reserves(namespace)

    def allows_kind(self, resource: Resource) -> bool:
        group, kind = resource.group, resource.kind
        if self.hub_runs_workloads and (group, kind) == ("", "PersistentVolumeClaim"):
            return False
        if self.allowed_apis:
            return any(pattern.matches(resource) for pattern in self.allowed_apis)
        if any(pattern.matches(resource) for pattern in self.skipped_apis):
            return False
        if group in _OWN_GROUPS:
            return kind in _OWN_KINDS_THAT_TRAVEL
        return group not in _SKIPPED_GROUPS and kind not in _SKIPPED_KINDS.get(group, ())


def propagates(obj: Json) -> bool:
    """False for an object on its way out, and for one that each cluster makes for itself."""
    metadata, id_ = obj["metadata"], ObjectId.of(obj)
    if metadata.get("deletionTimestamp"):
        return False
    match id_.group, id_.kind:
        case "apps", "ReplicaSet" | "ControllerRevision":
            return not metadata.get("ownerReferences")
        case "", "ConfigMap":
            return id_.name != "kube-root-ca.crt"
        case "", "ServiceAccount":
            return id_.name != "default"
        case "", "Secret":
            return obj.get("type") != "kubernetes.io/service-account-token"
        case "", "Endpoints":
            # Its Service can reach our cache after it, or leave before it.
            return (metadata.get("labels") or {}).get("endpoints.kubernetes.io/managed-by") != "endpoint-controller"
        case "discovery.k8s.io", "EndpointSlice":
            return "endpointslice.kubernetes.io/managed-by" not in (metadata.get("labels") or {})
    return True


def strip(obj: Json) -> Json:
    """Remove, in place, what belongs to the hub's copy of an object."""
    obj.pop("status", None)
    metadata, spec = obj["metadata"], obj.get("spec") or {}
    _drop(metadata, *_SERVER_METADATA)
    _drop(metadata.get("annotations"), *_SERVER_ANNOTATIONS)
    if not metadata.get("annotations"):
        _drop(metadata, "annotations")
    if labels := metadata.get("labels"):
        _drop(labels, *_RESTORE_LABELS)
        if not labels:
            del metadata["labels"]
    match obj["apiVersion"], obj["kind"]:
        case "v1", "Service":
            if spec.get("clusterIP") != "None":
                _drop(spec, "clusterIP", "clusterIPs")
            _drop(spec, "healthCheckNodePort")
            for port in spec.get("ports") or ():
                _drop(port, "nodePort")
        case "batch/v1", "Job" if not spec.get("manualSelector"):
            template = (spec.get("template") or {}).get("metadata") or {}
            _drop((spec.get("selector") or {}).get("matchLabels"), *_JOB_UID_LABELS)
            _drop(template.get("labels"), *_JOB_UID_LABELS)
            _drop(template, "creationTimestamp")
    return obj


def order(id_: ObjectId) -> tuple[int, str, str]:
    """The position of an object in a snapshot: what others depend on comes first."""
    name = f"{id_.namespace}/{id_.name}"
    if id_.kind in _RANKS:
        return _RANKS[id_.kind], f"{id_.group}/{id_.version}".lstrip("/"), name
    return len(_RANKS), f"{id_.group}/{id_.version}, Kind={id_.kind}", name


def _drop(fields: Json | None, *unwanted: str) -> None:
    if fields:
        for name in unwanted:
            fields.pop(name, None)
