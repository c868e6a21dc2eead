"""The numbers to divide. They are noted on the latest resource snapshot, so that scaling needs no revision."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.envelopes import opened
from fleet.api.meta import ObjectId
from fleet.model.replicas.workloads import ScalePaths, Workload, forget_numbers, scale_paths_of, workloads_among
from fleet.model.views.shares import workload_name
from fleet.model.views.snapshots import ResourceSnapshot, Revision


class Totals(NamedTuple):
    workloads: tuple[Workload, ...] = ()
    rescaled: tuple[tuple[str, str], ...] = ()
    """For each object that differs from the revision's by scaling alone: its digest there, and on the hub."""
    retired: tuple[tuple[Workload, int], ...] = ()
    """Each that is gone or no longer divided, with the last revision in which it is. Clusters may still run that."""

    @staticmethod
    def on(master: ResourceSnapshot | None) -> "Totals | None":
        text = master.meta.annotations.get(names.REPLICAS) if master else None
        return _parse(text) if text else None

    def to_annotation(self) -> str:
        retired = [(tuple(each), until) for each, until in self.retired]
        fields = {"workloads": list(map(tuple, self.workloads)), "rescaled": self.rescaled, "retired": retired}
        return orjson.dumps(fields).decode()


@lru_cache(maxsize=1024)
def _parse(text: str) -> Totals | None:
    try:
        raw = orjson.loads(text)
        retired = tuple((_workload(*each), until) for each, until in raw["retired"])
        rescaled = tuple((stored, now) for stored, now in raw["rescaled"])
        return Totals(tuple(_workload(*each) for each in raw["workloads"]), rescaled, retired)
    except (ValueError, TypeError, KeyError):  # Edited by hand. The hub writes it again.
        return None


def _workload(name: str, replicas: int | None, most: int | None, path: str, requests: list[list[Any]]) -> Workload:
    return Workload(name, replicas, most, path, tuple((resource, amount) for resource, amount in requests))


def current_digests(revision: Revision, *, divides: bool) -> list[str]:
    """What the hub's objects must have, for the revision to be current."""
    totals = Totals.on(revision.master) if divides else None
    rescaled = dict(totals.rescaled) if totals else {}
    return [rescaled.get(each, each) for each in revision.digests] if rescaled else revision.digests


def totals_of(
    bodies: Mapping[ObjectId, bytes], paths: ScalePaths, latest: Revision | None, kept: Iterable[Revision] = ()
) -> Totals:
    """`bodies` are of the selected objects that are, or could hold, workloads or their CRDs."""
    objects = [each for body in bodies.values() for each in opened(orjson.loads(body))]
    paths = {**paths, **{kind: path for each in objects for kind, path in scale_paths_of(each).items()}}
    workloads, retired = workloads_among(objects, paths), []
    divided = {each.name for each in workloads}
    if latest and (before := Totals.on(latest.master)):
        earlier = [*before.retired, *((each, latest.index) for each in before.workloads)]
        if retired := [each for each in earlier if each[0].name not in divided]:
            oldest = min((each.index for each in kept), default=0)
            retired = [(each, until) for each, until in retired if until >= oldest]
    rescaled = [
        (digest, now)
        for id_, digest, body in (zip(latest.ids, latest.digests, latest.bodies(), strict=True) if latest else ())
        if id_ in bodies and (now := fingerprint(bodies[id_])) != digest
        if unscaled(body, paths, divided) == unscaled(bodies[id_], paths, divided)
    ]
    return Totals(tuple(workloads), tuple(rescaled), tuple(retired))


def unscaled(body: bytes, paths: ScalePaths, divided: Collection[str]) -> bytes:
    obj = orjson.loads(body)
    for each in opened(obj):
        if workload_name(ObjectId.of(each)) in divided:
            forget_numbers(each, paths)
    return canonical_json(obj)
