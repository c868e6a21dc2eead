"""The in-memory half of an informer: objects by key, their indexes, and who hears of changes."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import structlog

from fleet.api.meta import Json, Key, Meta

log = structlog.get_logger()


class View(Protocol):
    """What a cache keeps of an object."""

    @property
    def meta(self) -> Meta: ...


@dataclass(slots=True)
class Bare:
    """The view that keeps metadata alone."""

    meta: Meta

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(Meta.of(obj))


@dataclass(slots=True)
class Whole:
    """The view that keeps everything, for kinds with few objects."""

    meta: Meta
    body: Json

    @classmethod
    def of(cls, obj: Json) -> Self:
        obj["metadata"].pop("managedFields", None)
        return cls(Meta.of(obj), obj)

    @property
    def spec(self) -> Json:
        return self.body.get("spec") or {}

    @property
    def status(self) -> Json:
        return self.body.get("status") or {}


T = TypeVar("T", bound=View)
V = TypeVar("V", bound=Hashable)
Handler = Callable[[T | None, T | None], None]


class Index(Generic[V, T]):
    def __init__(self, values_of: Callable[[T], Iterable[V]]) -> None:
        self._values_of = values_of
        self._buckets: dict[V, dict[Key, T]] = {}

    def __getitem__(self, value: V) -> list[T]:
        bucket = self._buckets.get(value)
        return list(bucket.values()) if bucket else []

    def __contains__(self, value: V) -> bool:
        return value in self._buckets

    def count(self, value: V) -> int:
        return len(self._buckets.get(value, ()))

    def update(self, old: T | None, new: T | None) -> None:
        if old is not None:
            for value in self._values_of(old):
                if (bucket := self._buckets.get(value)) and bucket.pop(old.meta.key, None) and not bucket:
                    del self._buckets[value]
        if new is not None:
            for value in self._values_of(new):
                self._buckets.setdefault(value, {})[new.meta.key] = new


class Cache(Protocol[T]):
    """What a reader may do with a store."""

    def get(self, key: Key) -> T | None: ...
    def values(self) -> Collection[T]: ...
    def index(self, values_of: Callable[[T], Iterable[V]]) -> Index[V, T]: ...
    def on_change(self, handler: Handler[T]) -> None: ...


class Store(Generic[T]):
    """Holds the newest known version of each object, whether a watch, a list or our own write brought it."""

    def __init__(self) -> None:
        self._objects: dict[Key, T] = {}
        self._indexes: list[Index[Any, T]] = []
        self._handlers: list[Handler[T]] = []
        # Objects that we know are gone, by UID, while the watch may still replay their past.
        self._deleted: dict[str, int] = {}

    def get(self, key: Key) -> T | None:
        return self._objects.get(key)

    def values(self) -> Collection[T]:
        """A live view: copy it before an `await`."""
        return self._objects.values()

    def index(self, values_of: Callable[[T], Iterable[V]]) -> Index[V, T]:
        return self.feed(Index(values_of))

    def feed(self, index: Index[V, T]) -> Index[V, T]:
        """Keep `index` current. Several stores may feed one index, if their keys differ."""
        for obj in self._objects.values():
            index.update(None, obj)
        self._indexes.append(index)
        return index

    def on_change(self, handler: Handler[T]) -> None:
        """Call `handler(old, new)` after each change. An object made again under its name is a removal, then an add."""
        self._handlers.append(handler)

    def put(self, new: T) -> None:
        meta = new.meta
        old = self._objects.get(meta.key)
        if meta.uid in self._deleted or (old and 0 < meta.resource_version <= old.meta.resource_version):
            return
        self._swap(meta.key, new)

    def remove(self, key: Key, uid: str) -> None:
        """The watch has reported the deletion."""
        self._deleted.pop(uid, None)
        if (old := self._objects.get(key)) and old.meta.uid == uid:
            self._swap(key, None)

    def mark_deleted(self, meta: Meta) -> None:
        """We learned of the deletion ahead of the watch."""
        if (old := self._objects.get(meta.key)) and old.meta.uid == meta.uid:
            self._deleted[meta.uid] = old.meta.resource_version
            self._swap(meta.key, None)

    def replace_all(self, listed: dict[Key, T], version: int, *, rewound: bool = False) -> None:
        """Take a list made at `version`. What we wrote since stays, unless the server's history was `rewound`."""
        uids = {obj.meta.uid for obj in listed.values()} if self._deleted else set()
        self._deleted = {uid: at for uid, at in self._deleted.items() if not rewound and (uid in uids or at > version)}
        for key, old in list(self._objects.items()):
            if key not in listed and (rewound or old.meta.resource_version <= version):
                self._swap(key, None)
        for key, new in listed.items():
            if rewound:
                self._swap(key, new)
            else:
                self.put(new)

    def _swap(self, key: Key, new: T | None) -> None:
        old = self._objects.get(key)
        if old is not None and new is not None and old.meta.uid != new.meta.uid:
            self._swap(key, None)
            old = None
        if new is None:
            del self._objects[key]
        else:
            self._objects[key] = new
        for index in self._indexes:
            index.update(old, new)
        for handler in self._handlers:
            try:
                handler(old, new)
            except Exception:
                log.exception("A change handler failed", object=str(key))
