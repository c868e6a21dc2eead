"""A binding as the scheduler sees it, and the writes that turn one into another."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import NamedTuple, Self

from fleet.api import names
from fleet.api.conditions import find, read_conditions
from fleet.api.kinds import family_of
from fleet.api.meta import Json, Key, Meta
from fleet.scheduler.amounts import NOTHING, Amounts, read_reported, write_amounts
from fleet.scheduler.annotations import CLAIMED, GROUPS, RAISED, REPLACE, REPLACES, RETAIN, Raise, Retention
from fleet.scheduler.decision import Decision, Score
from fleet.scheduler.policy import Placement

SCHEDULED, BOUND, UNSCHEDULED = "Scheduled", "Bound", "Unscheduled"


@dataclass(slots=True)
class Binding:
    """Shared by every reader, so never changed: use `dataclasses.replace`."""

    placement: Key
    name: str
    cluster: str
    state: str = SCHEDULED
    snapshot: str = ""
    score: Score | None = None
    uid: str = ""
    """Empty until the binding has been created."""
    created: float = 0.0
    deleting: bool = False
    previous_state: str = ""
    """What an unscheduled binding goes back to."""
    requests: Amounts = field(default_factory=lambda: NOTHING)
    available_since: float | None = None
    """When the workload became available, by the member's clock. None while it is not."""
    claimed: str = ""
    retention: Retention | None = None
    marked: bool = False
    """Someone has asked for it to be replaced."""
    replaces: str = ""
    groups: tuple[str, ...] = ()
    held: bool = False
    """It is being deleted, and waits for the scheduler to let it go."""
    raised: Raise | None = None

    @classmethod
    def of(
        cls,
        meta: Meta,
        *,
        placement: Key,
        cluster: str,
        state: str,
        snapshot: str,
        score: Score | None,
        requests: Amounts,
        was_bound: bool,
        available_since: float | None,
    ) -> Self:
        notes = meta.annotations
        previous = notes.get(names.PREVIOUS_BINDING_STATE, "") if state == UNSCHEDULED else ""
        if state == UNSCHEDULED and previous not in (SCHEDULED, BOUND):
            previous = BOUND if was_bound else SCHEDULED
        return cls(
            placement,
            meta.name,
            cluster,
            state,
            snapshot,
            score,
            meta.uid,
            meta.created,
            meta.terminating,
            previous,
            requests,
            available_since,
            notes.get(CLAIMED, ""),
            Retention.parse(notes.get(RETAIN)),
            REPLACE in notes,
            notes.get(REPLACES, ""),
            tuple(notes[GROUPS].split(",")) if GROUPS in notes else (),
            meta.terminating and names.SCHEDULER_BINDING_FINALIZER in meta.finalizers,
            Raise.parse(notes.get(RAISED)),
        )

    @classmethod
    def from_wire(cls, binding: Json) -> Self:
        meta, spec = Meta.of(binding), binding["spec"]
        available = find(read_conditions(binding.get("status")), "Available", meta.generation)
        return cls.of(
            meta,
            placement=Key(meta.namespace, meta.labels.get(names.PARENT_PLACEMENT, "")),
            cluster=intern(spec["targetCluster"]),
            state=intern(spec["state"]),
            snapshot=intern(spec.get("schedulingPolicySnapshotName", "")),
            score=Score.from_wire((spec.get("clusterDecision") or {}).get("clusterScore")),
            requests=read_reported(spec.get("requests")) or NOTHING,
            was_bound=bool(spec.get("resourceSnapshotName")),
            available_since=available.since if available and available.is_true else None,
        )

    @property
    def key(self) -> Key:
        return Key(self.placement.namespace, self.name)

    @property
    def released(self) -> bool:
        """Whether its workload is on the way out."""
        return self.deleting or self.state == UNSCHEDULED

    def to_wire(self) -> Json:
        """The body that creates it."""
        metadata: Json = {
            "labels": {names.PARENT_PLACEMENT: self.placement.name},
            "finalizers": [names.SCHEDULER_BINDING_FINALIZER],
        }
        if annotations := _present(self._annotations()):
            metadata["annotations"] = annotations
        spec = _present(self._spec()) | {"targetCluster": self.cluster, "resourceSnapshotName": ""}
        return family_of(self.placement.namespace).binding.new(self.key, metadata=metadata, spec=spec)

    def patch_from(self, before: Self) -> Json:
        """A merge patch of the scheduler's own fields, which leaves everyone else's alone."""
        patch: Json = {"spec": _difference(before._spec(), self._spec())}
        if annotations := _difference(before._annotations(), self._annotations()):
            patch["metadata"] = {"annotations": annotations}
        return patch

    def annotations_over(self, stored: Mapping[str, str], before: Self | None) -> Json:
        """What a binding's `stored` annotations come to once this has been written in place of `before`."""
        own = self._annotations()
        return _present({**stored, **(_difference(before._annotations(), own) if before else own)})

    def _spec(self) -> Json:
        return {
            "state": self.state,
            "schedulingPolicySnapshotName": self.snapshot,
            "clusterDecision": Decision.picked(self.cluster, self.score).to_wire(),
            "requests": write_amounts(self.requests) or None,
        }

    def _annotations(self) -> Json:
        return {
            names.PREVIOUS_BINDING_STATE: self.previous_state or None,
            CLAIMED: self.claimed or None,
            RETAIN: self.retention and str(self.retention),
            REPLACE: "true" if self.marked else None,
            REPLACES: self.replaces or None,
            GROUPS: ",".join(self.groups) or None,
            RAISED: self.raised and str(self.raised),
        }


class Change(NamedTuple):
    """A creation has no `before`, and a deletion no `after`."""

    before: Binding | None
    after: Binding | None


def binding_name(placement: Placement, cluster: str, predecessors: list[Binding]) -> str:
    """Derived from identity, so that a second writer collides and makes no duplicate."""
    identity = "/".join([placement.uid, cluster, *sorted(each.uid for each in predecessors)])
    suffix = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return f"{placement.key.name[:26]}-{cluster[:27]}-{suffix}".replace(".", "-")


def _present(fields: Mapping[str, object]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _difference(old: Json, new: Json) -> Json:
    return {
        name: dict.fromkeys(old[name]) | value if isinstance(value, dict) and old[name] else value
        for name, value in new.items()
        if value != old[name]
    }
