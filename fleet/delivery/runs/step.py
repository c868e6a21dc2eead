"""What one look at a run comes to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fleet.api.conditions import Condition, with_condition
from fleet.delivery.runs.analysis import Inquiry
from fleet.model.views.binding import Binding, Release
from fleet.model.views.run import Approval
from fleet.model.views.run_status import Part, RunProgress


class Abort(Exception):
    """The run cannot go on."""


class Verdict(Abort):
    """The release is at fault."""


class Ask(NamedTuple):
    """An approval request to create."""

    name: str
    when: str
    stage: str
    leftover: Approval | None
    """A request of that name which this run did not make."""


@dataclass(slots=True)
class Step:
    """The writes to make, in this order. `progress` is the status once they have all been made."""

    progress: RunProgress
    generation: int
    now: float
    ask: list[Ask] = field(default_factory=list)
    accept: list[Approval] = field(default_factory=list)
    bind: list[tuple[Binding, Release]] = field(default_factory=list)
    announce: list[Binding] = field(default_factory=list)
    """Bindings that have their release, and lack only `RolloutStarted`."""
    delete: list[Binding] = field(default_factory=list)
    inquire: list[Inquiry] = field(default_factory=list)
    wake_at: float | None = None

    def set(self, part: Part, type_: str, status: str, reason: str, message: str = "") -> None:
        new = Condition(type_, status, reason, message)
        part.conditions = with_condition(part.conditions, new, self.generation, self.now)

    def wake(self, at: float) -> None:
        self.wake_at = min(at, self.wake_at or at)
