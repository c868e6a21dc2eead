"""Stands in for `fleet.hub.scheduling.placements`."""

from fleet.api import names
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.scheduler import cycle
from fleet.scheduler.annotations import PREEMPTED, REPLACE, REPLACES
from fleet.scheduler.binding import UNSCHEDULED
from fleet.scheduler.status import SnapshotStatus, next_status
from tests.simulation.truth import Copy


def schedule(world, placement):
    key, view = placement.key, world.fleet.scheduler_view
    leaving = [each for each in view.bindings_of(key) if each.held]
    if known := view.placements.get(key):
        _cycle(world, placement, known)
    for binding in leaving:
        world.api.remove_finalizer(family_of(key.namespace).binding, binding.key, names.SCHEDULER_BINDING_FINALIZER)
        follow(world, placement, binding.name)


def _cycle(world, placement, known):
    fleet, key, now = world.fleet, placement.key, world.truth.now
    moving = any((each.marked or each.replaces) and not each.released for each in fleet.scheduler_view.bindings_of(key))
    outcome = cycle.schedule(known, fleet.scheduler_view, now, silent=fleet.liveness.silent(now) if moving else ())
    gains_first = sorted(outcome.changes, key=lambda each: not each.after or each.after.state == UNSCHEDULED)
    for before, after in gains_first:
        if world.mishap(0.03):
            outcome.abandon()
            return
        _write(world, placement, before, after)
    snapshot = fleet.latest_policy(key)
    status = next_status(
        outcome,
        SnapshotStatus(snapshot.observed_placement_generation, snapshot.conditions, snapshot.decisions),
        generation=snapshot.meta.generation,
        placement_generation=snapshot.placement_generation,
        now=now,
        routine=True,
    )
    if status is not None:
        world.api.write_status(family_of(key.namespace).policy_snapshot, snapshot.meta.key, status.to_wire())


def _write(world, placement, before, after):
    kind, binding = family_of(placement.key.namespace).binding, after or before
    if before is None:
        world.api.create(kind, after.key, after.to_wire())
        placement.copies[after.name] = Copy(after.name, world.truth.clusters[after.cluster])
    elif after is not None:
        world.api.patch(kind, after.key, after.patch_from(before))
    elif placement.copies[before.name].given is None:
        world.api.delete(kind, before.key)
    world.note(placement, f"scheduler: {binding.cluster} is {after.state if after else 'withdrawn'}")
    follow(world, placement, binding.name)


def follow(world, placement, name):
    """Tells the truth what has been written to a binding."""
    namespace = placement.key.namespace
    if (stored := world.api.get(family_of(namespace).binding, Key(namespace, name))) is None:
        world.note(placement, f"{placement.copies.pop(name).cluster.name}: the binding is gone")
        placement.descheduled.discard(name)
        return
    copy, metadata, spec = placement.copies[name], stored["metadata"], stored["spec"]
    if not copy.dropped:
        copy.dropped_by_typo = placement.has_typo
    copy.dropped, copy.going = spec["state"] == UNSCHEDULED, "deletionTimestamp" in metadata
    copy.preempted = PREEMPTED in metadata.get("annotations", ())
    copy.replaces = REPLACES in metadata.get("annotations", ())
    copy.marked, copy.cpus = REPLACE in metadata.get("annotations", ()), int(spec.get("requests", {}).get("cpu", 0))
