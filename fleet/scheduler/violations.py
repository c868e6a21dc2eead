"""Where a group's members break its rules, as they do after a limit was lowered or a label changed."""

from collections.abc import Iterator
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.scheduler.binding import Binding
from fleet.scheduler.group import Group, Rule
from fleet.scheduler.view import FleetView


class Violation(NamedTuple):
    limit: Rule
    """Or the rule of colocation, and then the bindings are those of one member."""
    domain: str | None
    """None for members on clusters that lack the label."""
    bindings: list[Binding]

    @property
    def excess(self) -> int:
        """How many of the bindings must move."""
        if self.domain is not None and not self.limit.max:
            return 1
        return len(self.bindings) - (0 if self.domain is None else self.limit.max)

    def __str__(self) -> str:
        if self.domain is None:
            clusters = ", ".join(sorted({binding.cluster for binding in self.bindings})[:5])
            return f"members are on {clusters} without the label {self.limit.key}"
        if not self.limit.max:
            return f"{self.bindings[0].placement} is in {self.limit.describe(self.domain)}, with no other member"
        return f"{self.limit.describe(self.domain)} has {len(self.bindings)} members, and the limit is {self.limit.max}"


def staying_members(group: Group, fleet: FleetView) -> list[Binding]:
    """One binding per copy, leaving out those that are on their way out or being replaced."""
    staying = (each for each in fleet.group_bindings(group.name) if each.uid and not each.released and not each.marked)
    return list({(each.placement, each.cluster): each for each in staying}.values())


def violations_of(group: Group, fleet: FleetView) -> list[Violation]:
    """The domains that pass a hard limit, and the members that hard colocation finds on their own."""
    members, found = staying_members(group, fleet), []
    for limit in (each for each in group.limits if each.hard):
        by_domain: dict[str | None, list[Binding]] = {}
        for binding in members:
            by_domain.setdefault(limit.domain(fleet.clusters[binding.cluster]), []).append(binding)
        found += [Violation(limit, domain, by_domain[domain]) for domain in sorted(by_domain, key=str)]
    if group.colocate and group.colocate.hard:
        found += _stranded(group.colocate, members, fleet)
    return [each for each in found if each.excess > 0]


def _stranded(rule: Rule, members: list[Binding], fleet: FleetView) -> Iterator[Violation]:
    """The first member may span domains that no other follows it to, so one shared domain is enough."""
    residents: dict[str | None, set[Key]] = {}
    homes: dict[Key, dict[str, list[Binding]]] = {}
    unlabelled = []
    for binding in members:
        if (domain := rule.domain(fleet.clusters[binding.cluster])) is None:
            unlabelled.append(binding)
        else:
            residents.setdefault(domain, set()).add(binding.placement)
            homes.setdefault(binding.placement, {}).setdefault(domain, []).append(binding)
    yield Violation(rule, None, unlabelled)
    for _, by_domain in sorted(homes.items()) if len(homes) > 1 else ():
        if all(len(residents[domain]) == 1 for domain in by_domain):
            yield Violation(rule, min(by_domain), [each for bindings in by_domain.values() for each in bindings])
