"""What a placement puts on a cluster, given the hub's objects. Pure."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import orjson

from fleet.api import kinds, names
from fleet.api.envelopes import is_envelope
from fleet.api.meta import Json, Key, Meta, ObjectId
from fleet.model.overrides.matching import (
    LABEL_VARIABLE,
    NAME_VARIABLE,
    belongs_to,
    override_keys,
    reachable,
    release_for,
)
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.replicas.totals import Totals, totals_of, unscaled
from fleet.model.replicas.workloads import may_be_divided, scale_paths_of
from fleet.model.selection.chunks import split
from fleet.model.selection.inventory import Entry, Inventory
from fleet.model.selection.select import select
from fleet.model.views.override import OverrideSnapshot, OverrideSpec
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import ResourceSnapshot, Revision
from fleet.model.works.render import CannotRender, Destination, render
from fleet.model.works.restarts import note_secret_revisions
from fleet.planning.hub_copy import HubCopy, copied
from fleet.planning.inputs import INPUTS, OVERRIDES, PLACEMENTS, is_among

ANY_CLUSTER = NAME_VARIABLE
"""As a cluster's name, it leaves the variable in place, so one rendering stands for many clusters."""
_KEY_WITH_VARIABLE = re.compile(re.escape(LABEL_VARIABLE) + r"[^}]*\$\{")

Labels = tuple[tuple[str, str], ...]


class Delivered(NamedTuple):
    objects: dict[ObjectId, Json]
    failure: str = ""


class Side:
    """The hub's objects before the edits, or after them."""

    def __init__(self, hub_copy: HubCopy, objects: dict[ObjectId, Json], earlier: "Side | None" = None) -> None:
        self.hub_copy, self.earlier = hub_copy, earlier
        self.inventory, self.bodies = Inventory(), dict[str, bytes]()
        self.labels: dict[str, Mapping[str, str]] = {}
        self.overrides: list[OverrideSnapshot] = []
        self.placements: dict[Key, Placement] = {}
        self.inputs: dict[ObjectId, Json] = {id_: obj for id_, obj in objects.items() if is_among(id_, INPUTS)}
        self._contents: dict[Key, Contents] = {}
        for id_, obj in objects.items():
            self._add(id_, obj)
        crds = (obj for id_, obj in objects.items() if id_.kind == kinds.CRD.kind)
        self.scale_paths = {kind: path for each in crds for kind, path in scale_paths_of(each).items()}
        self.label_keys = {key for labels in self.labels.values() for key in labels}

    def _add(self, id_: ObjectId, obj: Json) -> None:
        if id_ not in self.inputs:
            entry, body = Entry.read(self.hub_copy.catalog.served[id_[:3]], copied(obj))
            self.inventory.put(entry)
            self.bodies[entry.digest] = body
        elif id_.kind == kinds.MEMBER_CLUSTER.kind:
            self.labels[id_.name] = obj["metadata"].get("labels") or {}
        elif obj["metadata"].get("deletionTimestamp"):
            return
        elif is_among(id_, PLACEMENTS):
            self.placements[Key(id_.namespace, id_.name)] = Placement.of(obj)
        elif is_among(id_, OVERRIDES):
            is_edited = self.earlier is not None and self.earlier.inputs.get(id_, obj)["spec"] != obj["spec"]
            meta = Meta.of({"metadata": {"namespace": id_.namespace, "name": f"{id_.name}-{int(is_edited)}"}})
            spec = OverrideSpec.of(obj["spec"], id_.namespace)
            self.overrides.append(OverrideSnapshot(meta, Key(id_.namespace, id_.name), 0, True, spec))

    def contents(self, placement: Key) -> "Contents | None":
        if placement not in self._contents and placement in self.placements:
            self._contents[placement] = Contents(self, self.placements[placement])
        return self._contents.get(placement)

    def lasting_contents(self, placement: Key) -> "Contents | None":
        """The earlier ones where the hub would make no revision, so that clusters keep the last one."""
        contents = self.contents(placement)
        if contents and (contents.selection.invalid or contents.selection.incomplete):
            return self.earlier.contents(placement) if self.earlier else None
        return contents

    def invalid_placements(self) -> list[Key]:
        return [key for key in self.placements if (contents := self.contents(key)) and contents.selection.invalid]

    def namespaces_of(self, placement: Key) -> list[str]:
        contents = self.contents(placement)
        entries = contents.selection.entries if contents else []
        return [entry.meta.name for entry in entries if entry.resource == kinds.NAMESPACE]


