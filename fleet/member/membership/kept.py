"""Follows the objects that Fleet has left on the member. Their label is the only record, so a restart loses nothing."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

import structlog

from fleet.api import names
from fleet.api.errors import FleetError
from fleet.api.members import MAX_KEPT
from fleet.api.meta import Json, Resource, without_empty
from fleet.api.store import Bare
from fleet.member.objects.manifest import GroupKind
from fleet.member.works.watches import stub
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each
from fleet.runtime.discovery import discover
from fleet.runtime.errors import Forbidden, NotFound
from fleet.runtime.informer import Informer

log = structlog.get_logger()

_IDLE_SECONDS = 30.0
_FIELDS = {"placementNamespace": names.KEPT_FROM_NAMESPACE, "reason": names.KEPT_REASON, "since": names.KEPT_AT}


@dataclass(slots=True)
class _Watch:
    informer: Informer[Bare]
    task: asyncio.Task[None]
    used: float


class KeptObjects:
    """Searches every kind once at the start, and then watches only the kinds that have a kept object."""

    def __init__(self, client: Client, on_change: Callable[[], None]) -> None:
        self._client, self._on_change = client, on_change
        self._watches: dict[GroupKind, _Watch] = {}
        self._searched: set[GroupKind] = set()
        self._is_complete = False

    async def run(self) -> None:
        pause = 1.0
        try:
            while True:
                if not self._is_complete:
                    await self._search()
                await asyncio.sleep(_IDLE_SECONDS if self._is_complete else (pause := min(2 * pause, _IDLE_SECONDS)))
                for kind, watch in list(self._watches.items()):
                    is_empty = watch.informer.synced.is_set() and not watch.informer.values()
                    if is_empty and clock.monotonic() - watch.used > _IDLE_SECONDS:
                        self._watches.pop(kind).task.cancel()
        finally:
            for watch in self._watches.values():
                watch.task.cancel()

    def watch(self, resource: Resource) -> None:
        kind = resource.group, resource.kind
        if (old := self._watches.get(kind)) is None or old.informer.resource != resource:
            if old:
                old.task.cancel()
            informer = Informer(self._client, resource, _view, label_selector=names.KEPT_FROM, metadata_only=True)
            informer.on_change(lambda _old, _new: self._on_change())
            self._watches[kind] = _Watch(informer, asyncio.create_task(informer.run()), 0.0)
        self._watches[kind].used = clock.monotonic()

    def report(self, before: Json | None) -> Json | None:
        """The status field `kept`. For a kind that could not be listed yet, what was reported `before` stands."""
        earlier = (before or {}).get("resources") or []
        entries = [each for each in earlier if not self._knows((each.get("group", ""), each["kind"]))]
        if earlier and entries == earlier and not any(watch.informer.values() for watch in self._watches.values()):
            return before
        for watch in self._watches.values():
            if watch.informer.synced.is_set():
                present = (each for each in watch.informer.values() if not each.meta.terminating)
                entries += [_entry(watch.informer.resource, each) for each in present]
        return bounded(entries)

    def _knows(self, kind: GroupKind) -> bool:
        watch = self._watches.get(kind)
        return watch.informer.synced.is_set() if watch else self._is_complete or kind in self._searched

    async def _search(self) -> None:
        try:
            catalog = await discover(self._client)
            todo = {kind: each for kind, each in catalog.preferred.items() if kind not in self._searched}
            await for_each([each for each in todo.values() if each in catalog.watchable], self._search_kind, at_once=2)
            self._is_complete = not catalog.failed_groups
        except FleetError as error:
            log.warning("Cannot look for kept objects", error=str(error))
        self._on_change()

    async def _search_kind(self, resource: Resource) -> None:
        pages = self._client.pages(resource, params={"labelSelector": names.KEPT_FROM}, metadata_only=True)
        try:
            async with aclosing(pages):
                async for page in pages:
                    if page["items"]:
                        self.watch(resource)
                        break
        except (Forbidden, NotFound):
            pass  # The agent cannot have kept an object of a kind that it may not read, or that is gone.
        self._searched.add((resource.group, resource.kind))


def bounded(entries: list[Json]) -> Json | None:
    """The newest come first, so that the hub hears of each object however many there are."""
    ordered = sorted(entries, key=lambda each: (each["kind"], each.get("namespace", ""), each["name"]))
    ordered.sort(key=lambda each: each.get("since", ""), reverse=True)
    return {"count": len(entries), "resources": ordered[:MAX_KEPT]} if entries else None


def _view(obj: Json) -> Bare:
    view, metadata = stub(obj), obj["metadata"]
    annotations = metadata.get("annotations") or {}
    view.meta.labels = {names.KEPT_FROM: (metadata.get("labels") or {}).get(names.KEPT_FROM, "")}
    # Anyone on the member can edit these, and the status has to stay small.
    view.meta.annotations = {key: annotations[key][:63] for key in _FIELDS.values() if key in annotations}
    view.meta.deleted = 0.0 if "deletionTimestamp" in metadata else None
    return view


def _entry(resource: Resource, obj: Bare) -> Json:
    meta = obj.meta
    identity = {"group": resource.group, "kind": resource.kind, "namespace": meta.namespace, "name": meta.name}
    marks = {field: meta.annotations.get(key) for field, key in _FIELDS.items()}
    return without_empty(identity | {"placement": meta.labels[names.KEPT_FROM]} | marks)
