"""What a cycle decided, and how that is put into words."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.decision import Decision, Score
from fleet.scheduler.framework import Framework, Rank, Rejection
from fleet.scheduler.plugin import Refusal, Tier
from fleet.scheduler.policy import PICK_FIXED

_MAX_UNSELECTED = 20
_CAUSES_SHOWN = 5

OUTSCORED, NOT_FOUND, WAITING = "Outscored", "NotFound", "Waiting"


class Verdict(NamedTuple):
    """Why one cluster was or was not chosen."""

    cluster: str
    selected: bool
    cause: str
    """For a cluster that was not: the refusing plugin's name, or OUTSCORED, NOT_FOUND or WAITING."""
    reason: str
    detail: str = ""
    scores: Mapping[str, float] | None = None
    """By tier, in the order in which they are compared."""


@dataclass(slots=True)
class Outcome:
    changes: list[Change]
    selected: Mapping[str, Binding]
    """By cluster, the bindings that the placement has once the changes are made."""
    decisions: list[Decision]
    fulfilled: bool | None
    """None while there is nothing to report."""
    message: str
    open: bool = False
    """Whether a change elsewhere in the fleet could change this outcome."""
    retry_after: float | None = None
    error: Exception | None = None
    """What a plugin raised."""
    verdicts: list[Verdict] = field(default_factory=list)
    """One for every cluster, if they were asked for."""
    framework: Framework | None = None

    def abandon(self) -> None:
        """Tell the plugins that the picks will not become bindings."""
        if self.framework is not None:
            self.framework.unreserve()


def stored_score(rank: Rank) -> Score:
    return Score(int(rank[Tier.SPREAD]), int(rank[Tier.AFFINITY]))


def selected_decision(binding: Binding, shortfall: Refusal | None) -> Decision:
    if shortfall is None:
        return Decision.picked(binding.cluster, binding.score)
    reason = f'Stays on "{binding.cluster}" at its earlier requests and revision: {shortfall}'
    return Decision(binding.cluster, True, binding.score, reason)


def unselected_decisions(framework: Framework) -> list[Decision]:
    policy, rejected = framework.cycle.placement.policy, framework.rejected
    if policy.type == PICK_FIXED:
        return [_named_decision(name, rejected[name]) for name in policy.cluster_names if name in rejected] + [
            Decision(name, False, None, _not_found(name)) for name in _missing(framework)
        ]
    outscored = [
        Decision(rank[-1], False, stored_score(rank), _outscored(rank))
        for rank in framework.outscored[:_MAX_UNSELECTED]
    ]
    # A cluster that lacks only room is the one to tell the owner about.
    names = heapq.nsmallest(_MAX_UNSELECTED - len(outscored), rejected, lambda name: (_gap(rejected[name]), name))
    return outscored + [Decision(name, False, None, f"ClusterUnschedulable, {rejected[name].reason}") for name in names]


def summarize_refusals(framework: Framework) -> str:
    """One example for each plugin that refused a cluster."""
    rejected = framework.rejected
    counts = Counter(each.plugin for each in rejected.values())
    examples: dict[str, str] = {}
    for name in sorted(rejected, key=lambda name: (_gap(rejected[name]), name)):
        examples.setdefault(rejected[name].plugin, name)
    parts = [_not_found(name) for name in _missing(framework)]
    for plugin, name in examples.items():
        others = f" ({plugin} refuses {counts[plugin] - 1} more)" if counts[plugin] > 1 else ""
        parts.append(f"{name}: {rejected[name].reason}{others}")
    # Groups that contradict each other refuse different clusters, and both must be named.
    groups = framework.cycle.placement.policy.groups
    together = [f"It must satisfy the groups {', '.join(groups)}"] if len(groups) > 1 and "Groups" in counts else []
    return ". ".join(parts[:_CAUSES_SHOWN] + together) or "The fleet has no other cluster"


def unselected_verdicts(framework: Framework, wait: str) -> Iterator[Verdict]:
    clusters = framework.cycle.fleet.clusters
    for rank in framework.picked.values() if wait else ():
        yield Verdict(rank[-1], False, WAITING, wait, scores=scores_of(rank))
    for rank in framework.outscored:
        yield Verdict(rank[-1], False, OUTSCORED, _outscored(rank), scores=scores_of(rank))
    for name, rejection in sorted(framework.rejected.items(), key=lambda item: item[0]):
        detail = framework.explain(clusters[name], rejection)
        yield Verdict(name, False, rejection.plugin, str(rejection.reason), detail)
    for name in _missing(framework):
        yield Verdict(name, False, NOT_FOUND, _not_found(name))


def scores_of(rank: Rank) -> dict[str, float]:
    return {tier.name.lower(): rank[tier] + 0 for tier in Tier}


def _missing(framework: Framework) -> list[str]:
    cycle = framework.cycle
    return [name for name in cycle.placement.policy.cluster_names if name not in cycle.fleet.clusters]


def _gap(rejection: Rejection) -> float:
    """The share of a request that is missing, or 2 for a refusal of another kind."""
    reason = rejection.reason
    return 2 if isinstance(reason, str) or reason.room is None else 1 - reason.room / reason.needed


def _named_decision(name: str, rejection: Rejection) -> Decision:
    reason = f'Cluster "{name}" is not eligible for resource placement yet: {rejection.reason}'
    return Decision(name, False, None, reason)


def _not_found(name: str) -> str:
    return f'Specified cluster "{name}" is not found'


def _outscored(rank: Rank) -> str:
    return f'Cluster "{rank[-1]}" does not score high enough {stored_score(rank)}'
