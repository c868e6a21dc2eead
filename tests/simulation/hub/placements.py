"""Stands in for the controllers that plan a run and clean up after a deleted placement."""

from fleet.api import names
from fleet.api.conditions import TRUE, Condition, stamped
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.delivery.runs.plan import Absent, Unfit, plan_in
from tests.simulation.truth import STAGE_OF_ZONE
from tests.simulation.world import DEADLINE


def plan_run(world, placement):
    """A run that cannot be planned waits, where a real one would give up in the end."""
    key, fleet = placement.key, world.fleet
    if (run := fleet.runs.get(Key(key.namespace, placement.run))) is None or run.progress or run.ending:
        return
    try:
        progress = plan_in(fleet, run)
    except (Absent, Unfit):
        return
    progress.revision = run.revision or str(placement.revisions[-1].index)
    progress.conditions = stamped([Condition("Initialized", TRUE, "Planned")], (), run.meta.generation, world.truth.now)
    world.api.write_status(family_of(key.namespace).run, run.meta.key, progress.to_wire())
    world.note(placement, f"{placement.run} is planned, for revision {progress.revision}")


def store_strategy(world, placement):
    stages = [
        {"name": name, "labelSelector": _selector(name), "maxConcurrency": placement.run_concurrency}
        | ({"progressDeadline": DEADLINE} if placement.pipeline else {})
        for name in dict.fromkeys(STAGE_OF_ZONE.values())
    ]
    if world.mishap(0.7):  # It leaves time for the new copies to fail before the old ones are emptied.
        stages[-1]["afterStageTasks"] = [{"type": "TimedWait", "waitTime": "10s"}]
    world.api.apply(family_of(placement.key.namespace).strategy, placement.key, {"spec": {"stages": stages}})


def _selector(stage):
    zones = [zone for zone, name in STAGE_OF_ZONE.items() if name == stage]
    return {"matchExpressions": [{"key": "zone", "operator": "In", "values": zones}]}


def clean_up(world, placement):
    key, fleet, family = placement.key, world.fleet, family_of(placement.key.namespace)
    if not placement.deleted or placement.copies:
        return
    for kind, objects in (
        (family.policy_snapshot, fleet.policy_snapshots_of[key]),
        (family.resource_snapshot, fleet.resource_snapshots_of[key]),
        (family.run, [each for each in fleet.runs.values() if each.placement == key]),
    ):
        for each in objects:
            world.api.delete(kind, each.meta.key)
    world.api.remove_finalizer(family.placement, key, names.SCHEDULER_FINALIZER)
    del world.truth.placements[key]
