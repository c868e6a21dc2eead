"""Lets the placements that fit nowhere displace others, as the hub would. Pure."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.api.steps import at_once
from fleet.delivery.reading import read_placement
from fleet.descheduling.preemption import choosing_victims, supposed_reservation
from fleet.descheduling.victims import budgets_allow, next_notes
from fleet.planning.supposed_bindings import SupposedBindings
from fleet.planning.supposed_fleet import SupposedFleet
from fleet.scheduler.outcome import Outcome


class Displacement(NamedTuple):
    preemptor: Key
    victim: Key
    cluster: str


def preempt(
    fleet: SupposedFleet, bindings: SupposedBindings, outcomes: Mapping[Key, Outcome]
) -> Iterator[Displacement]:
    """For the first placement that can. The fleet must come to rest before the next."""
    state, view, now = fleet.state, fleet.state.scheduler_view, fleet.now
    for placement in sorted((x for x in view.placements.values() if x.policy.preempts), key=lambda each: each.rank):
        if (outcome := outcomes.get(placement.key)) is None:
            continue
        chosen = at_once(
            choosing_victims(
                placement,
                outcome,
                view,
                now,
                state.liveness.silent(now),
                lambda key, names: budgets_allow(read_placement(state, key, now), names),
            )
        )
        for cluster, victims in chosen.items():
            new = supposed_reservation(placement, cluster, victims, now)
            view.set_reservation(new.name, new)
            for binding, notes in next_notes(state, new.name, now):
                bindings.displace(binding, notes)
            yield from (Displacement(placement.key, each.placement, each.cluster) for each in victims)
        if chosen:
            return
