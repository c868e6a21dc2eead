"""The kinds that Fleet reads and writes, at the version that it uses."""

from dataclasses import dataclass

from fleet.api.meta import Resource

CLUSTER_GROUP = "cluster.kubernetes-fleet.io"
PLACEMENT_GROUP = "placement.kubernetes-fleet.io"
SCHEDULING_GROUP = "scheduling.fleetctl.dev"
DELIVERY_GROUP = "delivery.fleetctl.dev"
OWN_GROUPS = (CLUSTER_GROUP, PLACEMENT_GROUP, SCHEDULING_GROUP, DELIVERY_GROUP)


def _placement_kind(kind: str, *, namespaced: bool, plural: str = "") -> Resource:
    return Resource(PLACEMENT_GROUP, "v1beta1", kind, plural or kind.lower() + "s", namespaced)


@dataclass(frozen=True, slots=True)
class Family:
    """The cluster-scoped kinds, or their namespaced twins. A key's namespace says which it belongs to."""

    placement: Resource
    policy_snapshot: Resource
    resource_snapshot: Resource
    binding: Resource
    override: Resource
    override_snapshot: Resource
    envelope: Resource
    run: Resource
    strategy: Resource
    approval: Resource


def _family(prefix: str) -> Family:
    def kind(name: str, plural: str = "") -> Resource:
        return _placement_kind(prefix + name, namespaced=not prefix, plural=plural and prefix.lower() + plural)

    return Family(
        placement=kind("ResourcePlacement"),
        policy_snapshot=kind("SchedulingPolicySnapshot"),
        resource_snapshot=kind("ResourceSnapshot"),
        binding=kind("ResourceBinding"),
        override=kind("ResourceOverride"),
        override_snapshot=kind("ResourceOverrideSnapshot"),
        envelope=kind("ResourceEnvelope"),
        run=kind("StagedUpdateRun"),
        strategy=kind("StagedUpdateStrategy", "stagedupdatestrategies"),
        approval=kind("ApprovalRequest"),
    )


CLUSTER_SCOPED = _family("Cluster")
NAMESPACED = _family("")
FAMILIES = (CLUSTER_SCOPED, NAMESPACED)


def family_of(namespace: str) -> Family:
    return NAMESPACED if namespace else CLUSTER_SCOPED


MEMBER_CLUSTER = Resource(CLUSTER_GROUP, "v1beta1", "MemberCluster", "memberclusters", False)
INTERNAL_MEMBER_CLUSTER = Resource(CLUSTER_GROUP, "v1beta1", "InternalMemberCluster", "internalmemberclusters", True)
WORK = _placement_kind("Work", namespaced=True)
APPLIED_WORK = _placement_kind("AppliedWork", namespaced=False)
PLACEMENT_STATUS = _placement_kind(
    "ClusterResourcePlacementStatus", namespaced=True, plural="clusterresourceplacementstatuses"
)
EVICTION = _placement_kind("ClusterResourcePlacementEviction", namespaced=False)
DISRUPTION_BUDGET = _placement_kind("ClusterResourcePlacementDisruptionBudget", namespaced=False)

SCHEDULER_PROFILE = Resource(SCHEDULING_GROUP, "v1alpha1", "SchedulerProfile", "schedulerprofiles", False)
CAPACITY_RESERVATION = Resource(SCHEDULING_GROUP, "v1alpha1", "CapacityReservation", "capacityreservations", False)
GANG = Resource(SCHEDULING_GROUP, "v1alpha1", "PlacementGang", "placementgangs", False)
GROUP = Resource(SCHEDULING_GROUP, "v1alpha1", "PlacementGroup", "placementgroups", False)
DESCHEDULING_POLICY = Resource(SCHEDULING_GROUP, "v1alpha1", "DeschedulingPolicy", "deschedulingpolicies", False)
TENANT = Resource(SCHEDULING_GROUP, "v1alpha1", "Tenant", "tenants", False)

BUNDLE = Resource(DELIVERY_GROUP, "v1alpha1", "Bundle", "bundles", False)
HEALTH_RULE = Resource(DELIVERY_GROUP, "v1alpha1", "HealthRule", "healthrules", False)
MAINTENANCE_WINDOW = Resource(DELIVERY_GROUP, "v1alpha1", "MaintenanceWindow", "maintenancewindows", False)
ANALYSIS_PROVIDER = Resource(DELIVERY_GROUP, "v1alpha1", "AnalysisProvider", "analysisproviders", False)
CLUSTER_DECISION = Resource(DELIVERY_GROUP, "v1alpha1", "ClusterDecision", "clusterdecisions", True)

PLACEMENT_DECISION = Resource("multicluster.x-k8s.io", "v1alpha1", "PlacementDecision", "placementdecisions", True)
CLUSTER_PROFILE = Resource("multicluster.x-k8s.io", "v1alpha1", "ClusterProfile", "clusterprofiles", True)
NAMESPACE = Resource("", "v1", "Namespace", "namespaces", False)
NODE = Resource("", "v1", "Node", "nodes", False)
POD = Resource("", "v1", "Pod", "pods", True)
EVENT = Resource("", "v1", "Event", "events", True)
SECRET = Resource("", "v1", "Secret", "secrets", True)
CLAIM = Resource("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", True)
CONFIG_MAP = Resource("", "v1", "ConfigMap", "configmaps", True)
SERVICE_ACCOUNT = Resource("", "v1", "ServiceAccount", "serviceaccounts", True)
ROLE = Resource("rbac.authorization.k8s.io", "v1", "Role", "roles", True)
ROLE_BINDING = Resource("rbac.authorization.k8s.io", "v1", "RoleBinding", "rolebindings", True)
AUTOSCALER = Resource("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", True)
LEASE = Resource("coordination.k8s.io", "v1", "Lease", "leases", True)
CRD = Resource("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", False)
