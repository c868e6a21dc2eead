"""Stands in for `fleet.hub.delivery`. Every write that it makes is checked before it lands."""

from fleet.api import names
from fleet.api.conditions import stamped
from fleet.api.kinds import family_of
from fleet.api.meta import Key
from fleet.delivery.intents import Action
from fleet.delivery.provenance import provenance_after
from fleet.delivery.reading import Circumstances, read_placement
from fleet.delivery.runs.surroundings import Surroundings
from fleet.delivery.shares.division import shares_after
from fleet.delivery.standing import brake_memory, plan_delivery
from fleet.delivery.strategies.eviction import judge
from fleet.delivery.strategies.staged_run import take_step
from fleet.model.views.binding import BOUND
from fleet.model.views.run import UPDATED_BY
from fleet.model.views.shares import write_shares
from fleet.model.views.snapshots import index_in
from fleet.model.works.status import BindingStatus
from tests.simulation.hub.records import keep_record, keep_runs
from tests.simulation.hub.scheduling import follow
from tests.simulation.hub.works import STARTED
from tests.simulation.invariants import check_health, check_refused_eviction
from tests.simulation.truth import Change, Version

_LOST = 0.07


def deliver(world, placement):
    state = _read(world, placement)
    _carry_out(world, placement, plan_delivery(state, world.rules).granted, state)
    if not world.mishap(_LOST):
        keep_runs(world, placement, state)


def evict(world, placement, cluster):
    verdict = judge(state := _read(world, placement), cluster.name, world.rules)
    world.note(placement, f"evict {cluster.name}: {verdict.message}")
    if not verdict.executed and not world.truth.missing_crd:
        check_refused_eviction(placement, cluster, world.truth)
    _carry_out(world, placement, [verdict.removal] if verdict.removal else [], state)


def _next_step(world, placement, run):
    state = _read(world, placement)
    return state, *take_step(run, run.progress, Surroundings.read(state, {}), state, world.rules)


def _under_way(world, placement):
    return [each for each in world.fleet.runs_of[placement.key] if each.progress]


def advance_run(world, placement):
    for run in _under_way(world, placement):
        _advance(world, placement, run)


def _advance(world, placement, run):
    key, fleet, (state, step, plan) = placement.key, world.fleet, _next_step(world, placement, run)
    all_landed = _carry_out(world, placement, plan.granted, state, run.meta.name)
    if world.mishap(_LOST):
        return
    for judged, release in [(each, each.release) for each in step.announce] + step.bind:
        if not run.is_automatic:
            _announce(world, fleet.bindings.get(judged.meta.key), release)
    if all_landed and step.progress != run.progress:
        world.api.write_status(family_of(key.namespace).run, run.meta.key, step.progress.to_wire())


def held(world, placement):
    """What the placement's status would list."""
    state = _read(world, placement)
    of_runs = [each for run in _under_way(world, placement) for each in _next_step(world, placement, run)[2].held]
    return plan_delivery(state, world.rules).held + of_runs


def holds(world, placement):
    """For the report of a failure."""
    plan = plan_delivery(_read_unchecked(world, placement), world.rules)
    return [f"{intent.action} {intent.copy.cluster} ({intent.cause}): {hold.message}" for intent, hold in plan.held]


def _read_unchecked(world, placement):
    given = Circumstances(
        in_deleted_namespace=placement.in_deleted_namespace,
        missing_crd=world.truth.missing_crd,
        descheduled=placement.descheduled,
    )
    return read_placement(world.fleet, placement.key, world.truth.now, given)


def _read(world, placement):
    state = keep_record(world, placement, _read_unchecked)
    while (memory := brake_memory(state)) != state.placement.recent_losses:
        patch = {"metadata": {"annotations": {names.RECENT_LOSSES: memory.to_annotation()}}}
        world.api.patch(family_of(placement.key.namespace).placement, placement.key, patch)
        state = _read_unchecked(world, placement)
    for copy in state.copies:
        check_health(placement, placement.copies[copy.name], copy.health.value, world.truth.now)
    return state


def _carry_out(world, placement, intents, state, run=""):
    """Returns whether every write landed."""
    placement.shares_when_decided = sum(each.share or 0 for each in placement.copies.values() if each.stays)
    landing = [each for each in intents if not world.mishap(_LOST)]
    shares = [shares_after(each.copy, each.release, state) if each.release else each.shares for each in landing]
    for intent, given in zip(landing, shares, strict=True):
        _write(world, placement, intent, state, run, given)
    return len(landing) == len(intents)


def _write(world, placement, intent, state, run, shares):
    namespace, copy = placement.key.namespace, placement.copies[intent.copy.name]
    kind, key = family_of(namespace).binding, Key(namespace, copy.name)
    if intent.action is Action.REMOVE:
        world.check(Change("Remove", intent.cause.value, placement, copy))
        uid = world.fleet.bindings.get(key).meta.uid
        world.api.patch(kind, key, {"metadata": {"annotations": {names.REMOVAL_DECIDED: uid}}})
        world.api.delete(kind, key)
        follow(world, placement, copy.name)
        return
    share = shares[0].replicas if shares else None
    if intent.action is Action.SCALE:
        world.check(Change("Scale", intent.cause.value, placement, copy, share=share))
        copy.scale(share)
        world.api.patch(kind, key, {"spec": {"shares": write_shares(shares)}})
        return
    patch = {"spec": {"applyStrategy": intent.strategy.to_patch()}}
    if intent.release:
        finalizers = world.fleet.bindings.get(key).meta.finalizers_with(names.WORK_FINALIZER)
        patch["spec"] |= {"state": BOUND, "shares": write_shares(shares), **intent.release.to_wire()}
        notes = {names.PROVENANCE: provenance_after(intent, state)} | ({UPDATED_BY: run} if run else {})
        patch["metadata"] = {"finalizers": finalizers, "annotations": notes}
    if intent.release or copy.given:  # Otherwise nothing reaches the member.
        revision = placement.revisions[index_in(intent.release.snapshot)] if intent.release else copy.given.revision
        version = Version(revision, intent.strategy.type)
        world.check(Change(intent.action.value, intent.cause.value, placement, copy, version, share))
        if intent.release:
            copy.scale(share)
        disturbs = copy.proven and copy.serves(world.truth.now) and version != copy.sent
        copy.is_returning = intent.cause in ("Rollback", "Undo") and disturbs
        copy.give(version, world.truth.now, run)
    world.api.patch(kind, key, patch)
    follow(world, placement, copy.name)


def _announce(world, binding, release):
    if binding.release != release or binding.has("RolloutStarted"):
        return
    others = [each for each in binding.conditions if each.type != STARTED.type]
    conditions = (*stamped([STARTED], (), binding.meta.generation, world.truth.now), *others)
    status = BindingStatus(conditions, binding.problems, binding.history)
    world.api.write_status(family_of(binding.meta.namespace).binding, binding.meta.key, status.to_wire())
