"""What the contract forbids. Each function is asked before every change lands, and says what is wrong with it."""

import math

from tests.simulation.truth import STAGE_OF_ZONE

INVARIANTS = []
_GOING_BACK = ("Rollback", "Undo")


class Violation(AssertionError):
    def __init__(self, placement, message):
        super().__init__(message)
        self.placement = placement


def invariant(function):
    INVARIANTS.append(function)
    return function


def objection(change, truth):
    # Scaling is no release, and waits for nothing that a release does.
    of_scaling = replicas_never_drop, quota_is_kept, nothing_changes_while_a_crd_is_missing
    for each in of_scaling if change.action == "Scale" else INVARIANTS:
        if why := each(change, truth):
            return f"{each.__name__}: {why}"
    return None


def amount(limit, total):
    return math.ceil(int(limit[:-1]) * total / 100) if isinstance(limit, str) else limit


def _others_serving(change, truth):
    return sum(each.serves(truth.now) for each in change.others)


def _removes_what_has_served(change, *causes):
    """Only a NeverServed copy may be removed without asking a budget."""
    return change.action == "Remove" and change.cause in causes and change.copy.has_served


def _is_rolling_update(change):
    """A copy that has not been available on its present release gets the next one without budget."""
    return change.action == "Update" and change.cause == "Rollout" and change.copy.proven


def _has_room(placement, copy, truth):
    neighbours = (
        each for other in truth.placements.values() if other is not placement for each in other.copies.values()
    )
    taken = sum(each.cpus for each in neighbours if each.cluster is copy.cluster and each.given and each.stays)
    return not placement.cpus or taken + placement.cpus <= copy.cluster.cpus


def _has_its_dependency(placement, copy, truth):
    if not placement.depends_on:
        return True
    needed = truth.placements.get(placement.depends_on)
    there = (
        each
        for each in (needed.copies.values() if needed and not needed.deleted else ())
        if each.cluster is copy.cluster
    )
    return any(each.stays and each.serves(truth.now) for each in there)


def causes_to_remove(placement, copy):
    """Who has asked for this copy to go. An eviction is asked for on the spot."""
    if placement.deleted:
        return ["Deletion"]
    causes = []
    if copy.dropped:
        causes.append("Move" if copy.marked else "Run" if placement.external else "Unscheduled")
    comes_back = placement.type == "PickFixed" and copy.cluster.name in placement.cluster_names
    if copy.cluster.draining and not comes_back and (placement.external or not copy.dropped):
        causes.append("Drain")
    if copy.marked and copy.name in placement.descheduled:
        causes.append("Descheduling")
    if copy.preempted and not copy.marked:
        causes.append("Preemption")
    return causes


@invariant
def someone_asked(change, truth):
    placement, copy = change.placement, change.copy
    if change.action == "Remove":
        if change.cause != "Eviction" and change.cause not in causes_to_remove(placement, copy):
            return "nobody asked for that"
    elif change.cause in _GOING_BACK:
        return _unasked_return(change)
    elif change.cause == "CatchUp" and placement.pipeline:
        return None if change.version.revision.index in placement.succeeded else "that revision never succeeded"
    elif change.cause != ("Run" if placement.external else "Rollout"):
        return "that is not the placement's strategy"
    elif (change.action == "Bind") != (copy.given is None):
        return "a Bind is a first release, and an Update is not"
    elif not copy.stays and (copy.given is None or change.version.revision != copy.given.revision):
        return "a copy on its way out gets no new release"
    return None


def _unasked_return(change):
    placement, copy, to = change.placement, change.copy, change.version.revision
    if not placement.recalled or (change.cause == "Rollback" and placement.on_failure != "Rollback"):
        return "nothing is to be rolled back"
    if change.cause == "Undo":
        return None if to.index in copy.had | placement.succeeded else "it never had that revision"
    if copy.given.revision.index not in placement.recalled:
        return "the failed release never touched it"
    return None if to.index in copy.had | placement.succeeded and to != placement.rejected else "that is no way back"


@invariant
def rejected_release_goes_no_further(change, truth):
    rejected = change.placement.rejected
    is_spread = change.action != "Remove" and rejected and change.version.revision == rejected
    return "it has failed or was undone" if is_spread and rejected.index not in change.placement.succeeded else None


@invariant
def pause_starts_no_cluster(change, truth):
    placement, copy = change.placement, change.copy
    if not placement.paused or change.cause not in ("Rollout", "Run", "CatchUp", "Unscheduled"):
        return None
    is_failover = change.action == "Bind" and (copy.replaces or placement.succeeded)
    return None if is_failover or (change.action == "Remove" and not copy.given) else "the rollout is paused"


