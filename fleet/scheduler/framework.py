"""Runs a profile's plugins through one cycle: PreFilter, Filter, Score, Reserve and Permit."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from operator import add
from typing import Any, NamedTuple

from fleet.scheduler.guard import Guard, PluginError, guarded
from fleet.scheduler.plugin import Cluster, Cycle, Plugin, Refusal, Tier, Wait
from fleet.scheduler.profile import Entry, Profile

Rank = tuple[Any, ...]
"""A score for each tier, then the cluster's name. The greatest wins."""


class Rejection(NamedTuple):
    plugin: str
    reason: Refusal


class _Running(NamedTuple):
    name: str
    plugin: Plugin
    entry: Entry


class Framework:
    """Raises PluginError from any method. Changes nothing outside itself."""

    def __init__(self, cycle: Cycle, profile: Profile) -> None:
        self.cycle = cycle
        self.rejected: dict[str, Rejection] = {}
        self.picked: dict[str, Rank] = {}
        self.outscored: list[Rank] = []
        """Best first."""
        self._all = [each for entry in profile.entries if (each := _start(entry, cycle))]
        fixed = [each for each in self._all if not _overrides(each.entry, "domain")]
        self._fixed_filters = [each for each in fixed if _overrides(each.entry, "filter")]
        self._fixed_scores = [each for each in fixed if _overrides(each.entry, "score")]
        self._moving = [each for each in self._all if _overrides(each.entry, "domain")]
        self._reservers = [x for x in self._all if _overrides(x.entry, "reserve") or _overrides(x.entry, "unreserve")]
        self._reserved: list[tuple[Plugin, Cluster]] = []

    def pre_filter(self) -> Wait | None:
        return next(filter(None, (each.plugin.pre_filter() for each in self._all)), None)

    def explain(self, cluster: Cluster, rejection: Rejection) -> str:
        return next((each.plugin.explain(cluster) for each in self._all if each.name == rejection.plugin), "")

    def pick_all(self, candidates: Sequence[Cluster]) -> None:
        """Pick every candidate that passes. Where picks exclude one another, the clusters that it is on go first."""
        cycle = self.cycle
        fit = self._filter(candidates)
        if self._moving or self._reservers:
            fit.sort(key=lambda each: (each.name not in cycle.incumbents, each.name not in cycle.claims, each.name))
        for cluster in fit:
            if rejection := _first_rejection(self._moving, cluster):
                self.rejected[cluster.name] = rejection
            else:
                self._reserve(cluster, (*[0] * len(Tier), cluster.name))

    def pick_best(self, candidates: Sequence[Cluster], count: int) -> None:
        """Pick up to `count`, one at a time, each in the light of those before it."""
        clusters = self.cycle.fleet.clusters
        queues = self._queues(self._filter(candidates))
        placement = self.cycle.placement
        # KubeFleet's rounds forget where the placement ran after the first, and that decides which clusters it gets.
        forgets = bool(placement.policy.spread and self.cycle.incumbents) and not placement.policy.extended
        while len(self.picked) < count and (heads := self._heads(queues)):
            best, queue = max(heads)
            if len(self.picked) == count - 1:
                self._note_losers(queues)
            queue.pop()
            if not queue:
                queues = [each for each in queues if each]
            self._reserve(clusters[best[-1]], best)
            if forgets:
                forgets, queues = False, [sorted(map(_as_newcomer, each)) for each in queues]
        if len(self.picked) < count or not count:
            self._note_losers(queues)
        self.outscored = [rank for rank in self.outscored if rank[-1] not in self.picked]

    def permit(self) -> Wait | None:
        clusters = [self.cycle.fleet.clusters[name] for name in self.picked]
        return next(filter(None, (each.plugin.permit(clusters) for each in self._all)), None) if clusters else None

    def unreserve(self, keep: int = 0) -> None:
        """Undo the picks. A plugin that fails at this must not keep the others from their turn."""
        while len(self._reserved) > keep:
            plugin, cluster = self._reserved.pop()
            with suppress(PluginError):
                plugin.unreserve(cluster)

    def _filter(self, candidates: Iterable[Cluster]) -> list[Cluster]:
        fit = list(candidates)
        for name, plugin, _ in self._fixed_filters:
            reasons = list(map(plugin.filter, fit))
            if any(reasons):
                verdicts = list(zip(fit, reasons, strict=True))
                self.rejected |= {cluster.name: Rejection(name, reason) for cluster, reason in verdicts if reason}
                fit = [cluster for cluster, reason in verdicts if not reason]
        return fit

    def _queues(self, fit: list[Cluster]) -> list[list[Rank]]:
        """One queue per domain, best last. No pick changes the order within a domain, so a round reads only heads."""
        columns: list[Sequence[float]] = [[0] * len(fit)] * len(Tier)
        columns[Tier.INCUMBENT] = [cluster.name in self.cycle.incumbents for cluster in fit]
        for _, plugin, entry in self._fixed_scores:
            scores = [entry.weight * score for score in map(plugin.score, fit)]
            columns[plugin.tier] = list(map(add, columns[plugin.tier], scores))
        ranks = sorted(zip(*columns, [cluster.name for cluster in fit], strict=True))
        if not self._moving:
            return [ranks] if ranks else []
        clusters = self.cycle.fleet.clusters
        queues: dict[Hashable, list[Rank]] = {}
        for rank in ranks:
            domain = tuple([each.plugin.domain(clusters[rank[-1]]) for each in self._moving])
            queues.setdefault(domain, []).append(rank)
        return list(queues.values())

    def _heads(self, queues: list[list[Rank]]) -> list[tuple[Rank, list[Rank]]]:
        clusters = self.cycle.fleet.clusters
        return [
            (self._rank_now(queue[-1]), queue)
            for queue in queues
            if not _first_rejection(self._moving, clusters[queue[-1][-1]])
        ]

    def _rank_now(self, fixed: Rank) -> Rank:
        rank, cluster = list(fixed), self.cycle.fleet.clusters[fixed[-1]]
        for _, plugin, entry in self._moving:
            rank[plugin.tier] += entry.weight * plugin.score(cluster)
        return tuple(rank)

    def _note_losers(self, queues: list[list[Rank]]) -> None:
        """Record how the remaining candidates fare in the last round, which is the one that is reported."""
        ranks = [rank for queue in queues for rank in queue]
        if self._moving:
            for rank in ranks:
                self.rejected.pop(rank[-1], None)
                if rejection := _first_rejection(self._moving, self.cycle.fleet.clusters[rank[-1]]):
                    self.rejected[rank[-1]] = rejection
            ranks = [self._rank_now(rank) for rank in ranks if rank[-1] not in self.rejected]
        self.outscored = sorted(ranks, reverse=True)

    def _reserve(self, cluster: Cluster, rank: Rank) -> None:
        before = len(self._reserved)
        for name, plugin, _ in self._reservers:
            if reason := plugin.reserve(cluster):
                self.rejected[cluster.name] = Rejection(name, reason)
                self.unreserve(keep=before)
                return
            self._reserved.append((plugin, cluster))
        self.picked[cluster.name] = rank


def _overrides(entry: Entry, point: str) -> bool:
    return getattr(entry.plugin, point) is not getattr(Plugin, point)


def _start(entry: Entry, cycle: Cycle) -> _Running | None:
    name, plugin, _, settings, built_in = entry
    if built_in:
        return _Running(name, plugin(cycle, settings), entry) if plugin.applies(cycle.placement) else None
    if not guarded(name, "applies", plugin.applies, cycle.placement):
        return None
    return _Running(name, Guard(name, plugin, cycle, settings), entry)


def _first_rejection(plugins: list[_Running], cluster: Cluster) -> Rejection | None:
    for name, plugin, _ in plugins:
        if reason := plugin.filter(cluster):
            return Rejection(name, reason)
    return None


def _as_newcomer(rank: Rank) -> Rank:
    return (*rank[: Tier.INCUMBENT], 0, *rank[Tier.INCUMBENT + 1 :])
