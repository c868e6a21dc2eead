"""A member cluster as the scheduler sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple, Self

import orjson

from fleet.api.conditions import Condition, find, is_true, read_conditions
from fleet.api.members import heartbeat_period, member_agent
from fleet.api.meta import Json
from fleet.api.times import format_time, parse_time
from fleet.scheduler.amounts import Amounts, amount_or_none, read_reported

RESOURCE_PROPERTY = "resources.kubernetes-fleet.io/"
_DISCONNECTED = "cluster is not connected to the fleet: "


def heartbeat_limit(period_seconds: float) -> float:
    """How long a cluster may be silent or unhealthy before it takes no new placements."""
    return max(300.0, 3 * period_seconds)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


@dataclass(slots=True)
class Cluster:
    """Shared by every reader, so never changed. Times are seconds since the epoch."""

    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    terminating: bool
    heartbeat_period: int
    heartbeat: float | None
    """None until the member agent has reported."""
    joined: bool
    health: Condition | None
    properties: Mapping[str, str]
    capacity: Amounts
    allocatable: Amounts
    available: Amounts
    sampled: float
    """When the usage was read, by the member's clock."""
    reports_namespaces: bool
    namespaces: frozenset[str] | None
    nodes: bytes | None = None
    """The agent's summary as JSON, which is small and seldom read."""

    @classmethod
    def from_wire(cls, member_cluster: Json) -> Self:
        metadata = member_cluster["metadata"]
        spec, status = member_cluster.get("spec") or {}, member_cluster.get("status") or {}
        agent = member_agent(status)
        conditions = read_conditions(agent)
        usage, namespaces = status.get("resourceUsage") or {}, status.get("namespaces")
        heartbeat = None if agent is None else _time(agent.get("lastReceivedHeartbeat"))
        return cls(
            name=intern(metadata["name"]),
            labels={intern(key): intern(value or "") for key, value in (metadata.get("labels") or {}).items()},
            taints=tuple(
                Taint(each["key"], each.get("value", ""), each.get("effect", "")) for each in spec.get("taints") or ()
            ),
            terminating=bool(metadata.get("deletionTimestamp")),
            heartbeat_period=heartbeat_period(spec),
            heartbeat=heartbeat,
            joined=is_true(conditions, "Joined"),
            health=find(conditions, "Healthy"),
            properties={intern(name): each.get("value", "") for name, each in (status.get("properties") or {}).items()},
            capacity=read_reported(usage.get("capacity")),
            allocatable=read_reported(usage.get("allocatable")),
            available=read_reported(usage.get("available")),
            sampled=_time(usage.get("observationTime")) or heartbeat or 0.0,
            reports_namespaces=any(
                each.get("type") == "NamespaceCollectionSucceeded" for each in status.get("conditions") or ()
            ),
            namespaces=None if namespaces is None else frozenset(map(intern, namespaces)),
            nodes=orjson.dumps(usage["nodeGroups"]) if "nodeGroups" in usage else None,
        )

    def node_groups(self) -> list[tuple[int, Amounts]] | None:
        """How many nodes have at least these amounts free. None if the agent does not say."""
        if self.nodes is None:
            return None
        return [(max(0, each["count"]), read_reported(each["free"])) for each in orjson.loads(self.nodes)]

    @property
    def heartbeat_limit(self) -> float:
        return heartbeat_limit(self.heartbeat_period)

    def why_ineligible(self, now: float) -> str | None:
        """The reasons name moments and not elapsed time, so that they stay the same from cycle to cycle."""
        if self.terminating:
            return "cluster has left the fleet"
        if self.heartbeat is None:
            return _DISCONNECTED + "member agent not online yet"
        limit = heartbeat_limit(self.heartbeat_period)
        if now - self.heartbeat > limit:
            return f"{_DISCONNECTED}no recent heartbeat signals (last received at {format_time(self.heartbeat)})"
        if not self.joined:
            return _DISCONNECTED + "member agent not joined yet"
        if self.health is None:
            return _DISCONNECTED + "health condition from member agent is not available"
        if now - self.health.since > limit and not self.health.is_true:
            since = format_time(self.health.since)
            return f"{_DISCONNECTED}unhealthy for a prolonged period of time (last transitioned at {since})"
        return None

    def value(self, property_name: str) -> int | None:
        """A property as an amount. None if the cluster lacks it or it is no quantity."""
        if not property_name.startswith(RESOURCE_PROPERTY):
            text = self.properties.get(property_name)
            return None if text is None else amount_or_none(text)
        kind, _, resource = property_name[len(RESOURCE_PROPERTY) :].partition("-")
        if kind == "available":
            return self.available.get(resource)
        if kind == "allocatable":
            return self.allocatable.get(resource)
        return self.capacity.get(resource) if kind == "total" else None


def _time(text: str | None) -> float:
    return parse_time(text) if text else 0.0
