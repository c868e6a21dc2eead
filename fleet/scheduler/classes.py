"""Sorts a placement's bindings into the classes that a cycle treats differently, and orders a scale-down."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from fleet.scheduler.binding import BOUND, SCHEDULED, UNSCHEDULED, Binding
from fleet.scheduler.late_check import must_withdraw
from fleet.scheduler.plugins.spread import Tally
from fleet.scheduler.policy import PICK_FIXED, PICK_N, Placement
from fleet.scheduler.view import FleetView


@dataclass(slots=True)
class Classes:
    """The dictionaries go by cluster."""

    deleting: dict[str, list[Binding]] = field(default_factory=dict)
    unscheduled: dict[str, Binding] = field(default_factory=dict)
    dangling: list[Binding] = field(default_factory=list)
    """On a cluster that is gone or leaving."""
    marked: dict[str, Binding] = field(default_factory=dict)
    """Being replaced: not counted, and their clusters are no candidates."""
    obsolete: dict[str, Binding] = field(default_factory=dict)
    """From an earlier policy snapshot, or pointed by hand at a cluster that PickFixed does not name."""
    active: dict[str, Binding] = field(default_factory=dict)
    withdrawn: list[Binding] = field(default_factory=list)
    """Never bound, and to be deleted: duplicates, and the losers of the late check."""


def classify(placement: Placement, fleet: FleetView) -> Classes:
    classes, seen = Classes(), set()
    for binding in sorted(fleet.bindings_of(placement.key), key=_seniority):
        cluster = binding.cluster
        if binding.deleting:
            classes.deleting.setdefault(cluster, []).append(binding)
            continue
        if cluster in seen:
            # Deleting a duplicate that has Works could take the other's workload with it.
            if binding.state == SCHEDULED:
                classes.withdrawn.append(binding)
        elif binding.state == UNSCHEDULED:
            classes.unscheduled[cluster] = binding
        elif not fleet.is_live(cluster):
            classes.dangling.append(binding)
        elif binding.marked and binding.state == BOUND and placement.policy.type == PICK_N:
            classes.marked[cluster] = binding
        elif binding.snapshot != placement.snapshot or _is_unnamed(cluster, placement):
            classes.obsolete[cluster] = binding
        elif binding.state == SCHEDULED and placement.policy.extended and must_withdraw(binding, placement, fleet):
            classes.withdrawn.append(binding)
            classes.deleting.setdefault(cluster, []).append(binding)
        else:
            classes.active[cluster] = binding
        seen.add(cluster)
    return classes


def incumbents(placement: Placement, classes: Classes, fleet: FleetView) -> dict[str, Binding]:
    """If the last policy found too few clusters, the copies that it dropped count too while they still run.

    So undoing a typo leaves the placement where it was, even on a cluster that has been tainted since it was picked.
    """
    if placement.policy.type == PICK_N and len(classes.obsolete) + len(classes.active) >= placement.count:
        return classes.obsolete
    return classes.obsolete | {
        cluster: replace(each, state=BOUND)
        for cluster, each in classes.unscheduled.items()
        if each.previous_state == BOUND
        and each.snapshot != placement.snapshot
        and not each.marked
        and fleet.is_live(cluster)
    }


def _is_unnamed(cluster: str, placement: Placement) -> bool:
    return placement.policy.type == PICK_FIXED and cluster not in placement.policy.cluster_names


def _seniority(binding: Binding) -> tuple[bool, bool, str]:
    return binding.state != BOUND, binding.state != UNSCHEDULED, binding.name


def left_by_moves(active: list[Binding], serves: Callable[[Binding], bool]) -> set[str]:
    """Of a move that was called off the new copy goes, unless it is the one that runs."""
    by_name, names = {binding.name: binding for binding in active}, set()
    for new in (binding for binding in active if binding.replaces):
        if not serves(new):
            names.add(new.name)
        elif old := by_name.get(new.replaces):
            names.add(new.name if serves(old) else old.name)
    return names


def scale_down_order(
    placement: Placement, fleet: FleetView, active: list[Binding], serves: Callable[[Binding], bool]
) -> Iterator[Binding]:
    """The least valuable first, passing over those whose removal would unbalance the spread."""
    left_over = left_by_moves(active, serves)

    def value(binding: Binding) -> tuple[object, ...]:
        wanted = binding.name not in left_over
        return wanted, binding.state == BOUND, binding.score is not None, binding.score or (), binding.cluster

    remaining = [(binding, fleet.clusters[binding.cluster]) for binding in sorted(active, key=value)]
    placed = [cluster for _, cluster in remaining]
    tallies = [Tally(each, fleet.clusters.values(), placed) for each in placement.policy.spread]
    tallies.sort(key=lambda tally: not tally.constraint.hard)
    while remaining:
        first_at: dict[tuple[int | None, ...], int] = {}
        for index, (binding, cluster) in enumerate(remaining):
            first_at.setdefault(tuple([tally.count_at(cluster) for tally in tallies]), index)
            if not tallies or not value(binding)[0]:
                break
        counts = min(first_at, key=lambda counts: list(map(Tally.excess, tallies, counts)))
        binding, cluster = remaining.pop(first_at[counts])
        for tally in tallies:
            tally.add(cluster, -1)
        yield binding
