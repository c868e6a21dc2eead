"""The objects that a granted change takes out of a placement, and that must stay on the member all the same."""

from fleet.api import names
from fleet.api.sparing import EVERYTHING, mark_of, read_marks, write_marks
from fleet.delivery.drops import Drops, Objects
from fleet.delivery.intents import Action, Intent
from fleet.delivery.state import PlacementState
from fleet.model.health import has_answered
from fleet.model.views.binding import Binding


def to_spare(intent: Intent, binding: Binding, state: PlacementState) -> str | None:
    """The annotation that goes on the binding along with the change."""
    unseen = "" if has_answered(binding) else binding.meta.annotations.get(names.SPARE, "")
    return write_marks(_marks(intent, state) | read_marks(unseen)) or None


def _marks(intent: Intent, state: PlacementState) -> set[str]:
    copy, drops = intent.copy, state.derived(Drops)
    if not copy.has_run:
        # A binding that adopts Works has judged nothing of what they hold.
        return {EVERYTHING for work in state.fleet.works_of[state.key, copy.cluster] if not work.meta.terminating}
    dropped: Objects | None
    if intent.action is Action.REMOVE:
        dropped = drops.objects_of(copy.release) if drops.knows(copy.release) else None
        if drops.is_renamed:
            return {EVERYTHING} if dropped is None else _marks_of(dropped)
    elif intent.release is None or not drops.knows(copy.release):
        return {EVERYTHING}  # The brake could not judge it.
    else:
        dropped = drops.between(copy.release, intent.release)
    claims = drops.claims_on(dropped, copy.cluster)
    return {mark for claim in claims if not claim.delivered for mark in _marks_of(claim.objects)}


def _marks_of(objects: Objects) -> set[str]:
    return {mark_of(each.group, each.kind, each.namespace, each.name) for each in objects}
