"""What is worth a warning event on a placement, where a user looks."""

from fleet.api.meta import Json, ObjectId
from fleet.hub.context import Hub
from fleet.model.status.rollout import ROLLED_BACK, ROLLOUT_FAILED
from fleet.model.views.binding import Binding
from fleet.model.views.holds import REMOVAL_HELD, UNREACHABLE

WARNING_REASONS = frozenset(
    {"InvalidResourceSelectors", "SelectionUncertain", "SnapshotFailed", "NoClusters", "SchedulingPolicyUnfulfilled"}
    | {"OverriddenFailed", "ApplyFailed", "DiffReportingIncompleteOrFailed", "DivisionFailed", "PipelineBlocked"}
    | {"WorkNotSynchronizedYet", UNREACHABLE, REMOVAL_HELD, ROLLED_BACK, ROLLOUT_FAILED}
)
"""Those of Ready's reasons that call for a person."""


def announce_warnings(hub: Hub) -> None:
    """Passes on what members warn of."""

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
