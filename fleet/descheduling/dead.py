"""When a cluster's share of the replicas fails over. Pure."""

import math
from collections.abc import Iterable

from fleet.descheduling.contact import Contact
from fleet.descheduling.policy import Policy

_RETRY_SECONDS = 0.5


def dead_among(clusters: Iterable[str], policy: Policy | None, contact: Contact, now: float) -> tuple[set[str], float]:
    """With the time at which there may be more. The terms are those on which a whole copy fails over."""
    if policy is None or policy.dry_run or not (lost := contact.lost.intersection(clusters)):
        return set(), math.inf
    if contact.brake or contact.wavering:
        return set(), now + _RETRY_SECONDS
    due = {x: max(contact.pulses[x].last_heard + policy.toleration, contact.spared_until(x)) for x in lost}
    return {x for x, at in due.items() if at <= now}, min((at for at in due.values() if at > now), default=math.inf)
