"""MemberClusters and InternalMemberClusters."""

from dataclasses import dataclass
from typing import Self

from fleet.api.conditions import Conditions, read_conditions
from fleet.api.members import heartbeat_period, member_agent
from fleet.api.meta import Json, Meta
from fleet.api.times import parse_time
from fleet.hub.views.packed import Packed
from fleet.scheduler.cluster import Cluster


@dataclass(slots=True)
class MemberCluster:
    meta: Meta
    identity: Json
    heartbeat_period: int
    heartbeat: float | None
    conditions: Conditions
    status: Packed
    scheduling: Cluster

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec, status = obj["spec"], obj.get("status") or {}
        heartbeat = (member_agent(status) or {}).get("lastReceivedHeartbeat")
        return cls(
            meta=Meta.of(obj),
            identity=spec["identity"],
            heartbeat_period=heartbeat_period(spec),
            heartbeat=parse_time(heartbeat) if heartbeat else None,
            conditions=read_conditions(status),
            status=Packed(status),
            scheduling=Cluster.from_wire(obj),
        )

    @property
    def silent_from(self) -> float:
        """When the cluster passes the heartbeat limit, unless it is heard from before."""
        return (self.heartbeat or 0.0) + self.scheduling.heartbeat_limit


@dataclass(slots=True)
class InternalMemberCluster:
    meta: Meta
    spec: Json
    status: Packed

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(Meta.of(obj), obj["spec"], Packed(obj.get("status") or {}))
