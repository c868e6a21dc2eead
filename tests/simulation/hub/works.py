"""Stands in for `fleet.hub.works`: sends releases to members, and brings their reports to the bindings."""

from fleet.api import kinds, names
from fleet.api.conditions import TRUE, Condition
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.model.views.binding import BOUND
from fleet.model.works.status import Synced, binding_status
from tests.simulation.hub.scheduling import follow
from tests.simulation.members import Work
from tests.simulation.truth import BAD_OVERRIDE

STARTED = Condition("RolloutStarted", TRUE, "RolloutStarted")


def generate_works(world, placement):
    for binding in world.fleet.bindings_of[placement.key]:
        if not binding.has_run or world.mishap(0.25):
            continue
        if binding.meta.terminating:
            _finalize(world, placement, binding)
        elif not placement.deleted and world.relayed.get(binding.meta.name) != _inputs(world, binding):
            _reconcile(world, placement, binding)
            world.relayed[binding.meta.name] = _inputs(world, world.fleet.bindings.get(binding.meta.key))


def _inputs(world, binding):
    works = world.fleet.works_of[binding.placement, binding.cluster]
    return [each.meta.resource_version for each in (binding, *works)]


def _own_work(world, binding):
    work = world.truth.works.get((binding.placement, binding.cluster))
    return work if work and work.binding == binding.meta.name and not work.deleted else None


def _reconcile(world, placement, binding):
    copy, work = placement.copies[binding.meta.name], _own_work(world, binding)
    started = None
    if binding.state == BOUND and not binding.fresh("RolloutStarted"):
        # Under the External strategy, a new release waits until its driver has announced it.
        if (
            placement.external
            and not placement.pipeline
            and not (work and work.version.revision == copy.given.revision)
        ):
            return
        started = STARTED
    synced = _sync(world, binding, copy.given)
    status = binding_status(binding, started, synced, world.truth.now)
    if status.differs_from(binding):
        world.api.write_status(family_of(placement.key.namespace).binding, binding.meta.key, status.to_wire())
    work = _own_work(world, binding)
    copy.hear(work and work.version, work and work.answer, world.truth.now, work and work.share)
    if copy.answered:
        world.note(placement, f"{binding.cluster}: {work and work.answer}{', override fails' * synced.failed}")


def _sync(world, binding, version):
    work, share = _own_work(world, binding), binding.shares[0].replicas if binding.shares else None
    if version.revision.on(binding.cluster) == BAD_OVERRIDE:
        return Synced([world.fleet.works.get(work.key)] if work else [], override_error="no such field")
    if work is None:
        if (binding.placement, binding.cluster) in world.truth.works:
            return Synced(waiting="The member is still removing the objects of the earlier Work")
        key = Key(names.member_namespace(binding.cluster), f"{binding.placement.name}-work")
        work = world.truth.works[binding.placement, binding.cluster] = Work(
            key, binding.meta.name, version, share=share
        )
        _store(world, binding, work)
    elif (work.version, work.share) != (version, share):
        work.version, work.share, work.answer = version, share, None
        _store(world, binding, work)
    return Synced([world.fleet.works.get(work.key)])


def _store(world, binding, work):
    labels = {
        names.PARENT_PLACEMENT: binding.placement.name,
        names.PARENT_NAMESPACE: binding.placement.namespace,
        names.PARENT_BINDING: binding.meta.name,
    }
    spec = {
        "workload": {"manifests": [{"revision": work.version.revision.index, "replicas": work.share}]},
        "applyStrategy": {"type": work.version.apply_strategy},
    }
    metadata = {"labels": labels, "finalizers": [names.WORK_FINALIZER]}
    world.api.apply(kinds.WORK, work.key, {"metadata": metadata, "spec": spec})


def _finalize(world, placement, binding):
    if work := _own_work(world, binding):
        work.deleted = True
        world.api.delete(kinds.WORK, work.key)
    world.api.remove_finalizer(family_of(placement.key.namespace).binding, binding.meta.key, names.WORK_FINALIZER)
    follow(world, placement, binding.meta.name)