class Contents:
    """One placement's objects with its overrides."""

    def __init__(self, side: Side, placement: Placement) -> None:
        self._side, self._key = side, placement.meta.key
        self.compares = placement.apply_strategy.reports_diff
        self.selection = select(
            self._key, placement.selectors, side.inventory, side.hub_copy.catalog, side.hub_copy.rules
        )
        bodies = [side.bodies[entry.digest] for entry in self.selection.entries]
        self.totals: Totals | None = None
        if placement.division and not side.hub_copy.only_namespace:
            bodies = self._divide(bodies)
        earlier = side.earlier.contents(self._key) if side.earlier else None
        note = note_secret_revisions(earlier.revision if earlier else None, bodies, index=int(earlier is not None))
        self.revision: Revision = _revision(self._key, bodies, note)
        targets = reachable(self.revision.placed)
        self._overrides = {
            each.meta.key: each
            for each in side.overrides
            if belongs_to(each.spec, self._key, targets, self.revision.labels_of)
        }
        self.signature = self.revision.digests, {key: each.spec.digest for key, each in self._overrides.items()}
        self._delivered: dict[tuple[Labels, str], Delivered] = {}

    def _divide(self, bodies: list[bytes]) -> list[bytes]:
        """Returns them without the numbers, since scaling makes no revision and shows in the shares."""
        paths, all_ = self._side.scale_paths, dict(zip((x.id for x in self.selection.entries), bodies, strict=True))
        holders = {id_: body for id_, body in all_.items() if is_envelope(id_) or may_be_divided(id_, paths)}
        self.totals = totals_of(holders, paths, None)
        divided = {each.name for each in self.totals.workloads}
        return [unscaled(body, paths, divided) if id_ in holders else body for id_, body in all_.items()]

    @cached_property
    def _label_keys(self) -> list[str]:
        """At least those that the overrides read."""
        text = orjson.dumps([each.spec.rules for each in self._overrides.values()]).decode()
        reads_all = _KEY_WITH_VARIABLE.search(text)
        return sorted(key for key in self._side.label_keys if reads_all or key in text)

    def labels_of(self, cluster: str) -> Labels:
        """Clusters with the same get the same, but for their names."""
        labels = self._side.labels.get(cluster, {})
        return tuple([(key, labels[key]) for key in self._label_keys if key in labels])

    def delivered(self, labels: Labels, cluster: str = ANY_CLUSTER) -> Delivered:
        if (labels, cluster) not in self._delivered:
            self._delivered[labels, cluster] = self._render(dict(labels), cluster)
        return self._delivered[labels, cluster]

    def _render(self, labels: dict[str, str], cluster: str) -> Delivered:
        release = release_for(self.revision.name, list(self._overrides.values()), labels)
        to = Destination(cluster, labels, [self._overrides[key] for key in override_keys(release)])
        try:
            works = render(self.revision, to, self._side.hub_copy.catalog.is_cluster_scoped)
        except (CannotRender, OverrideFailed) as error:
            return Delivered({}, re.sub(r" \(snapshot \S+\)", "", str(error), count=1))
        manifests = [each for work in works for each in orjson.loads(work.manifests)]
        return Delivered({ObjectId.of(each)._replace(version=""): each for each in manifests})


def _revision(placement: Key, bodies: list[bytes], note: dict[str, str]) -> Revision:
    snapshots = []
    for number, chunk in enumerate(split([len(body) for body in bodies])):
        metadata = {
            "name": names.resource_snapshot_name(placement.name, 0),
            "namespace": placement.namespace,
            "labels": {names.PARENT_PLACEMENT: placement.name},
            "annotations": {names.SNAPSHOT_SUBINDEX: str(number - 1)} if number else note,
        }
        objects = [orjson.loads(bodies[position]) for position in chunk]
        snapshots.append(ResourceSnapshot.of({"metadata": metadata, "spec": {"selectedResources": objects}}))
    return Revision(0, snapshots)
