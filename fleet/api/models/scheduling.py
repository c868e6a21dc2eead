"""Fleet's own scheduling kinds: profiles, reservations, gangs and groups."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.meta import Json
from fleet.api.models.base import FREE_FORM, Column, Model, Object, Rule
from fleet.api.models.common import Conditions, ConditionsStatus
from fleet.api.models.replicas import ReplicaDivision

_REQUEST_PATTERN = r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$"
_NAME_PATTERN = r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"
_LABEL_KEY_PATTERN = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"

Request = Annotated[int, Field(ge=0)] | Annotated[str, Field(pattern=_REQUEST_PATTERN, max_length=64)]
Requests = Annotated[dict[str, Request], Field(max_length=32)]
ObjectName = Annotated[str, Field(max_length=253, pattern=_NAME_PATTERN)]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1)]


class ReservationPolicy(Model):
    """Which CapacityReservations the placement claims, and whether it leaves any behind."""

    key: ObjectName | None = None
    """Claims the reservations that have this key. The default is the placement's name."""
    retain: bool | None = None
    """Keep the placement's room on each cluster that it lets go by scaling down or by being deleted. An eviction, a
    move and a cluster's leaving retain nothing.
    """
    ttl_seconds: Positive | None = None
    """How long that room is kept. The default is the profile's, or else the hub's."""


class PolicyExtensions(Model):
    profile: ObjectName | None = None
    """default, pack, spread, or the name of a SchedulerProfile."""
    priority: Annotated[int, Field(ge=-(2**31), le=2**31 - 1)] | None = None
    """Placements with a higher priority are offered room first. The default is 0."""
    requests: Requests | None = None
    """What the placement needs on each chosen cluster, such as cpu, memory or nvidia.com/gpu. A cluster that does not
    report a resource has none of it. If a raise does not fit on a cluster, the copy there keeps its revision until
    there is room.
    """
    reservation: ReservationPolicy | None = None
    gang: ObjectName | None = None
    """A PlacementGang, whose members are placed together or not at all."""
    preemption: Literal["Never", "LowerPriority"] | None = None
    """With LowerPriority, requests that fit nowhere displace placements of a lower priority. The default is Never."""
    replicas: ReplicaDivision | None = None
    groups: Annotated[list[ObjectName], Field(max_length=16)] | None = None
    """PlacementGroups, whose rules on sharing clusters the placement keeps."""


class ProfilePlugin(Model):
    name: Annotated[str, Field(min_length=1, max_length=253)]
    """A built-in plugin, or the entry point of one that is installed on the hub."""
    weight: Annotated[int, Field(ge=0, le=1000)] = 1
    """Multiplies the plugin's score."""
    args: Annotated[Json, FREE_FORM] | None = None
    """The plugin's own settings."""


class SchedulerProfileSpec(Model):
    plugins: Annotated[list[ProfilePlugin], Field(max_length=64)] | None = None
    """Plugins to run besides those of the default profile."""
    disabled: Annotated[list[str], Field(max_length=64)] | None = None
    """Plugins of the default profile to leave out: ClusterAffinity, NamespaceAffinity, TaintToleration or
    TopologySpread. Eligibility, tenancy, capacity, groups and gangs always apply.
    """
    reservation_ttl_seconds: Positive | None = Field(None, alias="reservationTTLSeconds")
    """How long a retained reservation lasts, unless the placement says."""


class SchedulerProfile(Object):
    """A set of scheduler plugins with weights, which a placement chooses with policy.profile."""

    spec: SchedulerProfileSpec
    status: ConditionsStatus | None = None

    columns = (Column.condition("Valid"), Column.condition("Valid", "message", name="Message", wide=True))


class RetainedFrom(Model):
    """The released binding whose room this keeps. Set by Fleet."""

    placement: str
    """The placement that let the cluster go."""
    binding_uid: str = Field(alias="bindingUID")
    """The binding that it had there."""


class Victim(Model):
    placement: str
    """The placement that is displaced."""
    namespace: str | None = None
    """Of that placement."""
    binding: str
    """The binding that must go."""
    binding_uid: str = Field(alias="bindingUID")
    """Its UID."""


class Preemption(Model):
    """The copies whose room this is to take over. Set by Fleet."""

    placement: str
    """The placement that displaces them."""
    policy_snapshot: str
    """The policy under which it does."""
    victims: list[Victim]
    """The reservation is Pending until they have gone."""


