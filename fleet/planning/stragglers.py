"""The copies that a rollout has left behind, and what a plan may know of the revisions that they run. Pure."""

from collections.abc import Collection

from fleet.api import names
from fleet.api.envelopes import is_envelope, wrapped_ids
from fleet.api.meta import Json, Key, ObjectId
from fleet.model.views.binding import Binding
from fleet.model.views.snapshots import index_in


def newest_indexes(bindings: Collection[Binding]) -> dict[Key, int]:
    """By placement, the index of the newest revision that a copy runs."""
    newest: dict[Key, int] = {}
    for placement, snapshot in {(each.placement, each.release.snapshot) for each in bindings}:
        newest[placement] = max(newest.get(placement, 0), index_in(snapshot))
    return newest


def stragglers(bindings: Collection[Binding]) -> list[Binding]:
    """The others are taken to run what the hub's objects now amount to."""
    newest = {key: names.resource_snapshot_name(key.name, index) for key, index in newest_indexes(bindings).items()}
    return [x for x in bindings if x.has_run and (x.release.snapshot != newest[x.placement] or _is_left_behind(x))]


def _is_left_behind(binding: Binding) -> bool:
    started = binding.fresh("RolloutStarted")
    return started is not None and started.is_false


def earlier_revisions(bindings: Collection[Binding]) -> set[tuple[Key, int]]:
    return {(x.placement, index) for x in stragglers(bindings) if (index := index_in(x.release.snapshot)) >= 0}


def outline_of(snapshot: Json) -> Json:
    """A resource snapshot that tells which objects it has, and nothing of what is in them."""
    metadata, kept = snapshot["metadata"], (names.SNAPSHOT_COUNT, names.SNAPSHOT_SUBINDEX)
    return {
        "apiVersion": snapshot["apiVersion"],
        "kind": snapshot["kind"],
        "metadata": {
            "name": metadata["name"],
            "namespace": metadata.get("namespace", ""),
            "labels": metadata["labels"] | {names.IS_LATEST: "false"},
            "annotations": {key: value for key, value in (metadata.get("annotations") or {}).items() if key in kept},
        },
        "spec": {"selectedResources": list(map(_outline, snapshot["spec"].get("selectedResources") or ()))},
    }


def _outline(obj: Json) -> Json:
    if not is_envelope(id_ := ObjectId.of(obj)):
        return _named(id_)
    return _named(id_) | {"data": {str(number): _named(each) for number, each in enumerate(wrapped_ids(obj))}}


def _named(id_: ObjectId) -> Json:
    metadata = {"name": id_.name} | ({"namespace": id_.namespace} if id_.namespace else {})
    return {"apiVersion": f"{id_.group}/{id_.version}".lstrip("/"), "kind": id_.kind, "metadata": metadata}
