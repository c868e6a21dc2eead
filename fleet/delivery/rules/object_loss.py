"""The brake on a release that would empty a cluster, drop a Namespace, or drop most of the objects."""

from collections.abc import Callable
from functools import cache, partial

from fleet.api.kinds import NAMESPACE
from fleet.api.wording import listed
from fleet.delivery import brake
from fleet.delivery.copies import Copy
from fleet.delivery.drops import Drops, Objects
from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.recent_drops import is_much, recent_drops
from fleet.model.selection.rules import order
from fleet.model.views.binding import Release
from fleet.model.views.losses import RecentLosses
from fleet.model.views.snapshots import index_in


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy = intent.copy
    if not state.brake or copy.runs_nothing:
        return None
    if intent.release is not None:
        hold = _alarm(copy, intent.release, state)
        return None if hold and brake.is_confirmed(state, hold.token) else hold
    is_replaced = intent.action is Action.REMOVE and copy.has_run and not state.is_external
    return state.derived(_hold_on_newcomers) if is_replaced else None


def remember(state: PlacementState, memory: RecentLosses) -> RecentLosses:
    """Count each confirmed removal once it is over, which spends its token."""
    if state.placement is None:
        return memory
    done, was_dropping = state.placement.recent_losses.drops_done, state.placement.recent_losses.dropping
    dropping, desired = was_dropping, state.desired
    if desired and (was_dropping or state.placement.confirmed_tokens):
        alarms = (_alarm(x, desired(x.cluster), state) for x in state.copies if x.is_selected and x.has_run)
        dropping = any(each and brake.is_confirmed(state, each.token) for each in alarms)
    return memory._replace(dropping=dropping, drops_done=done + (was_dropping and not dropping))


def _alarm(copy: Copy, release: Release, state: PlacementState) -> Hold | None:
    drops = state.derived(Drops)
    before, after = copy.release, release
    if not copy.has_run:
        # A new cluster loses nothing itself, but once it served the shrunken revision an old one could be emptied.
        before, after = Release(state.derived(_newest_running)), Release(after.snapshot)
    if not (dropped := drops.between(before, after)):
        return None
    if handed_over := [claim.objects for claim in drops.claims_on(dropped, copy.cluster)]:
        dropped = dropped.difference(*handed_over)
    return state.derived(_judge_once)(before, after, dropped) if dropped else None


def _hold_on_newcomers(state: PlacementState) -> Hold | None:
    """An old cluster must not be emptied for a new one that is refused its release, or might be."""
    newcomers, desired = [each for each in state.copies if each.is_selected and not each.has_run], state.desired
    if desired is None:
        unknown = newcomers and not state.has_current_selection
        return Hold("SnapshotPending", "what its replacement is to run is not known yet") if unknown else None
    binds = (Intent(Action.BIND, each, Cause.ROLLOUT, desired(each.cluster)) for each in newcomers)
    return next(filter(None, (check(each, state, Granted()) for each in binds)), None)


def _judge_once(state: PlacementState) -> Callable[[Release, Release, Objects], Hold | None]:
    return cache(partial(_judge, state))


def _judge(state: PlacementState, before: Release, after: Release, dropped: Objects) -> Hold | None:
    drops = state.derived(Drops)
    had, has = drops.objects_of(before), drops.objects_of(after)
    earlier = _dropped_lately(state, before) if len(has) < len(had) else 0
    names = [str(each) for each in sorted(dropped, key=order)]
    if not has:
        what = "leave nothing on the clusters"
    elif any((each.group, each.kind) == (NAMESPACE.group, NAMESPACE.kind) for each in dropped):
        what = "delete a Namespace"
    elif is_much(len(dropped) + earlier, len(had) + earlier):
        what = f"delete {len(dropped)} of {len(had)} objects" + f", after {earlier} in the last ten minutes" * bool(
            earlier
        )
    else:
        return None
    # An override can withhold the same objects from more clusters later, and that is another removal.
    by_override = not dropped <= drops.between(Release(before.snapshot), Release(after.snapshot))
    clusters = _withheld_from(state, dropped) if by_override else []
    occasion = state.placement and state.placement.recent_losses.drops_done
    token = brake.token_for(state.key, [list(each) for each in sorted(dropped)], clusters, occasion)
    return brake.held(state, f"the new release would {what}: it lacks {listed(names)}", token, names)


def _withheld_from(state: PlacementState, objects: Objects) -> list[str]:
    """Also the clusters that have lost them already, so that the list stays the same while it is carried out."""
    desired, drops = state.desired, state.derived(Drops)
    chosen = {each.cluster for each in state.copies if each.is_selected}
    return sorted(name for name in chosen if desired and objects.isdisjoint(drops.objects_of(desired(name))))


def _newest_running(state: PlacementState) -> str:
    return max((each.release.snapshot for each in state.copies), key=index_in)


def _dropped_lately(state: PlacementState, running: Release) -> int:
    """Counted back from the revision that followed, so that a hold does not end by the passing of time."""
    masters = sorted(state.fleet.masters(state.key), key=lambda each: each.index or 0)
    for position, master in enumerate(masters):
        if master.meta.name == running.snapshot:
            changed_at = next((each.meta.created for each in masters[position + 1 :]), state.now)
            return sum(count for _, count in recent_drops(master, changed_at))
    return 0
