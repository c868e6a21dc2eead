"""Where a group's members break its rules, as they do after a limit was lowered or a label changed."""

from typing import NamedTuple

from fleet.scheduler.binding import Binding
from fleet.scheduler.group import Group, Rule
from fleet.scheduler.view import FleetView


class Violation(NamedTuple):
    limit: Rule
    domain: str | None
    """None for members on clusters that lack the label."""
    bindings: list[Binding]

    @property
    def excess(self) -> int:
        return len(self.bindings) - (0 if self.domain is None else self.limit.max)

    def __str__(self) -> str:
        if self.domain is None:
            clusters = ", ".join(sorted({binding.cluster for binding in self.bindings})[:5])
            return f"members are on {clusters} without the label {self.limit.key}"
        return f"{self.limit.describe(self.domain)} has {len(self.bindings)} members, and the limit is {self.limit.max}"


def staying_members(group: Group, fleet: FleetView) -> list[Binding]:
    """One binding per copy, leaving out those that are on their way out or being replaced."""
    staying = (each for each in fleet.group_bindings(group.name) if each.uid and not each.released and not each.marked)
    return list({(each.placement, each.cluster): each for each in staying}.values())


def violations_of(group: Group, fleet: FleetView) -> list[Violation]:
    """The domains that pass a hard limit."""
    members, found = staying_members(group, fleet), []
    for limit in (each for each in group.limits if each.hard):
        by_domain: dict[str | None, list[Binding]] = {}
        for binding in members:
            by_domain.setdefault(limit.domain(fleet.clusters[binding.cluster]), []).append(binding)
        found += [Violation(limit, domain, by_domain[domain]) for domain in sorted(by_domain, key=str)]
    return [each for each in found if each.excess > 0]
