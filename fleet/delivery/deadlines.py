"""When a cluster that is not available has failed."""

_CATCH_UP_SECONDS = 10.0


def overdue_at(started: float, allowed: float, listening_since: float) -> float:
    """A hub that was away first takes in what the members reported meanwhile."""
    return max(started + allowed, listening_since + min(allowed, _CATCH_UP_SECONDS))
