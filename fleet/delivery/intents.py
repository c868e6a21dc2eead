"""What strategies ask for, and what rules answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from fleet.api.strategy import ApplyStrategy
from fleet.delivery.copies import Copy
from fleet.model.views.binding import Release
from fleet.model.views.shares import Shares


class Action(StrEnum):
    BIND = "Bind"
    """Give a cluster its first release."""
    UPDATE = "Update"
    """Give it another release, or another apply strategy."""
    SCALE = "Scale"
    """Give it other shares."""
    REMOVE = "Remove"


class Cause(StrEnum):
    """Who asks. It decides which rules apply."""

    ROLLOUT = "Rollout"
    RUN = "Run"
    CATCH_UP = "CatchUp"
    """A pipeline gives a cluster that came late the last release that succeeded."""
    ROLLBACK = "Rollback"
    UNDO = "Undo"
    """A rollback that a person has asked for."""
    UNSCHEDULED = "Unscheduled"
    """The scheduler has dropped the cluster, after a scale-down or an edit of the policy."""
    MOVE = "Move"
    """The scheduler has dropped the cluster because a replacement serves."""
    DESCHEDULING = "Descheduling"
    """The descheduler takes a PickAll placement off a cluster. Nothing replaces the copy."""
    DIVISION = "Division"
    PREEMPTION = "Preemption"
    """A placement of a higher priority needs the room, and the copy has nowhere to move."""
    EVICTION = "Eviction"
    DRAIN = "Drain"
    DELETION = "Deletion"
    CLEANUP = "Cleanup"
    """The binding goes and its Works, if it has any, stay. So no object is deleted."""


@dataclass(frozen=True, slots=True)
class Intent:
    action: Action
    copy: Copy
    cause: Cause
    release: Release | None = None
    """For a Bind or an Update, unless only the apply strategy changes."""
    strategy: ApplyStrategy | None = None
    shares: Shares = ()
    """For a Scale."""


class Hold(NamedTuple):
    reason: str
    message: str
    """Copies that wait alike share it, and it is stored in their bindings. So it has no count that moves as they go."""
    look_again_at: float | None = None
    """For a hold that can end with no change to the placement, its bindings or its clusters."""
    token: str = ""
    """For a hold that a person can confirm."""
    objects: tuple[str, ...] = ()
    """Some of those that it keeps from being deleted."""
    is_planned: bool = False
    """Someone wants this wait. In a staged run the cluster takes no slot meanwhile, and is never overdue."""


class Granted:
    """The intents that one decision has granted so far."""

    def __init__(self) -> None:
        self._intents: list[Intent] = []
        self._counts: dict[Callable[[Intent], bool], tuple[int, int]] = {}

    def __iter__(self) -> Iterator[Intent]:
        return iter(self._intents)

    def add(self, intent: Intent) -> None:
        self._intents.append(intent)

    def count(self, test: Callable[[Intent], bool]) -> int:
        """Each function sees each intent once, which keeps a decision on a thousand clusters linear."""
        seen, count = self._counts.get(test, (0, 0))
        if seen < len(self._intents):
            count += sum(map(test, self._intents[seen:]))
            self._counts[test] = len(self._intents), count
        return count
