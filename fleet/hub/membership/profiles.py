"""Exports each member as a ClusterProfile, on hubs that have that CRD."""

import asyncio
import base64

from fleet.api import kinds, names
from fleet.api.conditions import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    find,
    is_true,
    read_conditions,
    with_condition,
    write_conditions,
)
from fleet.api.members import member_agent
from fleet.api.meta import Json, Key, without_empty
from fleet.api.store import View, Whole
from fleet.hub.context import Hub
from fleet.hub.selection.watches import Watches
from fleet.model.views.cluster import MemberCluster
from fleet.runtime import clock
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_MANAGER = "KubeFleet"
_MANAGER_LABEL = "x-k8s.io/cluster-manager"


class ProfileExport:
    def __init__(self, hub: Hub, manager: Manager, watches: Watches) -> None:
        self._hub, self._watches = hub, watches
        self._queue = WorkQueue[str]("cluster-profile")
        self._profiles = Informer(hub.client, kinds.CLUSTER_PROFILE, Whole.of, namespace=names.FLEET_NAMESPACE)
        self._profiles.on_change(self._changed)
        self._kinds_changed = asyncio.Event()
        hub.clusters.on_change(self._changed)
        watches.kinds_changed.subscribe(lambda _: self._kinds_changed.set())
        manager.add_task(self._watch_while_served, on_standby=True)
        manager.add_controller("cluster-profile", self._queue, self._reconcile, workers=2)

    @property
    def _is_on(self) -> bool:
        return self._hub.settings.export_cluster_profiles and kinds.CLUSTER_PROFILE in self._watches.catalog.watchable

    def _changed(self, old: View | None, new: View | None) -> None:
        if (obj := new or old) and (self._is_on or obj.meta.terminating):
            self._queue.add(obj.meta.name)

    async def _watch_while_served(self) -> None:
        while True:
            await self._until_on(True)
            async with asyncio.TaskGroup() as tasks:
                watching = tasks.create_task(self._profiles.run())
                for cluster in self._hub.clusters.values():
                    self._queue.add(cluster.meta.name)
                await self._until_on(False)
                watching.cancel()

    async def _until_on(self, wanted: bool) -> None:
        while self._is_on != wanted:
            self._kinds_changed.clear()
            await self._kinds_changed.wait()

    async def _reconcile(self, name: str) -> float | None:
        if not self._watches.catalog.served or (self._is_on and not self._profiles.synced.is_set()):
            return 0.2
        cluster, profile = self._hub.state.cluster(name), self._profiles.get(Key(names.FLEET_NAMESPACE, name))
        if profile is not None and profile.spec.get("clusterManager", {}).get("name") != _MANAGER:
            profile, exports = None, False  # Another cluster manager's.
        else:
            exports = self._is_on
        if cluster is None or cluster.meta.terminating:
            if exports and profile is not None:
                await self._profiles.delete(profile, any_version=True)
            if cluster is not None:
                await self._hub.clusters.remove_finalizers(cluster, names.CLUSTER_PROFILE_FINALIZER)
            return None
        if not exports or not is_true(cluster.conditions, "Joined", cluster.meta.generation):
            return None
        await self._hub.clusters.add_finalizers(cluster, names.CLUSTER_PROFILE_FINALIZER)
        profile = await self._ensure(name, profile)
        threshold, now = self._hub.settings.cluster_unhealthy_threshold, clock.now()
        if (status := profile_status(cluster, profile, threshold, now)) != profile.status:
            await self._profiles.write_status(profile, status)
        # A dead agent causes no event, so a timer notices it.
        left = (cluster.heartbeat or 0) + threshold - now
        return left if left >= 0 else None

    async def _ensure(self, name: str, profile: Whole | None) -> Whole:
        metadata = {"labels": {_MANAGER_LABEL: _MANAGER}}
        spec = {"clusterManager": {"name": _MANAGER}, "displayName": name}
        if profile is None:
            body = kinds.CLUSTER_PROFILE.new(Key(names.FLEET_NAMESPACE, name), metadata=metadata, spec=spec)
            return await self._profiles.create(body)
        if profile.spec.get("displayName") != name or profile.meta.labels.get(_MANAGER_LABEL) != _MANAGER:
            return await self._profiles.patch(profile, {"metadata": metadata, "spec": spec})
        return profile


def profile_status(cluster: MemberCluster, profile: Whole, threshold: float, now: float) -> Json:
    reported = cluster.status.unpack()
    status = dict(profile.status)
    if is_true(cluster.conditions, "ClusterPropertyCollectionSucceeded", cluster.meta.generation):
        values = {name: each["value"] for name, each in (reported.get("properties") or {}).items()}
        authority = base64.b64encode(values.get("k8s.io/cluster-certificate-authority-data", "").encode()).decode()
        access = {
            "server": values.get("k8s.io/cluster-entrypoint", ""),
            **without_empty({"certificate-authority-data": authority}),
        }
        status.pop("accessProviders", None)
        if access["server"]:
            status["accessProviders"] = [{"name": _MANAGER, "cluster": access}]
        if version := values.get("k8s.io/k8s-version"):
            status["version"] = {"kubernetes": version}
    health = Condition(
        "ControlPlaneHealthy", *_health(member_agent(reported), now - (cluster.heartbeat or 0) > threshold)
    )
    conditions = with_condition(read_conditions(status), health, profile.meta.generation, now)
    return status | {"conditions": write_conditions(conditions)}


def _health(agent: Json | None, silent: bool) -> tuple[str, str, str]:
    if agent is None:
        return UNKNOWN, "MemberAgentReportedNoStatus", "The member agent has not reported"
    healthy = find(read_conditions(agent), "Healthy")
    if healthy is not None and silent:
        return FALSE, "MemberAgentHeartbeatLost", "The member agent has stopped sending heartbeats"
    if healthy is None or healthy.status == UNKNOWN:
        return UNKNOWN, "MemberAgentReportedNoHealthInfo", "The member agent has not said how its API server is"
    if healthy.is_false:
        return FALSE, "MemberClusterAPIServerUnhealthy", "The member's API server fails its health check"
    return TRUE, "MemberClusterAPIServerHealthy", "The member's API server is healthy"
