"""Which placements need which others. Pure."""

from collections.abc import Callable, Iterable, Sequence

from fleet.api.meta import Key
from fleet.model.objects import FleetObjects

Edges = Callable[[Key], Iterable[Key]]


def depends_on(fleet: FleetObjects) -> Edges:
    return lambda key: placement.depends_on if (placement := fleet.placements.get(key)) else ()


def needed_by(fleet: FleetObjects) -> Edges:
    return lambda key: (each.meta.key for each in fleet.dependents_of[key])


def reached_from(start: Key, edges: Edges) -> dict[Key, Key]:
    """Each with the one before it on a shortest path. `start` is among them only if it is on a cycle."""
    reached: dict[Key, Key] = {}
    queue = [start]
    for key in queue:
        for following in edges(key):
            if following not in reached:
                reached[following] = key
                queue.append(following)
    return reached


def cycle_from(start: Key, edges: Edges) -> list[Key]:
    """A path from `start` back to it. Empty if there is none."""
    if start not in (reached := reached_from(start, edges)):
        return []
    path = [start, reached[start]]
    while path[-1] != start:
        path.append(reached[path[-1]])
    return path[::-1]


def cycle_in_words(cycle: Sequence[Key]) -> str:
    return f"the dependencies form a cycle, {' -> '.join(map(str, cycle))}; take one out of its dependsOn"
