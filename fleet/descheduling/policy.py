"""A DeschedulingPolicy, and which of several decides for a placement. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from fleet.api.meta import Json
from fleet.api.selectors import LabelSelector
from fleet.scheduler.policy import PICK_ALL, PICK_N


class Trigger(StrEnum):
    """The most urgent first."""

    UNREACHABLE = "ClusterUnreachable"
    AFFINITY = "AffinityViolated"
    TAINT = "TaintNotTolerated"
    GROUP = "GroupViolated"
    SPREAD = "SpreadViolated"


_APPLICABLE = {PICK_N: frozenset(Trigger), PICK_ALL: frozenset({Trigger.AFFINITY, Trigger.TAINT})}


@dataclass(frozen=True, slots=True)
class Policy:
    name: str
    selector: LabelSelector
    triggers: frozenset[Trigger]
    toleration: int = 300
    moves_per_minute: int = 10
    progress_deadline: int = 300
    dry_run: bool = False
    error: str = ""
    """Why it cannot be used. It then has no triggers."""

    @classmethod
    def from_wire(cls, policy: Json) -> Self:
        name, spec = policy["metadata"]["name"], policy["spec"]
        try:
            selector = LabelSelector.from_wire(spec["placementSelector"])
            triggers = frozenset(map(Trigger, spec["triggers"]))
        except ValueError as error:
            return cls(name, LabelSelector(), frozenset(), error=str(error))
        return cls(
            name,
            selector,
            triggers,
            spec.get("tolerationSeconds", 300),
            spec.get("maxMovesPerMinute", 10),
            spec.get("progressDeadlineSeconds", 300),
            spec.get("dryRun", False),
        )


Governing = Mapping[Trigger, Policy]


def governing(policies: Iterable[Policy], labels: Mapping[str, str], placement_type: str) -> Governing:
    """For each trigger one policy decides: a live one before a dry run, then the most patient, then by name."""
    matching = [policy for policy in policies if policy.selector.matches(labels)]
    matching.sort(key=lambda policy: (policy.dry_run, -policy.toleration, policy.name), reverse=True)
    applicable = _APPLICABLE.get(placement_type, frozenset())
    return {trigger: policy for policy in matching for trigger in policy.triggers & applicable}
