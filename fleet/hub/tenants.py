"""Reports on Tenants, and wakes the placements that a change of their limits or their use concerns."""

from fleet.api.conditions import read_conditions, stamped, write_conditions
from fleet.api.meta import Key, without_empty
from fleet.api.store import Bare, Whole
from fleet.hub.context import Hub
from fleet.hub.triggers import on_parts_change
from fleet.model.quota.standing import standing_of
from fleet.model.views.cluster import MemberCluster
from fleet.runtime import clock
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_GATHER_SECONDS = 0.2


class TenantController:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub, self._view = hub, hub.state.scheduler_view
        self._queue = WorkQueue[Key]("tenants")
        self._limits: dict[str, object] = {}
        """By namespace, what its placements were last woken for."""
        self._revised: set[Key] = set()
        hub.namespaces.on_change(self._namespace_changed)
        hub.tenants.on_change(self._tenant_changed)
        hub.clusters.on_change(self._cluster_changed)
        hub.reservations.on_change(lambda *_: self._wake_all())
        on_parts_change(hub, self._wake)
        hub.resource_snapshots.on_change(lambda _, new: self._note_revision(new.placement) if new else None)
        hub.state.releases.changed.subscribe(self._note_revision)
        manager.add_controller("tenants", self._queue, self._reconcile, workers=2)

    def _wake(self, placement: Key) -> None:
        for tenant in self._view.tenants_of(placement.namespace):
            self._queue.add_after(Key("", tenant.name), _GATHER_SECONDS)

    def _note_revision(self, placement: Key) -> None:
        if self._view.has_quota(placement.namespace):
            self._revised.add(placement)

    def _wake_all(self) -> None:
        for name in self._view.tenants:
            self._queue.add_after(Key("", name), _GATHER_SECONDS)

    def _namespace_changed(self, old: Bare | None, new: Bare | None) -> None:
        if (changed := new or old) and not (old and new and old.meta.labels == new.meta.labels):
            self._view.set_namespace(changed.meta.name, new.meta.labels if new else None)
            self._limits_changed([changed.meta.name])

    def _tenant_changed(self, old: Whole | None, new: Whole | None) -> None:
        if not (old and new and old.spec == new.spec):
            self._limits_changed(list(self._view.namespace_labels))

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        before, after = (each and (each.meta.labels, each.meta.generation) for each in (old, new))
        if before != after:
            self._wake_all()

    def _limits_changed(self, namespaces: list[str]) -> None:
        self._wake_all()
        changed = set()
        for name in namespaces:
            tenants = [self._hub.tenants.get(Key("", each.name)) for each in self._view.tenants_of(name)]
            limits = ([x.spec for x in tenants if x], self._view.namespace_labels.get(name)) if tenants else None
            if limits != self._limits.pop(name, None):
                changed.add(name)
            if limits:
                self._limits[name] = limits
        for key in [each for each in self._view.placements if each.namespace in changed] if changed else ():
            self._hub.tenancy_changed.send(key)

    async def _reconcile(self, key: Key) -> None:
        cached, tenant = self._hub.tenants.get(key), self._view.tenants.get(key.name)
        if cached is None or tenant is None:
            return
        fields, conditions = standing_of(tenant, self._view)
        namespaces, has_room = set(fields["namespaces"]), fields["used"] != cached.status.get("used", {})
        for placement in [each for each in self._view.placements if each.namespace in namespaces]:
            if has_room or placement in self._revised:
                self._revised.discard(placement)
                self._hub.reschedule.send(placement)
        stamps = stamped(conditions, read_conditions(cached.status), cached.meta.generation, clock.now())
        if (status := without_empty(fields | {"conditions": write_conditions(stamps)})) != cached.status:
            await self._hub.tenants.write_status(cached, status)
