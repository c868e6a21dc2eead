"""One evaluation of a rolling update's budgets. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from fleet.api.strategy import RollingUpdate, scaled


class Need(Enum):
    NOTHING = auto()
    BIND = auto()
    UPDATE = auto()
    REMOVE = auto()


class Copy(NamedTuple):
    """A binding, as the budgets see it."""

    name: str
    need: Need
    ready: bool
    down: bool
    """Known to serve nothing, so touching it takes nothing away. A copy whose state is unknown is neither."""
    occupying: bool


class Goal(NamedTuple):
    wanted: int
    """The number of clusters that the policy asks for."""
    scheduled: int | None
    """How many the scheduler could find, or None while it is still deciding."""


@dataclass(slots=True)
class Steps:
    advance: list[str] = field(default_factory=list)
    """To bind or update."""
    remove: list[str] = field(default_factory=list)
    held: dict[str, str] = field(default_factory=dict)
    """Those that must wait to be bound or updated, with the reason."""


def next_steps(copies: Iterable[Copy], goal: Goal, limits: RollingUpdate) -> Steps:
    ordered = sorted(copies, key=lambda copy: copy.name)
    steps = Steps()
    ready = sum(copy.ready for copy in ordered)

    def spare(target: int) -> int:
        return ready - (target - scaled(limits.max_unavailable, target))

    # Removals answer to the wish: a policy that finds too few clusters must not empty the ones it has.
    spent = 0
    for copy in (each for each in ordered if each.need is Need.REMOVE):
        # One that is not ready was never counted, so it may go whenever the ready ones suffice.
        if copy.down or spent + copy.ready <= spare(goal.wanted):
            steps.remove.append(copy.name)
            spent += copy.ready

    # Updates answer to what was found, or a policy that asks for too much could never be updated. They wait for the
    # scheduler, since until it has dropped the surplus there seem to be copies to spare.
    if goal.scheduled is not None:
        room = spare(min(goal.wanted, goal.scheduled)) - spent
        for copy in (each for each in ordered if each.need is Need.UPDATE):
            if copy.down or room > 0:
                steps.advance.append(copy.name)
                room -= not copy.down
            else:
                steps.held[copy.name] = f"maxUnavailable is {limits.max_unavailable}, and no cluster can be spared now"

    room = goal.wanted + scaled(limits.max_surge, goal.wanted) - sum(copy.occupying for copy in ordered)
    for position, copy in enumerate(each for each in ordered if each.need is Need.BIND):
        if position < room:
            steps.advance.append(copy.name)
        else:
            steps.held[copy.name] = f"maxSurge is {limits.max_surge}, and another cluster must be emptied first"
    return steps