class CapacityReservationSpec(Model):
    cluster_name: ObjectName
    """The member cluster."""
    requests: Annotated[Requests, Field(min_length=1)]
    """The room to hold, such as cpu, memory or nvidia.com/gpu."""
    key: ObjectName
    """A placement claims it if this is its policy.reservation.key, or else its name."""
    owner_namespace: Annotated[str, Field(max_length=63)] | None = None
    """The namespace of the ResourcePlacement that may claim it. Empty for a ClusterResourcePlacement."""
    ttl_seconds: Positive | None = None
    """How long it lasts, from its creation. The default is the hub's."""
    retained_from: RetainedFrom | None = None
    preemption: Preemption | None = None

    rules = (Rule("self == oldSelf", "the spec of a reservation cannot be changed; create another"),)


class CapacityReservationStatus(Model):
    phase: Literal["Pending", "Available", "Consumed", "Expired"] | None = None
    message: str | None = None
    """Why it is pending."""
    expires_at: datetime | None = None
    consumed_by: str | None = None
    """The binding that claimed it."""
    finished_at: datetime | None = None
    """When it was consumed or expired. It is deleted an hour later."""


class CapacityReservation(Object):
    """Holds room on one cluster for the placement that has its key. While it does not fit it is Pending, holds nothing,
    and queues at priority 0. A binding uses up one reservation, the first to expire, and gives back what it does not
    need.
    """

    spec: CapacityReservationSpec
    status: CapacityReservationStatus | None = None

    columns = (
        Column("Cluster", ".spec.clusterName"),
        Column("Key", ".spec.key"),
        Column("Phase", ".status.phase"),
        Column("Expires", ".status.expiresAt"),
        Column("Consumed-By", ".status.consumedBy", wide=True),
        Column("Message", ".status.message", wide=True),
    )


class PlacementGangSpec(Model):
    min_members: Positive
    """How many placements must fit together before any is placed. A PickAll placement fits with one cluster. The search
    gives up after at most 1,000 extra cycles, so it can miss a tight fit.
    """
    timeout_seconds: Positive = 300
    """After this long the phase is TimedOut. The gang is still admitted once it fits."""


class AdmittedCluster(Model):
    name: str
    score: dict[str, int] | None = None
    reservation_uid: str | None = Field(None, alias="reservationUID")


class GangMember(Model):
    name: str
    namespace: str | None = None
    uid: str | None = None
    policy_snapshot: str | None = None
    requests: Requests | None = None
    clusters: list[AdmittedCluster] | None = None
    """Where it was admitted."""
    message: str | None = None
    """Why it does not fit, while the gang waits."""


class PlacementGangStatus(Model):
    phase: Literal["Waiting", "Admitted", "TimedOut"] | None = None
    members: list[GangMember] | None = None
    """While the gang waits, its members. From then on, the record of its admission."""
    conditions: Conditions | None = None


class PlacementGang(Object):
    """Placements that name it in policy.gang get their clusters together or not at all."""

    spec: PlacementGangSpec
    status: PlacementGangStatus | None = None

    columns = (
        Column("Min-Members", ".spec.minMembers", "integer"),
        Column("Phase", ".status.phase"),
        Column.condition("Admitted", "message", name="Message", wide=True),
    )


class GroupRule(Model):
    topology_key: Annotated[str, Field(max_length=317, pattern=_LABEL_KEY_PATTERN)] | None = None
    """The cluster label whose values are the domains. Without it, each cluster is a domain."""
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    """Whether a cluster that breaks the rule is refused, or only ranked lower. DoNotSchedule also refuses one that
    lacks the label.
    """


class GroupLimit(GroupRule):
    max: Positive
    """The most bindings that the members may have in one domain. One that is still being removed counts."""


class PlacementGroupSpec(Model):
    limits: Annotated[list[GroupLimit], Field(max_length=16)] | None = None
    """Keep the members apart."""
    colocate: GroupRule | None = None
    """Once one member is placed, each further one must share a domain with a member."""


class PlacementGroupStatus(Model):
    members: int | None = None
    """How many placements name the group."""
    conditions: Conditions | None = None


class PlacementGroup(Object):
    """Keeps the placements that name it in policy.groups apart, or together."""

    spec: PlacementGroupSpec
    status: PlacementGroupStatus | None = None

    columns = (
        Column("Members", ".status.members", "integer"),
        Column.condition("Violated"),
        Column.condition("Violated", "message", name="Message", wide=True),
    )
