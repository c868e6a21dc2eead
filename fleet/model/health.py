"""The one definition of a copy's health. A copy is what one placement runs on one cluster."""

import re
from enum import Enum, StrEnum, auto

from fleet.api.conditions import find
from fleet.model.views.binding import UNANSWERED, Availability, Binding, History, release_digest

_UNTRACKABLE = ("NotAllWorkAreAvailabilityTrackable", "WorkNotTrackable")
_TROUBLE = re.compile(
    r"^The (object has failed|object reports Stalled=True|Job has failed|claim is Lost)"
    r"|It has passed its progress deadline|A pod (fits on no node|cannot pull)"
    r"|The container \S+ (cannot be created|keeps crashing)"
)


class Health(StrEnum):
    SERVING = "Serving"
    """The cluster is in contact and the copy is available. Only this counts as available, in every budget."""
    DEGRADED = "Degraded"
    """It has been available on this cluster, and is not now."""
    UNKNOWN = "Unknown"
    """The cluster is silent, or has not answered for the Works."""
    NEVER_SERVED = "NeverServed"


class Report(Enum):
    """What a member has said about the Works that it has."""

    AVAILABLE = auto()
    UNAVAILABLE = auto()
    REFUSED = auto()
    """Some object could not be applied."""
    NOTHING = auto()
    """It has not answered, or only compares."""


_AFTER_UPDATE = {Availability.AVAILABLE: Availability.EARLIER_STILL_SERVES, Availability.LOST: Availability.EARLIER}
_AFTER_REPORT = {
    (Report.UNAVAILABLE, Availability.AVAILABLE): Availability.LOST,
    (Report.UNAVAILABLE, Availability.EARLIER_STILL_SERVES): Availability.EARLIER,
    (Report.REFUSED, Availability.AVAILABLE): Availability.LOST,
}


def health_of(binding: Binding, *, silent: bool) -> Health:
    if not binding.has_run:
        return Health.NEVER_SERVED
    if silent or binding.meta.terminating:
        return Health.UNKNOWN
    if binding.is_available:
        return Health.SERVING
    availability = availability_of(binding)
    if could_not_be_sent(binding):
        serving = availability in (Availability.AVAILABLE, Availability.EARLIER_STILL_SERVES)
    elif not has_answered(binding):
        return Health.UNKNOWN
    else:
        serving = availability is Availability.EARLIER_STILL_SERVES and _only_refuses(binding)
    if serving:
        return Health.SERVING
    return Health.NEVER_SERVED if availability is Availability.NEVER else Health.DEGRADED


def availability_of(binding: Binding) -> Availability:
    """Seen from the release that the member has been sent."""
    return _history(binding, sent=not could_not_be_sent(binding)).availability


def next_history(binding: Binding, report: Report, *, sent: bool, runs_shares: bool = False) -> History:
    """What to store. Unless the binding's release was `sent`, the report is about the Works of an earlier one.

    With `runs_shares`, the member has refused only objects that have no bearing on its replicas.
    """
    release, before, _ = _history(binding, sent=sent)
    after = Availability.AVAILABLE if report is Report.AVAILABLE else _AFTER_REPORT.get((report, before), before)
    is_served = sent and (report is Report.AVAILABLE or (runs_shares and after is Availability.EARLIER_STILL_SERVES))
    return History(release, after, binding.shares if is_served else binding.lasting_shares)


def could_not_be_sent(binding: Binding) -> bool:
    """The hub could not render or write the Works, so the member keeps those that it had."""
    return any(each is not None and each.is_false for each in map(binding.fresh, ("Overridden", "WorkSynchronized")))


def awaits_works(binding: Binding) -> bool:
    """The hub keeps trying to write them, so a release that is new to the member may reach it at any moment."""
    if (written := binding.fresh("WorkSynchronized")) is None or not written.is_false:
        return False
    return _history(binding, sent=False).release != release_digest(binding.release, binding.apply_strategy)


def was_refused(binding: Binding) -> bool:
    """The member could not apply some object."""
    applied = binding.fresh("Applied")
    return applied is not None and applied.is_false and applied.reason not in UNANSWERED


def counts_from(binding: Binding, unavailable_period: int) -> float:
    """When a rolling update starts to trust a Serving copy: later than now only if its health cannot be tracked."""
    available = binding.fresh("Available")
    if unavailable_period and available is not None and available.reason in _UNTRACKABLE:
        # The stamp is rounded down to a second, and the period must have passed in full.
        return available.since + 1 + unavailable_period
    return 0.0


def tells_of_trouble(message: str) -> bool:
    """Of an unavailable object. KubeFleet's API has one reason for them all, so only the agent's words can tell."""
    return _TROUBLE.search(message) is not None


def has_answered(binding: Binding) -> bool:
    answer = binding.fresh("Applied") or binding.fresh("DiffReported")
    return answer is not None and answer.reason not in UNANSWERED


def _only_refuses(binding: Binding) -> bool:
    """The objects that the member did accept can still have broken the copy."""
    failures = (binding.problems or {}).get("failedPlacements") or ()
    return was_refused(binding) and all(each["condition"]["type"] != "Available" for each in failures)


def _history(binding: Binding, *, sent: bool) -> History:
    present = release_digest(binding.release, binding.apply_strategy)
    stored = binding.history or _assumed_history(binding, present)
    if stored.release == present or not sent:
        return stored
    return History(present, _AFTER_UPDATE.get(stored.availability, stored.availability))


def _assumed_history(binding: Binding, present: str) -> History:
    """For a binding with none stored. In doubt it has served, which is what the budgets protect."""
    just_bound = not binding.is_restored and find(binding.conditions, "Overridden") is None
    if just_bound or not binding.has_run or find(binding.conditions, "DiffReported"):
        return History(present, Availability.NEVER)
    if (available := find(binding.conditions, "Available")) and available.is_true:
        return History(present if binding.is_available else "", Availability.AVAILABLE)
    return History(present, Availability.EARLIER if was_refused(binding) else Availability.LOST)
