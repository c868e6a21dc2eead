"""The membership controller."""

from fleet.api import kinds, names
from fleet.api.conditions import find, is_false, read_conditions
from fleet.api.members import member_agent
from fleet.api.meta import Json, Key
from fleet.api.store import Bare, View
from fleet.hub.context import Hub
from fleet.hub.membership.access import FIELD_MANAGER, Access
from fleet.hub.membership.health_rules import HealthRules
from fleet.hub.membership.status import IDENTITY_CONFLICT, cluster_status, name_fault, newly_kept
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.work import Work
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.errors import Forbidden, Invalid
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_STUCK_SECONDS = 30


class MembershipController:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub = hub
        self._access = Access(hub, manager, HealthRules(hub, manager, self._wake_all))
        self._queue = WorkQueue[str]("membership")
        hub.clusters.on_change(self._cluster_changed)
        hub.works.on_change(self._work_changed)
        for informer in (hub.namespaces, self._access.roles, self._access.role_bindings, self._access.internals):
            informer.on_change(self._part_changed)
        manager.add_controller("membership", self._queue, self._reconcile, workers=8)

    def _wake_all(self) -> None:
        for cluster in self._hub.clusters.values():
            self._queue.add(cluster.meta.name)

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        # A change of status alone is our own copy, or a stand-in for an agent that we leave as it is.
        if (cluster := new or old) and not (old and new and _inputs(old) == _inputs(new)):
            self._queue.add(cluster.meta.name)

    def _part_changed(self, old: View | None, new: View | None) -> None:
        if (part := new or old) and (cluster := names.cluster_of_namespace(part.meta.namespace or part.meta.name)):
            self._queue.add(cluster)

    def _work_changed(self, _old: Work | None, new: Work | None) -> None:
        if new is not None and (namespace := self._namespace(new.cluster)) and namespace.meta.terminating:
            self._queue.add(new.cluster)

    def _namespace(self, cluster: str) -> Bare | None:
        return self._hub.namespaces.get(Key("", names.member_namespace(cluster)))

    async def _reconcile(self, name: str) -> float | None:
        cluster, namespace = self._hub.state.cluster(name), self._namespace(name)
        if namespace is not None and namespace.meta.terminating:
            # However the namespace came to be deleted, the member keeps what it runs.
            await self._release_works(name)
            return await self._await_namespace(cluster, namespace) if cluster else None
        if cluster is None:
            return None
        if cluster.meta.terminating:
            return await self._leave(cluster, namespace)
        await self._join(cluster)
        return None

    async def _join(self, cluster: MemberCluster) -> None:
        meta = cluster.meta
        if names.MEMBER_CLUSTER_FINALIZER not in meta.finalizers or meta.labels.get(names.MEMBER_NAME) != meta.name:
            finalizers = meta.finalizers_with(names.MEMBER_CLUSTER_FINALIZER)
            metadata = {"finalizers": finalizers, "labels": {names.MEMBER_NAME: meta.name}}
            cluster = await self._hub.clusters.patch(cluster, {"metadata": metadata}, FIELD_MANAGER)
        if fault := name_fault(meta.name):
            await self._report(cluster, {}, fault)
            return
        try:
            internal = await self._access.grant(cluster)
        except (Forbidden, Invalid) as error:
            await self._report(cluster, self._reported(cluster), f"Cannot set up its access to the hub: {error}")
            raise
        reported = internal.status.unpack()
        if reported.get("clusterUid") and not cluster.meta.annotations.get(names.CLUSTER_UID):
            # A restore drops statuses, and the first agent to report after it need not be the right one.
            patch = {"metadata": {"annotations": {names.CLUSTER_UID: reported["clusterUid"]}}}
            cluster = await self._hub.clusters.patch(cluster, patch, FIELD_MANAGER)
        await self._report(cluster, reported)

    async def _leave(self, cluster: MemberCluster, namespace: Bare | None) -> float | None:
        if names.MEMBER_CLUSTER_FINALIZER not in cluster.meta.finalizers:
            return None
        if namespace is None:
            await self._hub.clusters.remove_finalizers(cluster, names.MEMBER_CLUSTER_FINALIZER)
            return None
        # With no agent ever heard from, there is nobody to wait for.
        if member_agent(self._reported(cluster)) is not None:
            internal = await self._access.set_state(cluster, "Leave")
            cluster = await self._report(cluster, internal.status.unpack())
            wait = (cluster.meta.deleted or 0) + self._hub.settings.force_delete_wait - clock.now()
            if not is_false(cluster.conditions, "Joined"):
                if wait > 0:
                    return wait
                message = "The member agent did not answer, so the cluster is removed without it"
                self._hub.events.warning(kinds.MEMBER_CLUSTER, cluster.meta, "MemberClusterForceDeleted", message)
        await self._release_works(cluster.meta.name)
        await self._hub.namespaces.delete(namespace, any_version=True)
        return None

    async def _await_namespace(self, cluster: MemberCluster, namespace: Bare) -> float | None:
        message = f"The namespace {namespace.meta.name} is still terminating; its status says what holds it"
        if not cluster.meta.terminating:
            await self._report(cluster, {}, message)
        if (wait := (namespace.meta.deleted or 0) + _STUCK_SECONDS - clock.now()) > 0:
            return wait
        self._hub.events.warning(kinds.MEMBER_CLUSTER, cluster.meta, "NamespaceStuck", message)
        return None

    async def _release_works(self, cluster: str) -> None:
        held = [work for work in self._hub.state.works_on[cluster] if work.meta.finalizers]
        await for_each(held, lambda work: self._hub.works.remove_finalizers(work, *work.meta.finalizers))

    def _reported(self, cluster: MemberCluster) -> Json:
        internal = self._access.internal(cluster.meta.name)
        return internal.status.unpack() if internal else {}

    async def _report(self, cluster: MemberCluster, reported: Json, obstacle: str = "") -> MemberCluster:
        old = cluster.status.unpack()
        status = cluster_status(old, reported, cluster.meta.generation, clock.now(), obstacle)
        if status == old:
            return cluster
        written = await self._hub.clusters.write_status(cluster, status)
        for each in read_conditions(status)[:2]:
            if (before := find(cluster.conditions, each.type)) is None or before.status != each.status:
                record = self._hub.events.warning if obstacle and each.is_false else self._hub.events.normal
                record(kinds.MEMBER_CLUSTER, cluster.meta, each.reason, each.message)
        conflict = find(read_conditions(status), IDENTITY_CONFLICT)
        if conflict and not find(cluster.conditions, IDENTITY_CONFLICT):
            self._hub.events.warning(kinds.MEMBER_CLUSTER, cluster.meta, conflict.reason, conflict.message)
        for message in newly_kept(old, status):
            self._hub.events.normal(kinds.MEMBER_CLUSTER, cluster.meta, "ResourcesKept", message)
        return written


def _inputs(cluster: MemberCluster) -> tuple[object, ...]:
    meta = cluster.meta
    marks = meta.labels.get(names.MEMBER_NAME), meta.annotations.get(names.CLUSTER_UID)
    return meta.generation, meta.terminating, meta.finalizers, marks
