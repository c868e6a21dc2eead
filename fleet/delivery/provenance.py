"""What a binding must remember when it is given a release."""

from fleet.api import names
from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.binding import Release
from fleet.model.views.provenance import Provenance


def provenance_after(intent: Intent, state: PlacementState) -> str | None:
    """The annotation that goes on the binding along with the intent's release."""
    copy, placement, record = intent.copy, state.placement, state.record
    if placement is None or placement.is_manual:
        return None
    if intent.release == copy.release:
        return copy.annotations.get(names.PROVENANCE)
    is_first = intent.action is Action.BIND
    if intent.cause in (Cause.ROLLBACK, Cause.UNDO, Cause.CATCH_UP) or (is_first and _is_safe(intent, state)):
        return Provenance(record.safe_until, intent.release).to_annotation()
    if is_first and not placement.keeps_fallbacks:
        return None
    return Provenance(record.after(state.now), _fallback(copy, state)).to_annotation()


def _is_safe(intent: Intent, state: PlacementState) -> bool:
    is_held = state.placement is not None and (state.placement.is_paused or state.record.rejected)
    safe = state.rollback.safe if is_held and intent.cause is Cause.ROLLOUT else None
    return safe is not None and safe.release(intent.copy.cluster) == intent.release


def _fallback(copy: Copy, state: PlacementState) -> Release | None:
    """The release that it has, unless that is in doubt and it remembers a better one."""
    known = copy.provenance
    if known is None or known.fallback is None:
        return copy.release if copy.has_run and copy.has_served else None
    return copy.release if copy.has_served_its_release and _is_trusted(known, state) else known.fallback


def _is_trusted(provenance: Provenance, state: PlacementState) -> bool:
    """A pipeline asks more of a release than that it is available."""
    if provenance.time <= state.record.safe_until:
        return True
    has_failed = any(each.is_bad and each.time >= provenance.time for each in state.record.attempts)
    return not has_failed and not state.is_external
