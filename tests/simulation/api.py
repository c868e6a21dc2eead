"""Stands in for the hub's API server: it keeps objects as JSON, and feeds a real FleetState."""

from fleet.api.times import format_time
from fleet.model.state import FleetState
from fleet.model.stores import Stores


class Api:
    def __init__(self, clock):
        self._clock, self._objects = clock, {}
        self.version = 0
        """Rises with each write, so a world is at rest when it stands still."""
        self.restart_hub()

    def restart_hub(self):
        self._stores = Stores()
        self.fleet = FleetState(self._stores, self._clock)
        for obj in self._objects.values():
            self._stores.put(obj)

    def get(self, kind, key):
        return self._objects.get((kind.kind, key))

    def create(self, kind, key, obj):
        assert self.get(kind, key) is None, f"{kind.kind} {key} exists"
        born = {"uid": f"uid-{self.version}", "generation": 1, "creationTimestamp": format_time(self._clock())}
        self._store(kind, key, kind.new(key) | obj, kind.new(key)["metadata"] | obj.get("metadata", {}) | born)

    def apply(self, kind, key, obj):
        """Creates the object, or replaces its spec."""
        if self.get(kind, key) is None:
            self.create(kind, key, obj)
        else:
            self._update(kind, key, self.get(kind, key) | {"spec": obj["spec"]})

    def patch(self, kind, key, patch):
        self._update(kind, key, _merged(self.get(kind, key), patch))

    def write_status(self, kind, key, status):
        self._update(kind, key, self.get(kind, key) | {"status": status})

    def delete(self, kind, key):
        metadata = self.get(kind, key)["metadata"]
        if "deletionTimestamp" not in metadata:
            going = {"deletionTimestamp": format_time(self._clock()), "generation": metadata["generation"] + 1}
            self.patch(kind, key, {"metadata": going})

    def remove_finalizer(self, kind, key, finalizer):
        left = [each for each in self.get(kind, key)["metadata"]["finalizers"] if each != finalizer]
        self.patch(kind, key, {"metadata": {"finalizers": left}})

    def _update(self, kind, key, new):
        old, metadata = self.get(kind, key), new["metadata"]
        if "deletionTimestamp" in metadata and not metadata.get("finalizers"):
            self.version += 1
            del self._objects[kind.kind, key]
            self._stores.store(kind).remove(key, metadata["uid"])
        elif new != old:
            self._store(
                kind, key, new, metadata | {"generation": metadata["generation"] + (new["spec"] != old["spec"])}
            )

    def _store(self, kind, key, obj, metadata):
        self.version += 1
        obj = self._objects[kind.kind, key] = obj | {"metadata": metadata | {"resourceVersion": str(self.version)}}
        self._stores.put(obj)


def _merged(target, patch):
    """A JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = _merged(result.get(name), value)
    return result
