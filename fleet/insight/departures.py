"""What must happen to each binding on a cluster that is being drained. Pure."""

from collections.abc import Container
from enum import StrEnum
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.hub.views.binding import Binding
from fleet.insight.cordon import CORDON
from fleet.insight.picture import Picture
from fleet.scheduler.policy import PICK_FIXED, Policy

BEING_REMOVED = "its objects are being removed"
_AGENT_SILENT = "the member agent is silent, and must be back to remove its objects"


class Step(StrEnum):
    EVICT = "Evict"
    DELETE = "Delete"
    """For a binding that no eviction takes and no budget guards: a ResourcePlacement's, or one never rolled out."""
    AWAIT = "Await"
    STAY = "Stay"
    """Only an edit can move it."""


class Departure(NamedTuple):
    binding: Binding
    step: Step
    why: str = ""


def departures(picture: Picture, cluster: str, now: float) -> list[Departure]:
    """A placement that brings a namespace goes after those that live in it, for it takes their objects with it."""
    bindings = sorted(picture.bindings_on[cluster], key=lambda each: (each.placement, each.meta.name))
    silent = cluster in picture.mirror.silence.doubtful(now)
    tenants = [_departure(picture, each, silent) for each in bindings if each.placement.namespace]
    others = [_departure(picture, each, silent) for each in bindings if not each.placement.namespace]
    return tenants + [_after_tenants(picture, each, tenants) for each in others]


def left_behind(picture: Picture, cluster: str, now: float, seen: Container[Key]) -> dict[Key, str]:
    """By placement, why its objects are still there although its binding has gone, as a binding waits for no member.

    The Works of a placement that was `seen` here count even before their deletion shows, for watches are not in step.
    """
    placements = {
        work.placement
        for work in picture.works_on[cluster]
        if work.binding and (work.meta.terminating or work.placement in seen)
    }
    placements -= {binding.placement for binding in picture.bindings_on[cluster]}
    silent = cluster in picture.mirror.silence.doubtful(now)
    return dict.fromkeys(sorted(placements), _AGENT_SILENT if silent else BEING_REMOVED)


def _departure(picture: Picture, binding: Binding, silent: bool) -> Departure:
    placement = picture.placements.get(binding.placement)
    if binding.meta.terminating or placement is None or placement.meta.terminating:
        return Departure(binding, Step.AWAIT, _AGENT_SILENT if silent else BEING_REMOVED)
    policy = Policy.from_wire(placement.policy)
    if policy.type == PICK_FIXED:
        if binding.cluster in policy.cluster_names:
            return Departure(binding, Step.STAY, "its PickFixed policy names this cluster; edit clusterNames")
        return Departure(binding, Step.AWAIT, "its rollout has yet to remove it")
    if any(each.covers(CORDON) for each in policy.tolerations):
        return Departure(binding, Step.STAY, "it tolerates the cordon and would come back; narrow its policy")
    if binding.placement.namespace or not binding.release.snapshot:
        return Departure(binding, Step.DELETE)
    return Departure(binding, Step.EVICT)


def _after_tenants(picture: Picture, departure: Departure, tenants: list[Departure]) -> Departure:
    if departure.step is not Step.EVICT or not tenants:
        return departure
    brought = _namespaces_brought(picture, departure.binding.placement)
    inside = [each for each in tenants if each.binding.placement.namespace in brought]
    if not inside:
        return departure
    tenant = max(inside, key=lambda each: each.step is Step.STAY)
    step = Step.STAY if tenant.step is Step.STAY else Step.AWAIT
    return Departure(
        departure.binding, step, f"it brings the namespace of {tenant.binding.placement}, which is still here"
    )


def _namespaces_brought(picture: Picture, key: Key) -> set[str]:
    placement = picture.placement(key)
    selected = placement.status.unpack().get("selectedResources") or ()
    found = [*selected, *placement.selectors]
    return {each.get("name", "") for each in found if each["kind"] == "Namespace" and not each.get("group")}
