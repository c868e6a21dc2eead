"""The bodies of objects, needed only at the moment that a snapshot is made."""

from collections import OrderedDict, defaultdict

from fleet.api.meta import Json, Resource
from fleet.model.selection.inventory import Entry
from fleet.model.views.snapshots import Revision
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each

_RECENT_BYTES = 12_000_000
_OVERHEAD_BYTES = 200
_WORTH_A_LIST = 8


class Bodies:
    """An unchanged object is in the previous revision, and a changed one has usually just come by in a watch.

    So the hub keeps a bounded number of recent bodies, whatever the number of objects, and seldom has to read one.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._recent: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def read(self, resource: Resource, obj: Json) -> Entry:
        entry, body = Entry.read(resource, obj)
        if body and entry.digest not in self._recent:
            self._recent[entry.digest] = body
            self._size += len(body) + _OVERHEAD_BYTES
            while self._size > _RECENT_BYTES:
                self._size -= len(self._recent.popitem(last=False)[1]) + _OVERHEAD_BYTES
        return entry

    async def of(self, entries: list[Entry], previous: Revision | None) -> list[bytes] | None:
        """None if an object has changed since its entry was read. The watch then brings the change."""
        known = {entry.digest: self._recent[entry.digest] for entry in entries if entry.digest in self._recent}
        if previous is not None and len(known) < len(entries):
            known.update(zip(previous.digests, previous.bodies(), strict=True))
        missing: dict[tuple[Resource, str], list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.digest not in known:
                missing[entry.resource, entry.meta.namespace].append(entry)
        await for_each(missing.values(), lambda group: self._fetch(group, known), at_once=4)
        return [known[entry.digest] for entry in entries] if all(e.digest in known for e in entries) else None

    async def _fetch(self, entries: list[Entry], into: dict[str, bytes]) -> None:
        resource, wanted = entries[0].resource, {entry.digest for entry in entries}

        def take(obj: Json) -> None:
            entry, body = Entry.read(resource, obj)
            if entry.digest in wanted:
                into[entry.digest] = body

        if len(entries) >= _WORTH_A_LIST:
            async for page in self._client.pages(resource, entries[0].meta.namespace):
                for item in page["items"]:
                    take(item)
            return
        for entry in entries:
            if obj := await self._client.find(resource, entry.meta.key):
                take(obj)
