"""The agent's memory of one Work between passes."""

from dataclasses import dataclass, field

from fleet.member.objects.manifest import Identity
from fleet.member.works.turn import Memo

_FIRST_RETRY = 0.1


@dataclass(slots=True)
class PassMemory:
    """What one pass leaves for the next. Losing it changes no object."""

    context: object
    """Everything besides a manifest and its object that an outcome depends on."""
    reclaims: set[Identity] = field(default_factory=set)
    """What the Work had before its AppliedWork was deleted and made again, and has yet to take back."""
    memos: dict[Identity, Memo] = field(default_factory=dict)
    generation: int = 0
    failing_since: float | None = None
    retry_at: float = 0.0
    patient_since: float | None = None
    reported_at: int = 0
    reported: object = None
    """The Work and the outcomes that were last found to agree."""

    def schedule_retry(self, now: float, longest: float) -> None:
        self.failing_since = self.failing_since or now
        if self.retry_at <= now:
            self.retry_at = now + min(max((now - self.failing_since) / 2, _FIRST_RETRY), longest)
