"""Member clusters, and what their agents report."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.members import MAX_KEPT
from fleet.api.models.base import Column, Count, Model, Object
from fleet.api.models.common import Condition, Conditions, Quantity
from fleet.api.models.delivery import HealthRuleSpec
from fleet.api.models.replicas import NodeGroup
from fleet.api.models.rules import NAME_FITS_IN_A_LABEL, LabelKey, LabelValue, unique

HeartbeatPeriod = Annotated[int, Field(ge=1, le=600)]
Uid = Annotated[str, Field(max_length=63)]
_AGENT = '.status.agentStatus[?(@.type=="MemberAgent")]'
_REPORT_COLUMNS = (
    Column("Healthy", _AGENT + '.conditions[?(@.type=="Healthy")].status'),
    Column("Last-Seen", _AGENT + ".lastReceivedHeartbeat", "date"),
    Column("Nodes", r".status.properties.kubernetes-fleet\.io/node-count.value"),
    Column("Available-CPU", ".status.resourceUsage.available.cpu"),
    Column("Available-Memory", ".status.resourceUsage.available.memory"),
    Column("Allocatable-CPU", ".status.resourceUsage.allocatable.cpu", wide=True),
    Column("Allocatable-Memory", ".status.resourceUsage.allocatable.memory", wide=True),
)


class AgentStatus(Model):
    type: str
    """Which agent reports, such as MemberAgent."""
    conditions: Conditions | None = None
    last_received_heartbeat: datetime | None = None
    """When the agent last reported. Fleet's agent follows the hub's clock."""


class PropertyValue(Model):
    value: str
    observation_time: datetime


class ResourceUsage(Model):
    """Totals over the cluster's nodes, by resource name."""

    capacity: dict[str, Quantity] | None = None
    allocatable: dict[str, Quantity] | None = None
    """What pods may use."""
    available: dict[str, Quantity] | None = None
    """What the nodes that are ready and not cordoned can allocate, less what their unfinished pods request."""
    node_groups: list[NodeGroup] | None = None
    """The nodes that take new pods, grouped by what they have free."""
    observation_time: datetime | None = None


class KeptResource(Model):
    group: str | None = None
    kind: str
    namespace: str | None = None
    name: str
    placement: str | None = None
    """The placement that it was kept from."""
    placement_namespace: str | None = None
    """Only for a ResourcePlacement."""
    reason: str | None = None
    """Why it stayed, such as BoundClaim."""
    since: str | None = None
    """When it was kept, in RFC 3339."""


class Kept(Model):
    """The objects that Fleet left on the cluster instead of deleting them."""

    count: Count
    """How many there are."""
    resources: Annotated[list[KeptResource], Field(max_length=MAX_KEPT)] | None = None
    """The newest 200."""


class RefusedCluster(Model):
    """Another cluster whose agent uses this member's name, and applies nothing."""

    uid: Uid
    """Of its namespace kube-system."""
    last_seen: datetime
    """When its agent last said so."""


class ClusterReport(Model):
    agent_status: list[AgentStatus] | None = None
    properties: dict[str, PropertyValue] | None = None
    """Facts about the cluster that placements can select and sort by. Fleet's agent reports
    kubernetes-fleet.io/node-count, k8s.io/k8s-version and k8s.io/cluster-certificate-authority-data.
    """
    resource_usage: ResourceUsage | None = None
    namespaces: dict[str, str] | None = None
    """The cluster's namespaces, each with the AppliedWork that owns it, if any. The list is cut at 400 kB, with the
    placed ones first.
    """
    kept: Kept | None = None
    cluster_uid: Uid | None = None
    """The UID of the namespace kube-system on the cluster that reports."""
    refused_cluster: RefusedCluster | None = None
    token_expires_at: datetime | None = None
    """When the agent's token for the hub runs out, unless it is renewed."""


class NamedHealthRule(HealthRuleSpec):
    name: str


class InternalMemberClusterSpec(Model):
    state: str
    """Join or Leave."""
    health_rules: list[NamedHealthRule] | None = None
    """The HealthRules that are in force."""
    heartbeat_period_seconds: HeartbeatPeriod = 60
    """How often the agent reports."""


class InternalMemberClusterStatus(ClusterReport):
    conditions: list[Condition] | None = None


class InternalMemberCluster(Object):
    """The hub's instructions to one member's agent, and the agent's reports. Written by Fleet."""

    spec: InternalMemberClusterSpec
    status: InternalMemberClusterStatus | None = None

    columns = (
        Column("State", ".spec.state"),
        Column("Joined", _AGENT + '.conditions[?(@.type=="Joined")].status'),
        *_REPORT_COLUMNS,
    )


class Identity(Model):
    """The RBAC subject that the member's agent authenticates as on the hub."""

    kind: str
    """ServiceAccount, User or Group."""
    name: str
    """The subject's name."""
    namespace: str | None = None
    """Only for a ServiceAccount."""
    api_group: str | None = None
    """As in a RoleBinding: empty for a ServiceAccount, else rbac.authorization.k8s.io."""


class Taint(Model):
    key: LabelKey
    """What a toleration names."""
    value: LabelValue | None = None
    """What a toleration with the operator Equal must match."""
    effect: Literal["NoSchedule"]
    """What is already on the cluster stays."""


class DeleteOptions(Model):
    validation_mode: Literal["Strict", "Skip"] = "Strict"
    """Accepted for compatibility. Fleet makes no check before a cluster leaves."""


class MemberClusterSpec(Model):
    identity: Identity
    heartbeat_period_seconds: HeartbeatPeriod = 60
    """How often the agent reports."""
    taints: Annotated[list[Taint], Field(max_length=100), unique("taints")] | None = None
    """Keep new PickAll and PickN placements away unless they tolerate them. They evict nothing."""
    delete_options: DeleteOptions | None = None
    """Accepted for compatibility, and without effect."""


class MemberClusterStatus(ClusterReport):
    conditions: Conditions | None = None


class MemberCluster(Object):
    """A cluster of the fleet. Create it to let the cluster join, and delete it to make the cluster leave. Its name can
    have 50 characters and no dots, since it becomes part of a namespace's. It is silent once it has missed two
    heartbeats, and gets no new placements after 5 minutes or three periods, whichever is longer.
    """

    spec: MemberClusterSpec
    status: MemberClusterStatus | None = None

    rules = (NAME_FITS_IN_A_LABEL,)
    columns = (Column.condition("Joined"), *_REPORT_COLUMNS)
