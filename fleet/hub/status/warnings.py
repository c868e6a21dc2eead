"""Turns what a member warns of into an event on the placement, where a user looks."""

from fleet.api.meta import Json, ObjectId
from fleet.hub.context import Hub
from fleet.model.views.binding import Binding


def announce_warnings(hub: Hub) -> None:
    def binding_changed(old: Binding | None, new: Binding | None) -> None:
        if not (old and new and new.problems) or (placement := hub.placements.get(new.placement)) is None:
            return
        for warning in (each for each in _warnings(new) if each not in _warnings(old)):
            kind, condition = hub.placements.of(new.placement).resource, warning["condition"]
            message = f"{ObjectId.from_wire(warning)} on {new.cluster}: {condition['message']}"
            hub.events.warning(kind, placement.meta, condition["reason"], message)

    hub.state.bindings.on_change(binding_changed)


def _warnings(binding: Binding) -> list[Json]:
    return (binding.problems or {}).get("warnedPlacements") or []
