"""What becomes of each placement on a cluster that is being drained. Pure."""

from collections.abc import Container
from enum import StrEnum
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.delivery.intents import Action
from fleet.delivery.leaving import why_it_stays
from fleet.delivery.reading import namespaces_brought
from fleet.model.state import FleetState
from fleet.model.views.binding import Binding

BEING_REMOVED = "its objects are being removed"
_AGENT_SILENT = "the member agent is silent, and must be back to remove its objects"


class Step(StrEnum):
    ASKED = "Asked"
    """The hub has yet to remove it, or to say why it does not."""
    HELD = "Held"
    GOING = "Going"
    STAYS = "Stays"
    """Only an edit can move it."""


class Departure(NamedTuple):
    placement: Key
    step: Step
    why: str = ""


def departures(fleet: FleetState, cluster: str, now: float) -> list[Departure]:
    """A placement that brings a namespace comes after those that live in it, and stays if one of them does."""
    bindings = sorted(fleet.bindings_on[cluster], key=lambda each: (each.placement, each.meta.name))
    silent = fleet.liveness.is_silent(cluster, now)
    tenants = [_departure(fleet, each, silent) for each in bindings if each.placement.namespace]
    others = [_departure(fleet, each, silent) for each in bindings if not each.placement.namespace]
    staying = [each.placement for each in tenants if each.step is Step.STAYS]
    return tenants + [_after_tenants(fleet, each, staying) for each in others]


def left_behind(fleet: FleetState, cluster: str, now: float, seen: Container[Key]) -> dict[Key, str]:
    """By placement, why its objects are still there although its binding has gone, as a binding waits for no member.

    The Works of a placement that was `seen` here count even before their deletion shows, for watches are not in step.
    """
    placements = {
        work.placement
        for work in fleet.works_on[cluster]
        if work.binding and (work.meta.terminating or work.placement in seen)
    }
    placements -= {binding.placement for binding in fleet.bindings_on[cluster]}
    silent = fleet.liveness.is_silent(cluster, now)
    return dict.fromkeys(sorted(placements), _AGENT_SILENT if silent else BEING_REMOVED)


def _departure(fleet: FleetState, binding: Binding, silent: bool) -> Departure:
    key, placement = binding.placement, fleet.placements.get(binding.placement)
    if binding.meta.terminating or (placement and placement.meta.terminating):
        return Departure(key, Step.GOING, _AGENT_SILENT if silent else BEING_REMOVED)
    if placement is None:
        return Departure(key, Step.HELD, f"the placement does not exist; delete its binding {binding.meta.name}")
    if why := why_it_stays(placement, binding.cluster):
        return Departure(key, Step.STAYS, why)
    for hold in placement.holds:
        if hold.action == Action.REMOVE and binding.cluster in hold.clusters:
            return Departure(key, Step.HELD, f"{hold.reason}: {hold.message}")
    return Departure(key, Step.ASKED)


def _after_tenants(fleet: FleetState, departure: Departure, staying: list[Key]) -> Departure:
    if departure.step in (Step.GOING, Step.STAYS) or not (
        placement := staying and fleet.placements.get(departure.placement)
    ):
        return departure
    brought = namespaces_brought(placement)
    if tenant := next((each for each in staying if each.namespace in brought), None):
        return Departure(departure.placement, Step.STAYS, f"it brings the namespace of {tenant}, which is still here")
    return departure
