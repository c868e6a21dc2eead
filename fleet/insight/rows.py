"""The rows of `fleetctl get`. They hold moments and not ages, so a row changes only when its subject does."""

from fleet.api.members import NODE_COUNT
from fleet.api.meta import Json
from fleet.api.times import format_time
from fleet.insight.status import deliveries, facts_of, headline, reported_revision
from fleet.model.state import FleetState
from fleet.model.views.cluster import CORDON, MemberCluster
from fleet.model.views.placement import Placement
from fleet.scheduler.amounts import write_amounts


def cluster_rows(fleet: FleetState, now: float) -> list[Json]:
    silent = fleet.liveness.silent(now)
    clusters = sorted(fleet.clusters.values(), key=lambda each: each.meta.name)
    return [_cluster_row(each, each.meta.name in silent, now) for each in clusters]


def _cluster_row(member: MemberCluster, silent: bool, now: float) -> Json:
    cluster = member.scheduling
    nodes = cluster.properties.get(NODE_COUNT, "")
    state, message = _health(member, silent, now)
    if silent and member.token_expires and member.token_expires <= now:
        message = f"Its token expired at {format_time(member.token_expires)}; run `fleetctl join {cluster.name}`"
    return {
        "name": cluster.name,
        "state": state,
        "message": message,
        "cordoned": CORDON in cluster.taints,
        "heartbeat": format_time(member.heartbeat) if member.heartbeat else None,
        "tokenExpires": format_time(member.token_expires) if member.token_expires else None,
        "nodes": int(nodes) if nodes.isascii() and nodes.isdigit() and len(nodes) < 10 else None,
        "allocatable": write_amounts(cluster.allocatable),
        "available": write_amounts(cluster.available),
        "labels": dict(cluster.labels),
        "taints": list(map(str, cluster.taints)),
        "created": format_time(member.meta.created),
    }


def _health(member: MemberCluster, silent: bool, now: float) -> tuple[str, str]:
    cluster = member.scheduling
    if cluster.terminating:
        return "Leaving", ""
    if not cluster.joined:
        obstacles = (each.message for each in member.conditions if each.type == "ReadyToJoin" and each.is_false)
        return "Joining", next(obstacles, "Waiting for the member agent to report")
    if silent and now - (member.heartbeat or 0) > cluster.heartbeat_limit:
        return "Unreachable", cluster.why_ineligible(now) or ""
    if silent:
        return "Silent", "It has missed two heartbeats"
    if cluster.health is None or not cluster.health.is_true:
        return "Unhealthy", cluster.health.message if cluster.health else "The member agent reports no health"
    return "Ready", ""


def placement_rows(fleet: FleetState) -> list[Json]:
    """From the placements alone. Their summaries count every binding, even where the rest of a status is cut."""
    return [placement_row(each) for each in sorted(fleet.placements.values(), key=lambda each: each.meta.key)]


def placement_row(placement: Placement) -> Json:
    status = placement.status.unpack()
    summary = status.get("summary") or {}
    return headline(placement) | {
        "policy": placement.placement_type,
        "strategy": "Pipeline" if placement.pipeline else "External" if placement.external else "RollingUpdate",
        **{count: summary.get(count) for count in ("desired", "selected", "updated", "available")},
        "revision": reported_revision(placement, status),
        "labels": dict(placement.meta.labels),
        "created": format_time(placement.meta.created),
    }


def binding_rows(fleet: FleetState, now: float) -> list[Json]:
    return [
        {"namespace": placement.meta.namespace, "placement": placement.meta.name} | delivery
        for placement in sorted(fleet.placements.values(), key=lambda each: each.meta.key)
        for delivery in sorted(deliveries(fleet, facts_of(fleet, placement, now)), key=lambda row: row["cluster"])
    ]
