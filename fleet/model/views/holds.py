"""The changes that wait, as a placement's status lists them."""

from typing import NamedTuple, Self

from fleet.api.meta import Json, without_empty

OUTSIDE_WINDOW = "OutsideWindow"
PAUSED, RELEASE_REJECTED = "Paused", "ReleaseRejected"
UNREACHABLE, AWAITING_REPORT = OUT_OF_CONTACT = "ClusterUnreachable", "AwaitingReport"
WAITING_FOR_DEPENDENCY = "WaitingForDependency"
REMOVAL_HELD = "RemovalHeld"
"""The reason of every hold that waits for a person to confirm it."""


class HeldChange(NamedTuple):
    """One change that waits on several clusters for the same reason."""

    action: str
    cause: str
    reason: str
    message: str
    clusters: tuple[str, ...]
    token: str = ""
    objects: tuple[str, ...] = ()

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        action, cause, reason, message = (raw.get(field, "") for field in cls._fields[:4])
        clusters, objects = (tuple(raw.get(field) or ()) for field in ("clusters", "objects"))
        return cls(action, cause, reason, message, clusters, raw.get("token", ""), objects)

    def to_wire(self) -> Json:
        return without_empty(self._asdict() | {"clusters": list(self.clusters), "objects": list(self.objects)})

    @property
    def in_words(self) -> str:
        if self.action == "Remove":
            return "Its drain is held" if self.cause == "Drain" else "Its removal is held"
        if self.action == "Scale":
            return "Its replicas stay"
        if self.cause in ("Rollback", "Undo"):
            return "Its rollback is held"
        return "Its first release is held" if self.action == "Bind" else "Its update is held"
