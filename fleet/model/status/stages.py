"""The steps on the way to a cluster."""

from typing import NamedTuple


class Stage(NamedTuple):
    """A step on the way to a cluster, with its reasons at the placement's level."""

    type: str
    unknown: str
    false: str
    true: str


_COMMON = (
    Stage("RolloutStarted", "RolloutStartedUnknown", "RolloutNotStartedYet", "RolloutStarted"),
    Stage("Overridden", "OverriddenPending", "OverriddenFailed", "OverriddenSucceeded"),
    Stage("WorkSynchronized", "WorkSynchronizedUnknown", "WorkNotSynchronizedYet", "WorkSynchronized"),
)
APPLY_STAGES = (
    *_COMMON,
    Stage("Applied", "ApplyPending", "ApplyFailed", "ApplySucceeded"),
    Stage("Available", "ResourceAvailableUnknown", "ResourceNotAvailableYet", "ResourceAvailable"),
)
DIFF_STAGES = (
    *_COMMON,
    Stage("DiffReported", "DiffReportingPending", "DiffReportingIncompleteOrFailed", "DiffReportingCompleted"),
)
