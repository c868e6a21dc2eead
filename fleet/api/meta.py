"""Identity and metadata of API objects, in the compact form that caches hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from fleet.api import names
from fleet.api.times import parse_time

Json = dict[str, Any]

EMPTY: Mapping[str, str] = MappingProxyType({})


class Key(NamedTuple):
    """Names an object within its kind. The namespace is empty for a cluster-scoped one."""

    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(obj["metadata"].get("namespace", ""), obj["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


@dataclass(frozen=True, slots=True)
class Resource:
    """One served version of a kind."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def new(self, key: Key, *, metadata: Json | None = None, **fields: Any) -> Json:
        """The body of a new object of this kind."""
        identity = {"name": key.name, "namespace": key.namespace} if key.namespace else {"name": key.name}
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": identity | (metadata or {}), **fields}


class ObjectId(NamedTuple):
    """Names an object of any kind, as `status.selectedResources` does."""

    group: str
    version: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Json) -> Self:
        metadata = obj.get("metadata") or {}
        identity = obj.get("kind", ""), metadata.get("namespace") or "", metadata.get("name") or ""
        return cls(*map(intern, (*split_api_version(obj.get("apiVersion", "")), *identity)))

    @classmethod
    def from_wire(cls, identifier: Json) -> Self:
        return cls(*(identifier.get(field, "") for field in cls._fields))

    def to_wire(self) -> Json:
        return {field: value for field, value in zip(self._fields, self, strict=True) if value}

    def __str__(self) -> str:
        return f"{self.kind} {Key(self.namespace, self.name)}"


@dataclass(slots=True)
class Meta:
    """An object's metadata. Times are seconds since the epoch. Shared by every reader, so never changed."""

    key: Key
    uid: str
    resource_version: int
    generation: int
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    finalizers: tuple[str, ...]
    created: float
    deleted: float | None

    @classmethod
    def of(cls, obj: Json) -> Self:
        raw = obj["metadata"]
        deleted, created = raw.get("deletionTimestamp"), raw.get("creationTimestamp")
        # Aggregated APIs may use versions that are not numbers. Zero stands for "cannot be compared".
        version = raw.get("resourceVersion") or ""
        return cls(
            Key(intern(raw.get("namespace", "")), intern(raw["name"])),
            raw.get("uid", ""),
            int(version) if version.isdigit() else 0,
            raw.get("generation", 0),
            _shared(raw.get("labels")),
            _shared(raw.get("annotations")),
            _shared_finalizers(*raw.get("finalizers") or ()),
            parse_time(created) if created else 0.0,
            parse_time(deleted) if deleted else None,
        )

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def namespace(self) -> str:
        return self.key.namespace

    @property
    def terminating(self) -> bool:
        return self.deleted is not None

    def finalizers_with(self, finalizer: str) -> list[str]:
        """For a patch that adds a finalizer along with something else, which saves a write."""
        return list(dict.fromkeys([*self.finalizers, finalizer]))

    def reference(self, resource: Resource) -> Json:
        return {"apiVersion": resource.api_version, "kind": resource.kind, "name": self.name, "uid": self.uid}

    def owner_reference(self, resource: Resource, **flags: bool) -> Json:
        """The garbage collector watches `v1`. It checks a reference to any other version with two reads."""
        return self.reference(resource) | {"apiVersion": f"{resource.group}/v1", **flags}


@lru_cache(maxsize=64)
def _shared_finalizers(*finalizers: str) -> tuple[str, ...]:
    return finalizers


def _shared(strings: Mapping[str, str] | None) -> Mapping[str, str]:
    if not strings:
        return EMPTY
    # kubectl's annotation is a second copy of the whole object.
    return {intern(key): intern(value or "") for key, value in strings.items() if key != names.KUBECTL_LAST_APPLIED}


def split_api_version(api_version: str) -> tuple[str, str]:
    group, _, version = api_version.rpartition("/")
    return group, version


def without_empty(fields: Json) -> Json:
    """Drop what Go's `omitempty` would, except for zero and False."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
