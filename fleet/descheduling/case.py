"""What goes into the review of one placement, and what comes out."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from fleet.descheduling.consent import HoldOnRemoval
from fleet.descheduling.contact import Contact
from fleet.descheduling.moves import Mark, Move
from fleet.descheduling.policy import Governing
from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.policy import Placement
from fleet.scheduler.view import FleetView


@dataclass(slots=True)
class Case:
    placement: Placement
    fleet: FleetView
    governing: Governing
    contact: Contact
    now: float
    hold_on_removal: HoldOnRemoval
    previous: Collection[Move] = ()
    """The open moves of the last review."""
    marks: Mapping[str, Mark] = field(default_factory=dict)
    """The descheduler's own, by binding name."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """By binding name, what a replacement last said is wrong with it."""
    rate_limited: Mapping[str, float] = field(default_factory=dict)
    """By policy, when it may start its next move. One that may do so now is left out."""

    @property
    def bindings(self) -> Collection[Binding]:
        return self.fleet.bindings_of(self.placement.key)

    def serves(self, binding: Binding) -> bool:
        return (
            binding.available_since is not None and not binding.released and binding.cluster not in self.contact.silent
        )


class Verb(Enum):
    MARK = auto()
    UNMARK = auto()
    REMOVE = auto()
    """The delivery controller is asked to remove a copy that nothing replaces."""
    RECONSIDER = auto()
    """The scheduler is to look again at whether the old copy may go."""


class Action(NamedTuple):
    verb: Verb
    move: Move


@dataclass(slots=True)
class Review:
    moves: list[Move] = field(default_factory=list)
    """How things stand once the actions are done, with the moves that have just finished."""
    actions: list[Action] = field(default_factory=list)
    proposed: list[Change] = field(default_factory=list)
    """What a dry run would have changed, for the reviews of other placements to suppose."""
    due: float = math.inf
    """When time alone changes the outcome."""
    waits: bool = False
    """Whether a change anywhere in the fleet could."""

    def act(self, verb: Verb, move: Move) -> None:
        self.actions.append(Action(verb, move))
        self.moves.append(move)

    def look_at(self, when: float) -> None:
        self.due = min(self.due, when)
