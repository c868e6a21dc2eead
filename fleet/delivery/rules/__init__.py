"""Each module is one reason to hold an intent. This table says which of them apply to which cause."""

from fleet.delivery.decide import Rules
from fleet.delivery.intents import Cause
from fleet.delivery.rules import (
    contact,
    disruption_budget,
    last_copy,
    max_surge,
    max_unavailable,
    predecessor,
    replacement,
    scheduler_consent,
    successors,
    tenants,
)

_BEFORE_ANY_RELEASE = (predecessor.check, scheduler_consent.check, contact.check)

RULES: Rules = {
    Cause.ROLLOUT: (*_BEFORE_ANY_RELEASE, max_unavailable.check, max_surge.check),
    # A run sets its own pace, with the maxConcurrency of each stage.
    Cause.RUN: (*_BEFORE_ANY_RELEASE, successors.check),
    Cause.UNSCHEDULED: (max_unavailable.check, replacement.check),
    Cause.MOVE: (disruption_budget.check, max_unavailable.check, replacement.check, successors.check),
    Cause.DESCHEDULING: (last_copy.check, disruption_budget.check),
    Cause.EVICTION: (disruption_budget.check,),
    Cause.DRAIN: (tenants.check, disruption_budget.check, max_unavailable.check, last_copy.check),
    Cause.DELETION: (),
    Cause.CLEANUP: (),
}
