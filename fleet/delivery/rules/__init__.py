"""Each module is one reason to hold an intent. This table says which of them apply to which cause."""

from fleet.delivery.decide import Rules
from fleet.delivery.intents import Cause
from fleet.delivery.rules import (
    cluster_loss,
    contact,
    dependencies,
    disruption_budget,
    handover,
    installation,
    last_copy,
    mass_deletion,
    max_surge,
    max_unavailable,
    object_loss,
    pause,
    predecessor,
    rejection,
    replacement,
    rollback_pace,
    scheduler_consent,
    shares,
    successors,
    tenants,
    windows,
)

_MODULES = {
    Cause.ROLLOUT: (
        rejection,
        pause,
        object_loss,
        predecessor,
        scheduler_consent,
        contact,
        dependencies,
        windows,
        max_unavailable,
        max_surge,
        shares,
        handover,
    ),
    # A run sets its own pace, with the maxConcurrency of each stage.
    Cause.RUN: (
        mass_deletion,
        object_loss,
        cluster_loss,
        pause,
        windows,
        predecessor,
        scheduler_consent,
        contact,
        dependencies,
        successors,
        shares,
        handover,
    ),
    Cause.CATCH_UP: (pause, predecessor, scheduler_consent, contact, dependencies, windows, shares),
    Cause.DIVISION: (shares,),
    Cause.PREEMPTION: (dependencies, disruption_budget, windows, shares),
    # It drops only what the failed release has just brought. An undo can reach far back, so the brake judges it.
    Cause.ROLLBACK: (rollback_pace,),
    Cause.UNDO: (object_loss, rollback_pace),
    Cause.UNSCHEDULED: (
        mass_deletion,
        cluster_loss,
        object_loss,
        pause,
        dependencies,
        windows,
        max_unavailable,
        replacement,
        shares,
        handover,
    ),
    Cause.MOVE: (
        mass_deletion,
        dependencies,
        windows,
        disruption_budget,
        max_unavailable,
        replacement,
        successors,
        shares,
    ),
    Cause.DESCHEDULING: (dependencies, last_copy, disruption_budget, cluster_loss, windows, shares),
    # Whoever evicts, drains or deletes has chosen the time, so no window applies.
    Cause.EVICTION: (dependencies, disruption_budget),
    Cause.DRAIN: (tenants, dependencies, disruption_budget, max_unavailable, last_copy, shares),
    Cause.DELETION: (mass_deletion, dependencies, handover),
}

RULES: Rules = {
    Cause.CLEANUP: (),
    **{cause: [each.check for each in (installation, *modules)] for cause, modules in _MODULES.items()},
}
