"""What became of one manifest."""

from dataclasses import dataclass
from typing import NamedTuple

from fleet.api.meta import Json
from fleet.member.objects.availability import Availability
from fleet.member.objects.comparison import Difference
from fleet.member.objects.warnings import Caution

DIFF_REPORTED = ("NoDiffFound", "FoundDiff", "FoundDiffInDegradedMode")
_PROMPT_CORRECTIONS = 3
_LONGEST_PAUSE = 8.0


@dataclass(frozen=True, slots=True)
class Outcome:
    reason: str
    message: str = ""
    drifts: tuple[Difference, ...] = ()
    diffs: tuple[Difference, ...] = ()
    retry: bool = False
    """Trying again may help, even though nothing that we watch has changed."""
    contested: bool = False
    """It depends on what another Work wants."""
    patience: float = 0
    """A failure that is expected to pass is not reported for this many seconds."""
    plural: str = ""
    warning: Caution | None = None

    # Of the live object, if there is one:
    uid: str = ""
    generation: int | None = None
    availability: Availability | None = None
    mirrored: Json | None = None
    unschedulable: tuple[int, str] | None = None
    """How many of its pods fit on no node, and since when."""

    @property
    def applied(self) -> bool:
        return self.reason == "Applied"


class Corrections(NamedTuple):
    """Paces the undoing of edits, so that a controller which wants another value starts no storm of writes."""

    in_a_row: int = 0
    not_before: float = 0.0

    def after_another(self, now: float) -> "Corrections":
        count = self.in_a_row + 1 if now < self.not_before + _LONGEST_PAUSE else 1
        pause = min(0.125 * 2 ** min(count - _PROMPT_CORRECTIONS, 10), _LONGEST_PAUSE)
        return Corrections(count, now + (pause if count > _PROMPT_CORRECTIONS else 0))


NO_CORRECTIONS = Corrections()
