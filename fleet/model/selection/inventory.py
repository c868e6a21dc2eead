"""What is known of the objects that could be selected: everything but their bodies."""

from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import Self

from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.meta import EMPTY, Json, Key, Meta, ObjectId, Resource
from fleet.model.selection.rules import propagates, strip


@dataclass(slots=True)
class Entry:
    meta: Meta
    resource: Resource
    digest: str
    """Of the body as it would be placed, so a change of status alone leaves it. Empty if it does not propagate."""

    @classmethod
    def read(cls, resource: Resource, obj: Json) -> tuple[Self, bytes]:
        """The entry and the body to place. `obj` is consumed."""
        meta = Meta.of(obj)
        meta.annotations = EMPTY
        body = canonical_json(strip(obj)) if propagates(obj) else b""
        return cls(meta, resource, intern(fingerprint(body)) if body else ""), body

    @property
    def id(self) -> ObjectId:
        return ObjectId(self.resource.group, self.resource.version, self.resource.kind, *self.meta.key)


class Inventory:
    def __init__(self) -> None:
        self._entries: dict[str, dict[Resource, dict[str, Entry]]] = {}

    def put(self, entry: Entry) -> None:
        self._entries.setdefault(entry.meta.namespace, {}).setdefault(entry.resource, {})[entry.meta.name] = entry

    def remove(self, resource: Resource, key: Key) -> None:
        kinds = self._entries.get(key.namespace, {})
        kinds.get(resource, {}).pop(key.name, None)
        if not kinds.get(resource):
            kinds.pop(resource, None)
        if not kinds:
            self._entries.pop(key.namespace, None)

    def get(self, resource: Resource, key: Key) -> Entry | None:
        return self._entries.get(key.namespace, {}).get(resource, {}).get(key.name)

    def of_kind(self, resource: Resource, namespace: str) -> list[Entry]:
        return list(self._entries.get(namespace, {}).get(resource, {}).values())

    def in_namespace(self, namespace: str) -> Iterator[Entry]:
        return (entry for entries in self._entries.get(namespace, {}).values() for entry in entries.values())
