"""Records a preemption in a reservation, and passes it on to the victims."""

from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.api.wording import named_for
from fleet.descheduling.preemption import choosing_victims, reservation_for
from fleet.descheduling.prospects import futile_reservations, is_needless
from fleet.descheduling.victims import budgets_allow, next_notes
from fleet.hub.context import Hub
from fleet.runtime import clock
from fleet.runtime.controller import for_each
from fleet.runtime.slices import in_slices
from fleet.scheduler.outcome import Outcome
from fleet.scheduler.policy import Placement
from fleet.scheduler.reservation import AVAILABLE, PENDING

RECHECK_SECONDS = 5.0
"""A budget that protects a victim can come to have room with no news for the scheduler."""


async def preempt(hub: Hub, placement: Placement, outcome: Outcome) -> bool:
    """Call it straight after the cycle. Returns whether it has begun to displace anyone, or has called that off."""
    state, now = hub.state, clock.now()
    if not outcome.changes and await _call_off(hub, placement, now):
        return True
    steps = choosing_victims(
        placement,
        outcome,
        state.scheduler_view,
        now,
        state.liveness.silent(now),
        lambda key, bindings: budgets_allow(hub.read_placement(key), bindings),
    )
    chosen = await in_slices(steps)
    if state.scheduler_view.placements.get(placement.key) != placement:
        return False
    for cluster, victims in chosen.items():
        await hub.reservations.create(reservation_for(placement, cluster, victims, now))
        for victim in victims:
            loser, winner = named_for(placement.key, victim.placement), named_for(victim.placement, placement.key)
            _announce(hub, placement.key, "Preempting", f"It displaces {loser} on {victim.cluster}")
            why = f"It is displaced on {victim.cluster} by {winner}, of priority {placement.policy.priority}"
            _announce(hub, victim.placement, "Preempted", why)
    return bool(chosen)


async def _call_off(hub: Hub, placement: Placement, now: float) -> bool:
    stored = (
        hub.reservations.get(Key("", x.name)) for x in futile_reservations(placement, hub.state.scheduler_view, now)
    )
    futile = [each for each in stored if each and not each.meta.terminating]
    await for_each(futile, hub.reservations.delete)
    return bool(futile)


async def follow_preemption(hub: Hub, name: str) -> None:
    view = hub.state.scheduler_view
    reservation, cached = view.reservations.get(name), hub.reservations.get(Key("", name))
    if reservation and cached and reservation.phase in (PENDING, AVAILABLE) and is_needless(reservation, view):
        is_claimed = any(each.claimed == reservation.uid for each in view.charged_on(reservation.cluster))
        if not is_claimed:
            await hub.reservations.delete(cached)
    for binding, notes in next_notes(hub.state, name, clock.now()):
        await hub.bindings.annotate(binding, notes)


def _announce(hub: Hub, key: Key, reason: str, message: str) -> None:
    if placement := hub.placements.get(key):
        record = hub.events.warning if reason == "Preempted" else hub.events.normal
        record(family_of(key.namespace).placement, placement.meta, reason, message)
