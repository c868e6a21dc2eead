"""Stores a placement's record of releases, and makes and prunes its pipeline's runs."""

from fleet.api.kinds import family_of
from fleet.api.meta import Key, without_empty
from fleet.delivery.record.keeping import next_record
from fleet.delivery.record.pipeline import missing_run, surplus_runs
from fleet.delivery.state import PlacementState
from fleet.hub.context import Hub
from fleet.runtime.controller import for_each


async def keep_record(hub: Hub, key: Key) -> tuple[PlacementState, float | None]:
    """Returns the state once its record is current, and when to look at it again."""
    while True:
        state = hub.read_placement(key)
        record, look_again_at = next_record(state)
        if state.placement is None or record == state.record:
            return state, look_again_at
        status = without_empty(state.placement.status.unpack() | {"rollout": record.to_wire()})
        await hub.placements.write_status(state.placement, status)


async def keep_runs(hub: Hub, key: Key) -> None:
    if (placement := hub.placements.get(key)) is None or not placement.rollout.runs:
        return
    state = hub.read_placement(key)
    if run := missing_run(state):
        made = await hub.runs.of(key).create(run)
        message = f"Started the run {made.meta.name}, for revision {made.revision}"
        hub.events.normal(family_of(key.namespace).placement, placement.meta, "RunStarted", message)
    await for_each(surplus_runs(state), lambda each: hub.runs.delete(each, any_version=True))
