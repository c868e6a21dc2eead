"""A release needs the scheduler's consent: the gang is complete, and capacity, groups and tenants still allow it."""

from dataclasses import replace

from fleet.delivery.copies import Copy
from fleet.delivery.intents import Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.scheduler.late_check import why_not_bind, why_not_update

REASON = "SchedulerObjects"
_RECHECK_SECONDS = 1.0


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if intent.release is not None and (why := _tenants_objection(intent.copy, state)):
        return Hold(REASON, why, state.now + _RECHECK_SECONDS)
    if intent.release is None or not (why := objection(intent.copy, state)):
        return None
    # Room for a first release can be freed by another placement, whose changes do not wake this one.
    return Hold(REASON, why, None if intent.copy.has_run else state.now + _RECHECK_SECONDS)


def objection(copy: Copy, state: PlacementState) -> str | None:
    view = state.scheduler_view
    placement, known = view.placements.get(state.key), view.binding(state.key, copy.name)
    if placement is None or known is None or not placement.policy.extended:
        return None
    # The view may already show a write of the scheduler's that has yet to land, and only what is stored counts.
    stored = replace(known, requests=copy.requests, snapshot=copy.policy_snapshot)
    return why_not_update(stored, placement.policy) if copy.has_run else why_not_bind(stored, placement, view)


def _tenants_objection(copy: Copy, state: PlacementState) -> str | None:
    view = state.scheduler_view
    if not copy.has_run or (cluster := view.clusters.get(copy.cluster)) is None:
        return None
    return next(filter(None, (each.why_not_as_account(cluster) for each in view.tenants_of(state.key.namespace))), None)
