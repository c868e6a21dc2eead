"""Finds the bindings for which a trigger holds, by the scheduler's own plugins. Pure."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.descheduling.policy import Trigger
from fleet.scheduler.binding import BOUND, Binding
from fleet.scheduler.cluster import RESOURCE_PROPERTY, Cluster
from fleet.scheduler.plugin import Cycle, Plugin
from fleet.scheduler.plugins.affinity import ClusterAffinity
from fleet.scheduler.plugins.spread import Tally, TopologySpread
from fleet.scheduler.plugins.standing import TaintToleration
from fleet.scheduler.policy import Placement, Term
from fleet.scheduler.view import FleetView
from fleet.scheduler.violations import violations_of

_FREE_CAPACITY = f"{RESOURCE_PROPERTY}available-"


class Finding(NamedTuple):
    binding: Binding
    trigger: Trigger
    reason: str
    standby: bool = False
    """Moving newer bindings would mend the violation without this one."""


class Disorder(NamedTuple):
    """Moves for groups and spread must lower this, field by field, which is why every run of them ends."""

    over_limits: int
    stranded: int
    skewed: int


class Inspector:
    """Remembers what it works out about groups and labels: tell it when those change, or make another."""

    def __init__(self, fleet: FleetView) -> None:
        self._fleet = fleet
        self._by_group: dict[str, dict[Key, list[Finding]]] = {}
        self._one_per_domain: dict[str, Collection[Cluster]] = {}

    def forget_group(self, name: str) -> None:
        self._by_group.pop(name, None)

    def forget_labels(self) -> None:
        self._by_group.clear()
        self._one_per_domain.clear()

    def findings(self, placement: Placement, triggers: Collection[Trigger], silent: Collection[str]) -> list[Finding]:
        """By trigger, the most urgent first, and then the newest binding first."""
        staying, policy = self._staying(placement), placement.policy
        found: list[Finding] = []
        if silent and Trigger.UNREACHABLE in triggers:
            reason = "the cluster has stopped sending heartbeats"
            found += [Finding(each, Trigger.UNREACHABLE, reason) for each in staying if each.cluster in silent]
        if policy.required and Trigger.AFFINITY in triggers:
            found += self._refused(ClusterAffinity, Trigger.AFFINITY, _without_free_capacity(placement), staying)
        if Trigger.TAINT in triggers and (tainted := [x for x in staying if self._fleet.clusters[x.cluster].taints]):
            found += self._refused(TaintToleration, Trigger.TAINT, placement, tainted)
        if Trigger.GROUP in triggers:
            found += [each for group in policy.groups for each in self._of_group(group).get(placement.key, ())]
        if policy.spread and Trigger.SPREAD in triggers:
            found += [each for tally in self._tallies(placement, staying) for each in self._skewed(tally, staying)]
        if not found:
            return found
        # A binding from an earlier policy is the scheduler's to judge.
        found = [x for x in found if x.binding.state == BOUND and x.binding.snapshot == placement.snapshot]
        found.sort(key=lambda each: age_of(each.binding), reverse=True)
        return sorted(found, key=lambda each: list(Trigger).index(each.trigger))

    def disorder(self, placement: Placement) -> Disorder:
        groups = filter(None, map(self._fleet.groups.get, placement.policy.groups))
        violations = [each for group in groups for each in violations_of(group, self._fleet)]
        return Disorder(
            sum(each.excess for each in violations if each.limit.max or each.domain is None),
            sum(each.excess for each in violations if not each.limit.max),
            sum(tally.excess() for tally in self._tallies(placement, self._staying(placement))),
        )

    def _staying(self, placement: Placement) -> list[Binding]:
        fleet = self._fleet
        return [
            x for x in fleet.bindings_of(placement.key) if not (x.marked or x.released) and fleet.is_live(x.cluster)
        ]

    def _runs(self, plugin: type[Plugin], placement: Placement) -> bool:
        profile = self._fleet.profiles.get(placement.policy.profile)
        return profile is not None and any(entry.plugin is plugin for entry in profile.entries)

    def _refused(
        self, kind: type[Plugin], trigger: Trigger, placement: Placement, bindings: list[Binding]
    ) -> Iterator[Finding]:
        if not self._runs(kind, placement):
            return
        # An expression that fails for a cluster removes no copy. A taint is judged as for a newcomer.
        incumbents = {each.cluster: each for each in bindings} if kind is ClusterAffinity else {}
        plugin = kind(Cycle(placement, self._fleet, 0.0, kept=(), incumbents=incumbents), None)
        plugin.pre_filter()
        for binding in bindings:
            cluster = self._fleet.clusters[binding.cluster]
            if refusal := plugin.filter(cluster):
                yield Finding(binding, trigger, plugin.explain(cluster) or str(refusal))

    def _of_group(self, name: str) -> dict[Key, list[Finding]]:
        if name not in self._by_group:
            by_placement = self._by_group[name] = {}
            group = self._fleet.groups.get(name)
            for violation in violations_of(group, self._fleet) if group else ():
                reason = f'group "{name}": {violation}'
                for each in _least(violation.bindings, violation.excess, Trigger.GROUP, reason):
                    by_placement.setdefault(each.binding.placement, []).append(each)
        return self._by_group[name]

    def _tallies(self, placement: Placement, staying: list[Binding]) -> Iterator[Tally]:
        clusters = self._fleet.clusters
        for constraint in placement.policy.spread if self._runs(TopologySpread, placement) else ():
            if constraint.hard:
                if (key := constraint.key) not in self._one_per_domain:
                    self._one_per_domain[key] = {each.labels.get(key): each for each in clusters.values()}.values()
                yield Tally(constraint, self._one_per_domain[key], (clusters[each.cluster] for each in staying))

    def _skewed(self, tally: Tally, staying: list[Binding]) -> Iterator[Finding]:
        key, max_skew, _ = tally.constraint
        for domain, count in tally.counts.items():
            if (excess := count - tally.low - max_skew) > 0:
                reason = f"{key}={domain} has {count} copies and another has {tally.low}, and maxSkew is {max_skew}"
                there = [each for each in staying if self._fleet.clusters[each.cluster].labels.get(key) == domain]
                yield from _least(there, excess, Trigger.SPREAD, reason)


def age_of(binding: Binding) -> tuple[float, str]:
    """The greatest is the newest."""
    return binding.created, binding.name


def _least(bindings: Iterable[Binding], excess: int, trigger: Trigger, reason: str) -> Iterator[Finding]:
    for position, binding in enumerate(sorted(bindings, key=age_of, reverse=True)):
        yield Finding(binding, trigger, reason, standby=position >= excess)


def _without_free_capacity(placement: Placement) -> Placement:
    """A workload uses up free capacity wherever it runs, and would chase itself around the fleet."""
    policy = placement.policy
    if not (policy.preferred or any(term.reads_properties for term in policy.required)):
        return placement
    required = tuple(
        Term(
            term.labels,
            tuple(each for each in term.properties if not each.name.startswith(_FREE_CAPACITY)),
            tuple(each for each in term.expressions if _FREE_CAPACITY not in each.text),
        )
        for term in policy.required
    )
    return replace(placement, policy=replace(policy, required=required, preferred=()))


def urgency_of(finding: Finding, placement: Placement) -> tuple[object, ...]:
    """Failover goes first, then by priority, then the newest binding."""
    failover = finding.trigger is Trigger.UNREACHABLE
    return failover, not finding.standby, placement.policy.priority, age_of(finding.binding)
