"""The scheduler's word on one cluster, as bindings and policy snapshots store it."""

from functools import lru_cache
from sys import intern
from typing import NamedTuple, Self

from fleet.api.meta import Json


class Score(NamedTuple):
    """The part of a score that is stored."""

    spread: int
    affinity: int

    @classmethod
    def from_wire(cls, raw: Json | None) -> Self | None:
        return None if raw is None else cls(raw.get("priorityScore", 0), raw.get("affinityScore", 0))

    def to_wire(self) -> Json:
        return {"affinityScore": self.affinity, "priorityScore": self.spread}

    def __str__(self) -> str:
        return f"(affinity score: {self.affinity}, topology spread score: {self.spread})"


class Decision(NamedTuple):
    cluster: str
    selected: bool
    score: Score | None
    reason: str

    @classmethod
    def picked(cls, cluster: str, score: Score | None) -> Self:
        where = f'"{cluster}" {score}' if score else f'"{cluster}"'
        reason = f"Successfully scheduled resources for placement in {where}: picked by scheduling policy"
        return cls(cluster, True, score, reason)

    @staticmethod
    def from_wire(raw: Json) -> "Decision":
        score = Score.from_wire(raw.get("clusterScore"))
        return _shared(intern(raw["clusterName"]), raw["selected"], score, intern(raw.get("reason", "")))

    def to_wire(self) -> Json:
        wire: Json = {"clusterName": self.cluster, "selected": self.selected, "reason": self.reason}
        return wire | {"clusterScore": self.score.to_wire()} if self.score else wire


_shared = lru_cache(maxsize=8192)(Decision)
