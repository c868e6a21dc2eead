"""Reads a binding's conditions for the budgets. Pure."""

from fleet.hub.views.binding import UNANSWERED, Binding

_UNTRACKABLE = ("NotAllWorkAreAvailabilityTrackable", "WorkNotTrackable")
_STAGES = ("Overridden", "WorkSynchronized", "Applied", "Available")
_EXEMPT = ("OverriddenPending", "WorkNotSynchronizedYet", "ApplyPending", "ResourceNotAvailableYet")


def ready_at(binding: Binding, unavailable_period: int) -> float | None:
    """From when the binding counts as ready, or None if it is not available."""
    if binding.has("DiffReported"):
        return 0.0
    available = binding.fresh("Available")
    if available is None or not available.is_true:
        return None
    # The stamp is rounded down to a second, and the period must have passed in full.
    return available.since + 1 + unavailable_period if available.reason in _UNTRACKABLE and unavailable_period else 0.0


def is_failing(binding: Binding) -> bool:
    """Includes a workload that is still starting, which cannot be told from one that never will."""
    # A copy whose member has not answered may well be serving, as after a restore of the hub.
    conditions = map(binding.fresh, (*_STAGES, "DiffReported"))
    return any(each is not None and each.is_false and each.reason not in _EXEMPT + UNANSWERED for each in conditions)


def was_refused(binding: Binding) -> bool:
    """Its objects could not be rendered, written or applied. One that is merely on its way was not."""
    overridden, synchronized, applied = map(binding.fresh, _STAGES[:3])
    if any(each is not None and each.is_false for each in (overridden, synchronized)):
        return True
    return applied is not None and applied.is_false and "failedPlacements" in (binding.problems or ())