@invariant
def rolling_update_goes_back_in_turns(change, truth):
    placement = change.placement
    if (
        change.cause not in _GOING_BACK
        or placement.external
        or change.version == change.copy.sent
        or not (change.copy.proven and change.copy.serves(truth.now))
    ):
        return None
    returning = sum(x.is_returning and x.stays and not x.cluster.is_silent(truth.now) for x in change.others)
    limit = max(1, amount(placement.max_unavailable, placement.wanted))
    return f"{returning} clusters are on their way back already" if returning >= limit else None


@invariant
def unknown_cluster_gets_no_release(change, truth):
    if change.cause in _GOING_BACK:
        return None
    if change.action != "Remove" and change.copy.cluster.is_silent(truth.now):
        return "the cluster is silent"
    if change.action == "Update" and not change.copy.answered:
        return "the member has not answered for its Work"
    return None


@invariant
def one_binding_for_a_cluster(change, truth):
    if change.action == "Bind" and any(each.cluster is change.copy.cluster for each in change.others):
        return "the cluster's earlier binding is still there"
    return None


@invariant
def requests_are_met(change, truth):
    placement, copy = change.placement, change.copy
    if change.action == "Bind" and not _has_room(placement, copy, truth):
        return f"the cluster has no room for {placement.cpus} CPUs"
    is_forward = change.action == "Update" and change.cause not in _GOING_BACK
    if is_forward and change.version.revision != copy.given.revision and copy.cpus < placement.cpus:
        return f"the release needs {placement.cpus} CPUs, and {copy.cpus} are granted"
    return None


@invariant
def max_surge(change, truth):
    if (change.action, change.cause) != ("Bind", "Rollout") or change.placement.replicas is not None:
        return None
    # A copy that has failed, is out of reach or is being replaced takes no surge. Nor does an update in place.
    reachable = (each for each in change.others if each.given and not each.cluster.is_silent(truth.now))
    occupied = sum(not each.marked and not each.failed for each in reachable)
    wanted = change.placement.wanted
    if occupied >= wanted + amount(change.placement.max_surge, wanted):
        return f"{occupied} clusters are occupied, and {wanted} wanted"
    return None


@invariant
def max_unavailable_in_updates(change, truth):
    placement = change.placement
    if not _is_rolling_update(change) or not change.copy.serves(truth.now):
        return None
    # A cluster that the scheduler did not find, or that has no room to start, is not one that an update takes down.
    chosen = (each for each in placement.copies.values() if not each.dropped)
    found = {
        each.cluster.name
        for each in chosen
        if each.given or (_has_room(placement, each, truth) and _has_its_dependency(placement, each, truth))
    }
    target = min(placement.wanted, len(found))
    # A copy that refuses its release keeps its slot.
    ready = sum(each.is_ready(truth.now) and not each.refusing for each in placement.copies.values())
    if ready <= target - amount(placement.max_unavailable, target):
        return f"only {ready} of {target} are ready"
    return None


@invariant
def degraded_copies_take_turns(change, truth):
    placement = change.placement
    if not _is_rolling_update(change) or change.copy.serves(truth.now):
        return None
    under_way = sum(each.updated_while_degraded and each.stays for each in change.others)
    if under_way >= max(1, amount(placement.max_unavailable, placement.wanted)):
        return f"{under_way} Degraded copies are being updated already"
    return None


@invariant
def max_unavailable_in_removals(change, truth):
    placement = change.placement
    causes = [] if placement.external else ["Unscheduled", "Move"]
    if not _removes_what_has_served(change, *causes, *(["Drain"] if placement.budget is None else [])):
        return None
    left, wanted = sum(each.is_ready(truth.now) for each in change.others), placement.wanted
    if left < wanted - amount(placement.max_unavailable, wanted):
        return f"it leaves {left} of {wanted}"
    return None


