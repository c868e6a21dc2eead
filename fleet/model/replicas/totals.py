"""The numbers to divide. They are noted on the latest resource snapshot, so that scaling needs no revision."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import orjson

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.envelopes import opened
from fleet.api.meta import Json, ObjectId
from fleet.model.replicas.workloads import ScalePaths, Workload, forget_numbers, scale_paths_of, workloads_among
from fleet.model.views.shares import workload_id
from fleet.model.views.snapshots import ResourceSnapshot, Revision


class Totals(NamedTuple):
    workloads: tuple[Workload, ...] = ()
    rescaled: tuple[tuple[str, str], ...] = ()
    """For each object that differs from the revision's by scaling alone: its digest there, and on the hub."""

    @staticmethod
    def on(master: ResourceSnapshot | None) -> "Totals | None":
        text = master.meta.annotations.get(names.REPLICAS) if master else None
        return _parse(text) if text else None

    def to_annotation(self) -> str:
        return orjson.dumps({"workloads": list(map(tuple, self.workloads)), "rescaled": self.rescaled}).decode()


@lru_cache(maxsize=1024)
def _parse(text: str) -> Totals | None:
    try:
        raw = orjson.loads(text)
        workloads = tuple(
            Workload(name, replicas, most, path, tuple((resource, amount) for resource, amount in requests))
            for name, replicas, most, path, requests in raw["workloads"]
        )
        return Totals(workloads, tuple((stored, now) for stored, now in raw["rescaled"]))
    except (ValueError, TypeError, KeyError):  # Edited by hand. The hub writes it again.
        return None


def current_digests(revision: Revision, *, divides: bool) -> list[str]:
    """What the hub's objects must have, for the revision to be current."""
    totals = Totals.on(revision.master) if divides else None
    rescaled = dict(totals.rescaled) if totals else {}
    return [rescaled.get(each, each) for each in revision.digests] if rescaled else revision.digests


def totals_of(
    bodies: Mapping[ObjectId, bytes], paths: ScalePaths, latest: Revision | None, kept: Iterable[Revision] = ()
) -> Totals:
    """`bodies` are of the selected objects that are, or could hold, workloads or their CRDs.

    A workload that only `kept` revisions have keeps its last total, since clusters may still run it or return to it.
    """
    objects = [each for body in bodies.values() for each in opened(orjson.loads(body))]
    paths = {**paths, **{kind: path for each in objects for kind, path in scale_paths_of(each).items()}}
    workloads = workloads_among(objects, paths)
    if latest and (before := Totals.on(latest.master)):
        present = {ObjectId.of(each)._replace(version="") for each in objects}
        gone = [each for each in before.workloads if workload_id(each.name) not in present]
        stored = [each.identities for each in kept] if gone else []
        workloads += [each for each in gone if any(workload_id(each.name) in ids for ids in stored)]
    rescaled = [
        (digest, now)
        for id_, digest, body in (zip(latest.ids, latest.digests, latest.bodies(), strict=True) if latest else ())
        if id_ in bodies and (now := fingerprint(bodies[id_])) != digest
        if unscaled(orjson.loads(body), paths) == unscaled(orjson.loads(bodies[id_]), paths)
    ]
    return Totals(tuple(sorted(workloads, key=lambda each: each.name)), tuple(rescaled))


def unscaled(obj: Json, paths: ScalePaths) -> bytes:
    """`obj` is consumed."""
    for each in opened(obj):
        forget_numbers(each, paths)
    return canonical_json(obj)
