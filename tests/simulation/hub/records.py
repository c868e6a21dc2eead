"""Stands in for what keeps a placement's record of releases, and checks each outcome that it stores."""

from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.delivery.record.keeping import next_record
from fleet.delivery.record.pipeline import missing_run, surplus_runs
from fleet.model.status.clusters import cluster_statuses
from fleet.model.status.facts import Snapshotted, read_facts
from fleet.model.status.rollout import with_success
from tests.simulation.invariants import check_verdict


def keep_record(world, placement, read):
    while (record := next_record(state := read(world, placement))[0]) != state.record:
        _store(world, placement, record)
    return state


def keep_runs(world, placement, state):
    kind = family_of(placement.key.namespace).run
    if run := missing_run(state):
        world.api.create(kind, Key.of(run), run)
    for each in surplus_runs(state):
        world.api.delete(kind, each.meta.key)


def note_success(world, placement):
    stored, now = world.fleet.placements.get(placement.key), world.truth.now
    facts = read_facts(world.fleet, stored, Snapshotted(stored.meta.generation), (), now)
    if not placement.deleted and (record := with_success(facts, cluster_statuses(facts), now)) != stored.rollout:
        _store(world, placement, record)


def _store(world, placement, record):
    before = world.fleet.placements.get(placement.key).rollout
    world.note(placement, f"record: {[(x.edition.revision, x.outcome.value) for x in record.attempts[-3:]]}")
    if record.rejection and record.rejection != before.rejection:
        check_verdict(placement, record.rejection.outcome.value)
    placement.rejected = record.rejection and placement.revisions[record.rejection.edition.revision]
    placement.recalled |= {each.edition.revision for each in record.attempts if each.is_bad}
    placement.succeeded |= {each.edition.revision for each in record.attempts if each.is_safe}
    if record.open:
        placement.run = record.open.run
    world.api.write_status(family_of(placement.key.namespace).placement, placement.key, {"rollout": record.to_wire()})
