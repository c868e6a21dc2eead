"""The limits and colocation of a placement's groups."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from fleet.scheduler.binding import BOUND
from fleet.scheduler.group import Group, Rule
from fleet.scheduler.plugin import Cluster, Placement, Plugin, Tier


class _Check(NamedTuple):
    group: str
    rule: Rule
    members: Counter[str | None]
    homes: Collection[str]
    """Where the placement runs as a member already. An edit of its policy is no new decision about those."""
    present: Counter[str | None]
    """`members` as they were before the edit, the copies on `homes` included."""

    def is_broken(self, cluster: Cluster) -> bool:
        domain = self.rule.domain(cluster)
        if self.rule.hard and cluster.name in self.homes:
            return bool(self.rule.max) and self.members[domain] >= max(self.rule.max, self.present[domain])
        if domain is None:
            return True
        return (
            self.members[domain] >= self.rule.max if self.rule.max else bool(self.members) and not self.members[domain]
        )

    def why(self, cluster: Cluster) -> str:
        rule, domain = self.rule, self.rule.domain(cluster)
        if domain is None:
            return f'group "{self.group}" needs the label {rule.key}, which the cluster lacks'
        if rule.max:
            return f'group "{self.group}" allows {rule.max} in {rule.describe(domain)} and has {self.members[domain]}'
        return f'group "{self.group}" keeps its members together and has none in {rule.describe(domain)}'


class Groups(Plugin):
    name = "Groups"
    tier = Tier.GROUPS

    @classmethod
    def applies(cls, placement: Placement) -> bool:
        return bool(placement.policy.groups)

    def pre_filter(self) -> None:
        groups = self.cycle.fleet.groups
        self._checks = [check for name in self.cycle.placement.policy.groups for check in self._checks_of(groups[name])]

    def _checks_of(self, group: Group) -> Iterator[_Check]:
        fleet, key = self.cycle.fleet, self.cycle.placement.key
        others = [binding for binding in fleet.group_bindings(group.name) if binding.placement != key]
        # A copy that is draining still takes up its place, but is no company to join.
        occupied = [*fleet.clusters_of(others), *self.cycle.kept]
        homes = {
            name: fleet.clusters[name]
            for name, each in self.cycle.incumbents.items()
            if each.state == BOUND and group.name in each.groups
        }
        for limit in group.limits:
            members = limit.census(occupied)
            yield _Check(group.name, limit, members, homes, members + limit.census(homes.values()))
        if group.colocate:
            # Members that are all on a dead cluster would otherwise hold each other there.
            running = [each for each in others if not each.released and each.cluster not in self.cycle.unreachable]
            company = group.colocate.census(fleet.clusters_of([each for each in running if not each.marked] or running))
            company.pop(None, None)
            yield _Check(group.name, group.colocate, company, homes, company)

    def domain(self, cluster: Cluster) -> Hashable:
        # Only a limit on a label can change for one cluster through a pick of another.
        return tuple(
            [
                (check.rule.domain(cluster), cluster.name in check.homes)
                if check.rule.key and check.rule.max
                else check.is_broken(cluster)
                for check in self._checks
            ]
        )

    def filter(self, cluster: Cluster) -> str | None:
        # All are named, so that groups that contradict each other show up together.
        broken = [check.why(cluster) for check in self._checks if check.rule.hard and check.is_broken(cluster)]
        return "; ".join(broken) or None

    def score(self, cluster: Cluster) -> int:
        return -sum(check.is_broken(cluster) for check in self._checks)

    def reserve(self, cluster: Cluster) -> None:
        self._count(cluster, 1)

    def unreserve(self, cluster: Cluster) -> None:
        self._count(cluster, -1)

    def _count(self, cluster: Cluster, step: int) -> None:
        for check in self._checks:
            if check.rule.max:
                check.members[check.rule.domain(cluster)] += step
