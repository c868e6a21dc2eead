"""What became of one manifest."""

from dataclasses import dataclass

from fleet.api.meta import Json
from fleet.member.objects.availability import Availability
from fleet.member.objects.comparison import Difference

APPLIED = ("Applied", "AppliedWithFailedDriftDetection")
DIFF_REPORTED = ("NoDiffFound", "FoundDiff", "FoundDiffInDegradedMode")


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

    # Of the live object, if there is one:
    uid: str = ""
    generation: int | None = None
    availability: Availability | None = None
    mirrored: Json | None = None

    @property
    def applied(self) -> bool:
        return self.reason in APPLIED
