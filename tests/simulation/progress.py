"""Checks that nothing is held for ever: once faults stop, a placement comes to rest where the contract says."""

from tests.simulation import accidents, faults, users
from tests.simulation.actions import CONTROLLERS
from tests.simulation.invariants import Violation, causes_to_remove, objection
from tests.simulation.truth import GOOD, Change

_MAX_ROUNDS = 200


def check_progress(world):
    world.calm, truth = True, world.truth
    world.note(None, "faults stop")
    while truth.now < max(truth.frozen_until.values(), default=0):
        faults.pass_time(world, None)
    faults.reconnect(world, None)
    accidents.restore_crd(world, None)
    if truth.quota:
        world.store_quota(1000)
    for cluster in truth.clusters.values():
        cluster.cpus = 16
        world.store_cluster(cluster)
    for placement in _living(world):
        faults.recover_pods(world, placement)
        # The descheduler asks only for as long as a cluster breaks a rule. Here the scheduler would put the copy back.
        placement.descheduled.clear()
        if placement.depends_on:  # Its clusters are chosen with no regard to its dependency's.
            placement.depends_on = None
            world.store_placement(placement)
        if placement.paused:
            users.toggle_pause(world, placement)
        users.release(world, placement, GOOD)
    _come_to_rest(world)
    for placement in truth.placements.values():
        _only_the_contract_holds_it(placement, truth)

    world.note(None, "drains end, and budgets that let nothing go are lifted")
    users.uncordon(world, None)
    for placement in _living(world):
        placement.budget, placement.max_unavailable = None, placement.max_unavailable or 1
        world.store_budget(placement)
        world.store_placement(placement)
    _come_to_rest(world)
    for placement in truth.placements.values():
        _has_arrived(placement, truth)


def settle(world):
    """Runs the controllers until none of them writes."""
    for _ in range(_MAX_ROUNDS):
        before = world.api.version
        for controller in CONTROLLERS:
            for placement in list(world.truth.placements.values()):
                controller(world, placement)
        if world.api.version == before:
            return
    raise Violation(None, f"the controllers still write after {_MAX_ROUNDS} rounds")


def _come_to_rest(world):
    settle(world)
    for _ in range(2):  # For longer than the unavailable period.
        faults.pass_time(world, None)
    # A run covers only the clusters that were chosen when it was planned, and its own success can finish a move.
    for _ in range(2):
        for placement in _living(world):
            users.call_off_hopeless_moves(world, placement)
            users.start_run(world, placement)
            users.retry_if_asked(world, placement)
        settle(world)
        for placement in world.truth.placements.values():
            accidents.confirm(world, placement)
        settle(world)


def _living(world):
    return [each for each in world.truth.placements.values() if not each.deleted]


def _only_the_contract_holds_it(placement, truth):
    for change in _changes_due(placement):
        # A run does not start on a policy that is not met, and only a run starts a copy that is to take replicas over.
        awaits_taker = placement.replicas is not None and any(x.stays and not x.given for x in change.others)
        by_run = placement.external and (change.cause in ("Run", "Move") or awaits_taker)
        if not objection(change, truth) and (not by_run or _is_met(placement, truth)):
            raise Violation(placement, f"at rest, nothing in the contract holds this: {change}")


def _has_arrived(placement, truth):
    if not _is_met(placement, truth):
        return _only_the_contract_holds_it(placement, truth)
    if due := [str(each) for each in _changes_due(placement)]:
        raise Violation(placement, f"deadlock: {', '.join(due)} never happened")
    serving = [each for each in placement.copies.values() if each.serves(truth.now)]
    if len(serving) != len(placement.copies) or len(serving) < placement.wanted:
        raise Violation(placement, f"at rest, {len(serving)} copies serve and {placement.wanted} are wanted")
    shares = [each.share for each in serving]
    if placement.replicas is not None and shares and sum(shares) != placement.replicas:
        raise Violation(placement, f"at rest, the shares {shares} do not add up to {placement.replicas}")
    return None


def _is_met(placement, truth):
    """Whether the fleet has the clusters that its policy asks for."""
    held = {each.cluster.name for each in placement.copies.values() if each.stays}
    # A copy that is being replaced does not count, and its cluster is no candidate.
    leaving = {each.cluster.name for each in placement.copies.values() if each.stays and each.marked}
    fitting = [each for each in truth.clusters.values() if placement.fits(each) and each.name not in leaving]
    usable = [each for each in fitting if placement.type == "PickFixed" or not each.cordoned or each.name in held]
    return len(usable) >= placement.wanted


def _changes_due(placement):
    cause = "Run" if placement.external else "Rollout"
    for copy in placement.copies.values():
        yield from (Change("Remove", each, placement, copy) for each in causes_to_remove(placement, copy))
        if copy.stays and copy.given != placement.latest:
            yield Change("Update" if copy.given else "Bind", cause, placement, copy, placement.latest)
