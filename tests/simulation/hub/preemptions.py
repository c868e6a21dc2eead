"""Stands in for `fleet.hub.scheduling.preemptions`, and for the controller of reservations."""

from fleet.api.kinds import CAPACITY_RESERVATION, family_of
from fleet.api.meta import Key
from fleet.api.steps import at_once
from fleet.delivery.reading import read_placement
from fleet.descheduling.preemption import choosing_victims, reservation_for
from fleet.descheduling.prospects import futile_reservations, is_needless
from fleet.descheduling.victims import budgets_allow, next_notes
from fleet.scheduler import cycle
from fleet.scheduler.annotations import PREEMPTED
from fleet.scheduler.booking import standing_of
from fleet.scheduler.reservation import CONSUMED, EXPIRED
from tests.simulation.hub.scheduling import follow
from tests.simulation.invariants import check_preemption


def preempt(world, placement):
    fleet, view, now = world.fleet, world.fleet.scheduler_view, world.truth.now
    for name in list(view.reservations):
        _follow_reservation(world, name)
    for name in sorted(
        {x.meta.annotations.get(PREEMPTED) for x in fleet.bindings.values()} - {None, *view.reservations}
    ):
        _tell_victims(world, name)
    if (known := view.placements.get(placement.key)) is None or not known.policy.preempts:
        return
    for futile in futile_reservations(known, view, now):
        world.api.delete(CAPACITY_RESERVATION, Key("", futile.name))
        _tell_victims(world, futile.name)

    def may_remove(key, bindings):
        return budgets_allow(read_placement(fleet, key, now), bindings)

    outcome = cycle.schedule(known, view, now)
    outcome.abandon()
    for cluster, victims in at_once(
        choosing_victims(known, outcome, view, now, fleet.liveness.silent(now), may_remove)
    ).items():
        for victim in victims:
            check_preemption(placement, world.truth.placements[victim.placement])
        reservation = reservation_for(known, cluster, victims, now + world.api.version / 10**6)
        world.api.create(CAPACITY_RESERVATION, Key.of(reservation), reservation)
        world.note(None, f"{placement.key} preempts on {cluster}")


def _follow_reservation(world, name):
    view, now, key = world.fleet.scheduler_view, world.truth.now, Key("", name)
    reservation = view.reservations[name]
    phase = standing_of(reservation, view, now).phase
    is_claimed = any(each.claimed == reservation.uid for each in view.charged_on(reservation.cluster))
    if phase in (CONSUMED, EXPIRED) or (is_needless(reservation, view) and not is_claimed):
        world.api.delete(CAPACITY_RESERVATION, key)
    else:
        world.api.write_status(CAPACITY_RESERVATION, key, {"phase": phase})
    _tell_victims(world, name)


def _tell_victims(world, name):
    for binding, notes in next_notes(world.fleet, name, world.truth.now):
        kind = family_of(binding.meta.namespace).binding
        world.api.patch(kind, binding.meta.key, {"metadata": {"annotations": notes}})
        follow(world, world.truth.placements[binding.placement], binding.meta.name)
