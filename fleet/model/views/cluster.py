"""MemberClusters and InternalMemberClusters."""

from dataclasses import dataclass
from typing import Self

from fleet.api import names
from fleet.api.conditions import Conditions, read_conditions
from fleet.api.members import heartbeat_period, member_agent
from fleet.api.meta import Json, Meta
from fleet.api.times import parse_time
from fleet.model.views.packed import Packed
from fleet.scheduler.cluster import Cluster, Taint

CORDON = Taint("cordon-key", "cordon-value", "NoSchedule")
"""Keeps new placements off a cluster. It is the taint that KubeFleet's plugin sets."""


@dataclass(slots=True)
class MemberCluster:
    meta: Meta
    identity: Json
    heartbeat_period: int
    heartbeat: float | None
    conditions: Conditions
    status: Packed
    scheduling: Cluster
    drain_until: float
    """When the request to drain it runs out. 0 if there is none, or it is not cordoned."""
    token_expires: float | None = None

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec, status = obj["spec"], obj.get("status") or {}
        meta, scheduling = Meta.of(obj), Cluster.from_wire(obj)
        return cls(
            meta=meta,
            identity=spec["identity"],
            heartbeat_period=heartbeat_period(spec),
            heartbeat=_heartbeat_in(status),
            conditions=read_conditions(status),
            status=Packed(status),
            scheduling=scheduling,
            drain_until=_drain_deadline(meta) if CORDON in scheduling.taints else 0.0,
            token_expires=parse_time(status["tokenExpiresAt"]) if "tokenExpiresAt" in status else None,
        )


@dataclass(slots=True)
class InternalMemberCluster:
    meta: Meta
    spec: Json
    heartbeat: float | None
    status: Packed

    @classmethod
    def of(cls, obj: Json) -> Self:
        """Fails on conditions that cannot be read, so that the informer sets that status aside."""
        status = obj.get("status") or {}
        read_conditions(status)
        read_conditions(member_agent(status))
        return cls(Meta.of(obj), obj["spec"], _heartbeat_in(status), Packed(status))


def _heartbeat_in(status: Json) -> float | None:
    stamp = (member_agent(status) or {}).get("lastReceivedHeartbeat")
    return parse_time(stamp) if stamp else None


def _drain_deadline(meta: Meta) -> float:
    try:
        return parse_time(meta.annotations.get(names.DRAIN_UNTIL, ""))
    except ValueError:
        return 0.0