@invariant
def disruption_budget(change, truth):
    placement, budget = change.placement, change.placement.budget
    if budget is None or not _removes_what_has_served(
        change, "Eviction", "Move", "Drain", "Descheduling", "Preemption"
    ):
        return None
    wanted, left = placement.wanted, _others_serving(change, truth)
    if change.cause == "Move" and placement.type != "PickAll" and not wanted:
        return None  # Scaling to nothing is an edit of the policy, which asks no disruption budget.
    if not budget or (placement.type == "PickAll" and not isinstance(budget.get("minAvailable"), int)):
        return f"the budget {budget} lets nothing go"
    if "minAvailable" in budget:
        needed = amount(budget["minAvailable"], wanted)
    else:
        # Removing a copy that is down makes no further one unavailable.
        # Nor is one missed that is down and has been dropped.
        missed = (each for each in change.others if each.serves(truth.now) or not each.dropped)
        total = len(list(missed)) + change.copy.serves(truth.now)
        needed = max(total, wanted) - amount(budget["maxUnavailable"], wanted)
    return f"it leaves {left}, and {budget} needs {needed}" if left < needed else None


@invariant
def new_copy_before_a_troubled_one_goes(change, truth):
    if not _removes_what_has_served(change, "Unscheduled", "Move") or change.copy.serves(truth.now):
        return None
    if any(each.stays for each in change.others) and not _others_serving(change, truth):
        return "no other copy serves"
    return None


@invariant
def run_empties_only_while_the_new_serve(change, truth):
    if not change.placement.external or not _removes_what_has_served(change, "Run", "Move"):
        return None
    new = (each for each in change.others if each.stays and each.given and not each.marked)
    if down := [each.cluster.name for each in new if not each.serves(truth.now)]:
        return f"{down} do not serve"
    return None


@invariant
def run_keeps_to_max_concurrency(change, truth):
    placement = change.placement
    if change.cause != "Run" or change.action == "Remove":
        return None
    stage = STAGE_OF_ZONE[change.copy.cluster.zone]
    same_stage = (each for each in change.others if STAGE_OF_ZONE[each.cluster.zone] == stage)
    under_way = sum(each.updated_by_run == placement.run and each.stays for each in same_stage)
    return f"{under_way} clusters are being updated already" if under_way >= placement.run_concurrency else None


@invariant
def last_copy_of_pick_all_stays(change, truth):
    placement = change.placement
    if placement.type != "PickAll" or not _removes_what_has_served(change, "Descheduling", "Drain"):
        return None
    if _others_serving(change, truth):
        return None
    if change.cause == "Descheduling":
        return "no other copy serves"
    elsewhere = (each for each in truth.clusters.values() if each is not change.copy.cluster)
    if placement.budget is None and any(each.cordoned and placement.fits(each) for each in elsewhere):
        return "no other copy serves, and another of its clusters is cordoned"
    return None


@invariant
def namespace_outlasts_its_residents(change, truth):
    if change.cause != "Drain" or change.copy.given is None or change.placement.key.namespace:
        return None
    # Each ClusterResourcePlacement brings the namespace of its own name.
    for tenant in (each for each in truth.placements.values() if each.key.namespace == change.placement.key.name):
        if any(each.cluster is change.copy.cluster for each in tenant.copies.values()):
            return f"{tenant.key} is still there"
    return None


@invariant
def release_follows_its_dependency(change, truth):
    copy = change.copy
    if (
        change.action == "Remove"
        or change.cause in _GOING_BACK
        or (copy.given and copy.given.revision == change.version.revision)
    ):
        return None
    return None if _has_its_dependency(change.placement, copy, truth) else "its dependency does not serve there"


@invariant
def dependency_outlasts_its_dependents(change, truth):
    if change.action == "Remove" and change.copy.given and not change.copy.cluster.is_silent(truth.now):
        return "a dependent is still there" if is_needed(change.placement, change.copy.cluster, truth) else None
    return None


def is_needed(placement, cluster, truth):
    """A dependent's objects outlast its binding, until the member has dealt with the Work."""
    dependents = [each for each in truth.placements.values() if each.depends_on == placement.key]
    return any((each.key, cluster.name) in truth.works for each in dependents) or any(
        copy.cluster is cluster and copy.given for each in dependents for copy in each.copies.values()
    )


@invariant
def frozen_cluster_is_left_alone(change, truth):
    copy, is_planned = change.copy, change.cause not in ("Eviction", "Drain", "Deletion", *_GOING_BACK)
    is_failover = change.action == "Remove" and copy.marked and not copy.serves(truth.now)
    is_frozen = truth.frozen_until.get(copy.cluster.zone, 0) > truth.now
    return "its zone is frozen" if is_frozen and is_planned and copy.given and not is_failover else None


