"""Tells the victims of a preemption what to do, and lets them off if it is called off. Pure."""

from collections.abc import Collection, Iterator

from fleet.delivery.intents import Cause
from fleet.delivery.state import PlacementState
from fleet.descheduling.consent import holds_on_removals
from fleet.descheduling.preemption import can_move
from fleet.model.state import FleetState
from fleet.model.views.binding import Binding
from fleet.scheduler.annotations import PREEMPTED, REPLACE
from fleet.scheduler.reservation import MOVE_SECONDS

_OUR_MARK = "preempted"
Notes = dict[str, str | None]


def budgets_allow(state: PlacementState, bindings: Collection[str]) -> bool:
    return not holds_on_removals(state, bindings, Cause.PREEMPTION)


def next_notes(fleet: FleetState, name: str, now: float) -> Iterator[tuple[Binding, Notes]]:
    """The annotations that bindings need because of this reservation. Store each before asking for the next."""
    view = fleet.scheduler_view
    reservation = view.reservations.get(name)
    if reservation is None or not reservation.awaits_victims:
        for spared in (each for each in list(fleet.preempted_for[name]) if each.is_selected):
            yield spared, {PREEMPTED: None, **_unmarking(spared)}
        return
    for victim in view.victims_of(reservation):
        binding, owner = fleet.bindings.get(victim.key), fleet.placements.get(victim.placement)
        if binding is None or owner is None or binding.meta.terminating:
            continue
        if binding.meta.annotations.get(PREEMPTED) != name:
            # Under the External strategy alone, nothing would fill the replacement.
            moves = not owner.is_manual and can_move(victim, view, now, fleet.liveness.silent(now))
            yield binding, {PREEMPTED: name, REPLACE: _OUR_MARK} if moves else {PREEMPTED: name}
        elif now >= reservation.created + MOVE_SECONDS and binding.is_selected and (notes := _unmarking(binding)):
            yield binding, notes


def _unmarking(binding: Binding) -> Notes:
    return {REPLACE: None} if binding.meta.annotations.get(REPLACE) == _OUR_MARK else {}
