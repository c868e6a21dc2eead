"""What is known of the objects that could be selected: everything but their bodies."""

from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern
from typing import Self

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.kinds import SERVICE_ACCOUNT
from fleet.api.meta import EMPTY, Json, Key, Meta, ObjectId, Resource, split_api_version
from fleet.api.pods import Reference, may_have_pods, references_of
from fleet.model.overrides.merge_patch import merged
from fleet.model.selection.authorship import as_written, idle_leftovers, why_left_out


@dataclass(slots=True)
class Entry:
    meta: Meta
    resource: Resource
    digest: str
    """Of the body as it would be placed, so a change of status alone leaves it. Empty if it is left out."""
    left_out: str = ""
    """Why it is never placed."""
    controller: ObjectId | None = None
    """Its controlling owner, with no version or namespace."""
    references: tuple[Reference, ...] = ()
    part: str = ""
    """Of a Bundle."""
    earlier_digest: str = ""
    """What it has in a revision that 0.1.0 made, if that differs only in what does no harm."""

    @classmethod
    def read(cls, resource: Resource, obj: Json) -> tuple[Self, bytes]:
        """The entry and the body to place. `obj` is consumed."""
        meta = Meta.of(obj)
        part, meta.annotations = meta.annotations.get(names.BUNDLE_PART, ""), EMPTY
        if why := why_left_out(obj):
            return cls(meta, resource, "", why), b""
        owners = obj["metadata"].get("ownerReferences") or ()
        controller = next((_owner_id(each) for each in owners if each.get("controller")), None)
        leftovers = idle_leftovers(obj)
        body = canonical_json(as_written(obj))
        entry = cls(meta, resource, intern(fingerprint(body)), "", controller, part=part)
        if resource.namespaced and (may_have_pods(body) or resource.kind == SERVICE_ACCOUNT.kind):
            entry.references = tuple(sorted(references_of(obj)))
        if leftovers:
            entry.earlier_digest = fingerprint(canonical_json(merged(obj, leftovers)))
        return entry, body

    def is_stored_as(self, digest: str | None) -> bool:
        return digest in (self.digest, self.earlier_digest)

    @property
    def id(self) -> ObjectId:
        return ObjectId(self.resource.group, self.resource.version, self.resource.kind, *self.meta.key)


def _owner_id(reference: Json) -> ObjectId:
    return ObjectId(split_api_version(reference["apiVersion"])[0], "", reference["kind"], "", reference["name"])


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
