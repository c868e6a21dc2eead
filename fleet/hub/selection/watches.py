"""Follows discovery, and keeps a watch on every kind that could be selected."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Self

import structlog
from prometheus_client import Gauge

from fleet.api.catalog import Catalog
from fleet.api.errors import FleetError
from fleet.api.kinds import CRD, NAMESPACE
from fleet.api.meta import Json, Meta, Resource
from fleet.api.signal import Signal
from fleet.hub.selection.bodies import Bodies
from fleet.model.replicas.workloads import ScalePaths, scale_paths_of
from fleet.model.selection.inventory import Entry, Inventory
from fleet.model.selection.rules import PropagationRules
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.discovery import discover
from fleet.runtime.errors import Forbidden
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager

log = structlog.get_logger()

_REDISCOVER_SECONDS = 30
_DISCOVERY_LAG_SECONDS = 3
_TAKEOVER_SECONDS = 2
_TAKEOVER_PATIENCE = 15
_BLIND_SPOT_SECONDS = 1
_POSITION = Gauge(
    "fleet_selection_resource_version", "How far the hub has followed a kind that can be placed.", ["api", "kind"]
)


@dataclass(slots=True)
class _Definition:
    meta: Meta
    group: str
    kind: str
    served: frozenset[str]
    scale_paths: ScalePaths

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec, meta = obj["spec"], Meta.of(obj)
        conditions = (obj.get("status") or {}).get("conditions") or ()
        refused = any(each["type"] == "NamesAccepted" and each["status"] == "False" for each in conditions)
        served = frozenset(each["name"] for each in spec["versions"] if each["served"] and not refused)
        return cls(meta, spec["group"], spec["names"]["kind"], served, scale_paths_of(obj))


class Watches:
    def __init__(self, client: Client, manager: Manager, rules: PropagationRules) -> None:
        self.catalog = Catalog()
        self.inventory = Inventory()
        self.bodies = Bodies(client)
        self.entry_changed = Signal[Entry]()
        self.generation_changed = Signal[Entry]()
        self.kinds_changed = Signal[Catalog]()
        self._client, self._rules = client, rules
        self._informers: dict[Resource, tuple[Informer[Entry], asyncio.Task[None]]] = {}
        self._named: set[Resource] = {NAMESPACE}
        self._behind: set[Resource] = set()
        self._patient_until = 0.0
        self._unlistable: list[str] = []
        self._rediscover = asyncio.Event()
        self._definitions_changed_at = 0.0
        self._definitions = manager.add_informer(Informer(client, CRD, _Definition.of))
        self._definitions.on_change(self._definition_changed)
        manager.add_task(self._run, on_standby=True)
        manager.add_task(self._look_for_blind_spots, on_standby=True)
        manager.add_catch_up(self._take_over)

    @property
    def scale_paths(self) -> ScalePaths:
        return {kind: path for each in self._definitions.values() for kind, path in each.scale_paths.items()}

    def watch_also(self, resources: Iterable[Resource]) -> None:
        """Selectors may name a version other than the preferred one."""
        if new := set(resources) - self._informers.keys():
            self._named |= new
            self._adjust()

    def watched(self, group: str, kind: str) -> Resource | None:
        """The preferred version of a kind that can be selected, and whose objects are known."""
        resource = self.catalog.preferred.get((group, kind))
        followed = self._informers.get(resource) if resource else None
        return resource if followed and followed[0].synced.is_set() else None

    def is_settling(self, resources: Iterable[Resource] | None = None) -> bool:
        """Whether these kinds, or all kinds, are about to be known better: a first list or a discovery is under way."""
        if not self.catalog.served:
            return True
        if clock.monotonic() - self._definitions_changed_at < _DISCOVERY_LAG_SECONDS and self._undiscovered():
            return True
        informers = (self._informers[each][0] for each in resources or self._informers if each in self._informers)
        return any(not each.synced.is_set() and each.error is None for each in informers)

    def doubt_about(self, group: str, kind: str) -> str | None:
        """Why the absence of an object of this kind from the inventory proves nothing."""
        if (group, kind) in self._undiscovered(group):
            return f"the hub's discovery does not list {kind} though its CRD exists"
        if group in self.catalog.failed_groups:
            return f"the API of {group} does not answer"
        for resource, (informer, _) in self._informers.items():
            if (resource.group, resource.kind) != (group, kind):
                continue
            if not informer.synced.is_set():
                return f"{resource} cannot be listed: {informer.error or 'no answer yet'}"
            if resource in self._behind and informer.is_catching_up:
                return f"the watch of {resource} is behind"
        return None

    def is_about_to_catch_up(self, group: str, kind: str) -> bool:
        """A slow API server is no reason to tell every placement that its selection is in doubt."""
        return clock.monotonic() < self._patient_until and any(
            (each.group, each.kind) == (group, kind) and self._informers[each][0].is_catching_up
            for each in self._behind & self._informers.keys()
        )

    async def _take_over(self) -> None:
        """The last leader may have placed objects that we have yet to hear of. A kind that lags stays in doubt."""

        async def catch_up(resource: Resource, informer: Informer[Entry]) -> None:
            self._behind.add(resource)
            with suppress(TimeoutError):
                await asyncio.wait_for(informer.catch_up(), _TAKEOVER_SECONDS)
                self._behind.remove(resource)

        self._patient_until = clock.monotonic() + _TAKEOVER_PATIENCE
        await asyncio.gather(*(catch_up(resource, informer) for resource, (informer, _) in self._informers.items()))

    async def _look_for_blind_spots(self) -> None:
        """An informer announces no failure."""
        while True:
            self.unlistable()
            await asyncio.sleep(_BLIND_SPOT_SECONDS)

    def unlistable(self) -> list[str]:
        """The namespaced kinds that could be selected and may not be listed, and the groups that do not answer."""
        refused = [
            str(resource)
            for resource, (informer, _) in self._informers.items()
            if resource.namespaced and isinstance(informer.error, Forbidden)
        ]
        groups = (Resource(group, "", "", "", True) for group in self.catalog.failed_groups)
        found = sorted({*refused, *(f"anything of {each.group}" for each in groups if self._rules.allows_kind(each))})
        if found != self._unlistable:  # Whoever was given the earlier answer must ask again.
            self._unlistable = found
            self.kinds_changed.send(self.catalog)
        return found

    def _undiscovered(self, group: str | None = None) -> set[tuple[str, str]]:
        """An API server that has just started lists no custom kinds for a moment."""
        return {
            (each.group, each.kind)
            for each in self._definitions.values()
            if group in (None, each.group)
            if not all(self.catalog.find(each.group, version, each.kind) for version in each.served)
        }

    def _definition_changed(self, old: _Definition | None, new: _Definition | None) -> None:
        if old and new and old.scale_paths != new.scale_paths:
            self.kinds_changed.send(self.catalog)
        if old is None or new is None or old.served != new.served:
            self._definitions_changed_at = clock.monotonic()
            self._rediscover.set()

    async def _run(self) -> None:
        try:
            while True:
                self._rediscover.clear()
                complete = await self._discover()
                lagging = clock.monotonic() - self._definitions_changed_at < _DISCOVERY_LAG_SECONDS
                pause = (0.1 if self._undiscovered() else 1) if lagging else (_REDISCOVER_SECONDS if complete else 3)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._rediscover.wait(), pause)
        finally:
            for _, task in self._informers.values():
                task.cancel()

    async def _discover(self) -> bool:
        try:
            catalog = await discover(self._client)
        except FleetError as error:
            log.warning("Discovery failed", error=str(error))
            return False
        if catalog != self.catalog:
            self.catalog = catalog
            self._adjust()
            self.kinds_changed.send(catalog)
        return not self._undiscovered() and not catalog.failed_groups

    def _adjust(self) -> None:
        allowed = filter(self._rules.allows_kind, self.catalog.preferred.values())
        wanted = self._named.union(allowed) & self.catalog.watchable
        for resource in wanted - self._informers.keys():
            informer = Informer(self._client, resource, partial(self.bodies.read, resource))
            informer.on_change(self._entry_changed)
            _POSITION.labels(resource.api_version, resource.kind).set_function(
                partial(attrgetter("position"), informer)
            )
            self._informers[resource] = informer, asyncio.create_task(informer.run())
        for resource in self._informers.keys() - wanted:
            informer, task = self._informers.pop(resource)
            task.cancel()
            _POSITION.remove(resource.api_version, resource.kind)
            for entry in informer.values():
                self.inventory.remove(resource, entry.meta.key)

    def _entry_changed(self, old: Entry | None, new: Entry | None) -> None:
        if new is not None:
            self.inventory.put(new)
        elif old is not None:
            self.inventory.remove(old.resource, old.meta.key)
        if (entry := new or old) and (old and (old.digest, old.controller)) != (new and (new.digest, new.controller)):
            self.entry_changed.send(entry)
        if old and new and old.meta.generation != new.meta.generation:
            self.generation_changed.send(new)