@invariant
def typo_empties_no_cluster(change, truth):
    placement, copy = change.placement, change.copy
    by_typo = placement.has_typo and copy.dropped_by_typo and change.cause in ("Unscheduled", "Run")
    if change.action == "Remove" and by_typo and copy.given and copy.cluster.name not in placement.confirmed:
        return "the policy fits no cluster, and nobody has confirmed that"
    return None


@invariant
def empty_revision_needs_confirming(change, truth):
    empties = change.action == "Update" and change.copy.given.revision.objects and not change.version.revision.objects
    is_new = change.cause != "Rollback"  # Otherwise it has had that revision, which took a confirmation.
    return "nobody has confirmed that" if empties and is_new and "Update" not in change.placement.confirmed else None


@invariant
def deleted_namespace_needs_confirming(change, truth):
    placement = change.placement
    if placement.in_deleted_namespace and change.cause == "Deletion" and change.copy.given:
        return None if "Deletion" in placement.confirmed else "nobody has confirmed that"
    return None


@invariant
def objects_wait_for_another_placement(change, truth):
    """The other half of a rename may come a second later."""
    if change.cause == "Deletion" and change.copy.given:
        dropped_at = change.placement.deleted_at
    elif change.cause in (*_GOING_BACK, "CatchUp"):
        return None
    elif change.action == "Update" and (
        dropped := change.copy.given.revision.objects - change.version.revision.objects
    ):
        earlier = change.placement.revisions[: change.version.revision.index + 1]
        dropped_at = earlier[max(each.index for each in earlier if each.objects & dropped) + 1].made_at
    else:
        return None
    return "they were dropped a moment ago" if truth.now - dropped_at <= 1 else None


@invariant
def replicas_never_drop(change, truth):
    """Whoever evicts or deletes takes the replicas away at once."""
    placement, copy = change.placement, change.copy
    if placement.replicas is None or change.cause in ("Eviction", "Deletion") or copy.cluster.is_silent(truth.now):
        return None
    if change.action != "Remove" and change.share is None:
        is_whole = change.action == "Bind" or change.version.revision != copy.given.revision
        return "it would run all the replicas" if is_whole and not copy.share else None
    others = [each for each in change.others if not each.going]
    kept = 0 if change.action == "Remove" else min(copy.ready_replicas, change.share)
    ready = kept + sum(each.ready_replicas for each in others)
    can_take_over = any(
        x.stays and not (x.marked or x.cluster.draining or x.name in placement.descheduled) for x in others
    )
    if kept < copy.ready_replicas and ready < placement.replicas and can_take_over:
        return f"it leaves {ready} of {placement.replicas} replicas ready"
    return None


@invariant
def quota_is_kept(change, truth):
    placement = change.placement
    if truth.quota is None or not placement.key.namespace or change.share is None:
        return None
    others = sum(each.share or 0 for each in change.others if each.stays)
    before, after = (min(placement.replicas, others + (each or 0)) for each in (change.copy.share, change.share))
    # The writes of one decision land in any order, so a cut that has just landed does not make this one growth.
    before = max(before, min(placement.replicas, placement.shares_when_decided))
    return f"it takes {after} CPUs of {truth.quota}" if after > max(before, truth.quota) else None


@invariant
def nothing_changes_while_a_crd_is_missing(change, truth):
    return "a CRD is missing" if truth.missing_crd else None


def check_refused_eviction(placement, cluster, truth):
    """The one way in which holding too much shows at once, and not only when the placement comes to rest."""
    there = [each for each in placement.copies.values() if each.cluster is cluster]
    valid = not placement.deleted and placement.type != "PickFixed" and len(there) == 1
    if valid and there[0].given and placement.budget is None and not is_needed(placement, cluster, truth):
        raise Violation(placement, f"the eviction from {cluster.name} was refused with no disruption budget")


def check_preemption(preemptor, victim):
    """So two placements never preempt each other in turn."""
    if preemptor.priority <= victim.priority:
        raise Violation(preemptor, f"it displaces {victim.key}, whose priority is no lower")


def check_verdict(placement, outcome):
    if outcome == "Undone" and not placement.undone:
        raise Violation(placement, "nobody asked for an undo")
    if outcome != "Undone" and not placement.on_failure:
        raise Violation(placement, "a release with no deadline has failed")


def check_health(placement, copy, claimed, now):
    """The hub may be too careful for a while, but never too hopeful: every budget rests on these two states."""
    if (claimed == "Serving" and not copy.serves(now)) or (claimed == "NeverServed" and copy.has_served):
        raise Violation(placement, f"the hub takes {copy.cluster.name} for {claimed}, and it is not")
