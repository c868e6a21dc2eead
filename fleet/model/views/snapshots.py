"""Policy snapshots and resource snapshots."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from sys import intern
from typing import Self

import orjson
from isal import isal_zlib

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.conditions import Condition, Conditions, find, read_conditions
from fleet.api.envelopes import is_envelope, opened, wrapped_ids
from fleet.api.kinds import family_of
from fleet.api.meta import EMPTY, Json, Key, Meta, ObjectId
from fleet.model.views.placement import placement_type
from fleet.scheduler.decision import Decision


def parent_of(meta: Meta) -> Key:
    """The placement that a snapshot or a binding belongs to."""
    return Key(meta.namespace, meta.labels.get(names.PARENT_PLACEMENT, ""))


def number_in(strings: Mapping[str, str], key: str) -> int | None:
    """A label or annotation that holds a count or an index. None if it is missing or was spoilt by hand."""
    text = strings.get(key, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def latest_label(value: bool) -> Json:
    return {"metadata": {"labels": {names.IS_LATEST: str(value).lower()}}}


def index_in(snapshot_name: str) -> int:
    """The index in `<placement>-<index>` or `<placement>-<index>-snapshot`, or -1."""
    index = snapshot_name.removesuffix("-snapshot").rpartition("-")[2]
    return int(index) if index.isascii() and index.isdigit() else -1


@dataclass(slots=True)
class PolicySnapshot:
    meta: Meta
    placement: Key
    index: int | None
    """None for an object whose name and labels disagree, such as a copy made by hand. It is ignored."""
    latest: bool
    policy: Json | None
    number_of_clusters: int | None
    placement_generation: int
    observed_placement_generation: int
    conditions: Conditions
    decisions: tuple[Decision, ...]

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta, status = Meta.of(obj), obj.get("status") or {}
        placement, index = parent_of(meta), number_in(meta.labels, names.POLICY_INDEX)
        return cls(
            meta=meta,
            placement=placement,
            index=index if meta.name == f"{placement.name}-{index}" else None,
            latest=meta.labels.get(names.IS_LATEST) == "true",
            policy=obj["spec"].get("policy"),
            number_of_clusters=number_in(meta.annotations, names.NUMBER_OF_CLUSTERS),
            placement_generation=number_in(meta.annotations, names.PLACEMENT_GENERATION) or 0,
            observed_placement_generation=status.get("observedCRPGeneration", 0),
            conditions=read_conditions(status),
            decisions=tuple(map(Decision.from_wire, status.get("targetClusters") or ())),
        )

    @property
    def lacks_count(self) -> bool:
        """Its annotation was spoilt by hand. Read as zero, it would lift every budget of a rollout."""
        return self.number_of_clusters is None and placement_type(self.policy) == "PickN"

    @property
    def wanted(self) -> int | None:
        """How many clusters the policy asks for. None for PickAll."""
        match placement_type(self.policy):
            case "PickN":
                return self.number_of_clusters or 0
            case "PickFixed":
                return len(set((self.policy or {}).get("clusterNames") or ()))
        return None

    @property
    def terms(self) -> str:
        """Changes with every edit of the policy. Scaling makes no new snapshot."""
        return f"{self.index}/{'all' if self.wanted is None else self.wanted}"

    @property
    def verdict(self) -> Condition | None:
        """The `Scheduled` condition, if the scheduler has dealt with the snapshot as it is now."""
        scheduled = find(self.conditions, "Scheduled", self.meta.generation)
        current = self.observed_placement_generation == self.placement_generation
        return scheduled if scheduled and current and (scheduled.is_true or scheduled.is_false) else None


@dataclass(slots=True)
class ResourceSnapshot:
    """A master or a part. Its objects are kept as compressed canonical JSON."""

    meta: Meta
    placement: Key
    index: int | None
    """None for an object whose name and labels disagree, such as a copy made by hand. It is ignored."""
    part: int | None
    """None for the master."""
    latest: bool
    ids: tuple[ObjectId, ...]
    digests: tuple[str, ...]
    wrapped: tuple[ObjectId, ...]
    """What is inside its envelopes."""
    _packed: bytes

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta = Meta.of(obj)
        objects = obj["spec"].get("selectedResources") or []
        placement, index = parent_of(meta), number_in(meta.labels, names.RESOURCE_INDEX)
        part = number_in(meta.annotations, names.SNAPSHOT_SUBINDEX)
        named_right = meta.name == f"{placement.name}-{index}-{'snapshot' if part is None else part}"
        bodies = [canonical_json(each) for each in objects]
        ids = tuple(map(ObjectId.of, objects))
        wrapped = [
            inner for id_, each in zip(ids, objects, strict=True) if is_envelope(id_) for inner in wrapped_ids(each)
        ]
        return cls(
            meta=meta,
            placement=placement,
            index=index if named_right else None,
            part=part,
            latest=meta.labels.get(names.IS_LATEST) == "true",
            ids=ids,
            digests=tuple(intern(fingerprint(body)) for body in bodies),
            wrapped=tuple(wrapped),
            _packed=isal_zlib.compress(b"\n".join(bodies), 1),
        )

    def bodies(self) -> list[bytes]:
        return isal_zlib.decompress(self._packed).split(b"\n") if self.ids else []

    @property
    def announced_size(self) -> int:
        """How many snapshots a master says that its revision has."""
        return number_in(self.meta.annotations, names.SNAPSHOT_COUNT) or 1


def resource_hash(bodies: Iterable[bytes]) -> str:
    digest = hashlib.sha256(b'{"selectedResources":[')
    for position, body in enumerate(bodies):
        digest.update(b"," + body if position else body)
    digest.update(b"]}")
    return digest.hexdigest()


class Revision:
    """A master with all of its parts."""

    def __init__(self, index: int, snapshots: Sequence[ResourceSnapshot]) -> None:
        self.index = index
        self.snapshots = snapshots
        self.master = snapshots[0]
        self.name = self.master.meta.name

    @classmethod
    def assemble(cls, master: ResourceSnapshot, others: Iterable[ResourceSnapshot]) -> Self | None:
        """None if a part is missing, or if someone has edited the content."""
        if master.index is None or master.part is not None:
            return None
        parts = {each.part: each for each in others if each.index == master.index and each.part is not None}
        wanted = range(master.announced_size - 1)
        if not all(number in parts for number in wanted):
            return None
        revision = cls(master.index, [master, *(parts[number] for number in wanted)])
        edited = any(each.meta.generation > 1 for each in revision.snapshots)
        if edited and resource_hash(revision.bodies()) != master.meta.annotations.get(names.RESOURCE_HASH):
            return None
        return revision

    def bodies(self) -> Iterator[bytes]:
        return (body for each in self.snapshots for body in each.bodies())

    @cached_property
    def ids(self) -> list[ObjectId]:
        return [id_ for each in self.snapshots for id_ in each.ids]

    @cached_property
    def digests(self) -> list[str]:
        return [digest for each in self.snapshots for digest in each.digests]

    @cached_property
    def digest(self) -> str:
        return fingerprint("".join(self.digests).encode())

    @cached_property
    def placed(self) -> frozenset[ObjectId]:
        """The objects that reach a member: the contents of envelopes in place of the envelopes."""
        wrapped = [id_ for each in self.snapshots for id_ in each.wrapped]
        return frozenset([id_ for id_ in self.ids if not is_envelope(id_)] + wrapped)

    def manifests(self) -> Iterator[Json]:
        """Those objects, parsed afresh."""
        return (each for body in self.bodies() for each in opened(orjson.loads(body)))

    def labels_of(self, id_: ObjectId) -> Mapping[str, str]:
        return self._labels.get(id_, EMPTY)

    @cached_property
    def _labels(self) -> dict[ObjectId, Mapping[str, str]]:
        labels = ((each, (each.get("metadata") or {}).get("labels")) for each in self.manifests())
        return {ObjectId.of(each): found for each, found in labels if isinstance(found, dict)}

    @cached_property
    def identities(self) -> frozenset[ObjectId]:
        """Those objects without their versions, since a change of version leaves an object what it is."""
        return frozenset(id_._replace(version="") for id_ in self.placed)


def owned_by(placement: Meta) -> list[Json]:
    kind = family_of(placement.namespace).placement
    return [placement.owner_reference(kind, controller=True, blockOwnerDeletion=True)]
