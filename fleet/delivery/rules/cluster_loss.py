"""The brake on a policy or on labels that would leave a placement on no cluster, or on far fewer."""

from typing import NamedTuple

from fleet.api.wording import listed
from fleet.delivery import brake
from fleet.delivery.copies import Copy
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.affinity import misplaced
from fleet.model.recent_drops import WINDOW_SECONDS
from fleet.model.views.binding import UNSCHEDULED
from fleet.model.views.losses import RecentLosses

_FEW_CLUSTERS = 3


class _Loss(NamedTuple):
    clusters: frozenset[str]
    """Those that still have a copy, and are to lose it."""
    unreplaced: bool = False
    alarm: str = ""
    """What makes it too much, if it is."""
    token: str = ""
    confirmed: bool = False


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    if intent.action is not Action.REMOVE or not intent.copy.has_run or not state.brake:
        return None
    if state.fulfilled is None:
        return Hold("SchedulePending", "the scheduler has yet to say how many clusters are left")
    loss = state.derived(_assess)
    if intent.copy.cluster not in loss.clusters or not loss.alarm or loss.confirmed:
        return None
    return brake.held(state, f"{loss.alarm}: {listed(sorted(loss.clusters))} would be emptied", loss.token)


def remember(state: PlacementState, memory: RecentLosses) -> RecentLosses:
    """What must be stored before a decision on this state is carried out."""
    if not state.brake or state.fulfilled is None:
        return memory
    loss, lost = state.derived(_assess), _lost_lately(state, memory)
    if loss.confirmed:
        return (
            memory if _is_under_way(state, memory, loss.clusters) else RecentLosses({}, None, loss.token, loss.clusters)
        )
    if loss.alarm:
        return RecentLosses(lost, memory.held_since or int(state.now))
    return RecentLosses(dict.fromkeys(loss.clusters if loss.unreplaced else (), int(state.now)) | lost)


def _assess(state: PlacementState) -> _Loss:
    staying = {each.cluster for each in state.copies if each.is_selected}
    leaving = {each.cluster for each in state.copies if _is_dropped(each)} - staying
    marked = {each.cluster for each in state.copies if each.marked} & staying
    mislabelled = set(misplaced(state.scheduler_view, state.key, staying)) if marked else set()
    # Without a policy edit, only the descheduler takes a placement off clusters whose labels have changed.
    if state.requested is None and marked & mislabelled:
        leaving |= {each.cluster for each in state.copies if each.has_run and each.cluster in mislabelled}
    # The scheduler keeps a marked copy until it is replaced, whatever the policy says of its cluster.
    outgoing = marked if not state.fulfilled and staying == marked else marked & mislabelled
    staying -= leaving | outgoing
    if not leaving or state.placement is None:
        return _Loss(frozenset())

    memory = state.placement.recent_losses
    dropped = len(leaving | _lost_lately(state, memory).keys() - staying)
    if state.requested is None:
        lost = dropped - _replacements(state, staying)
    else:
        # A lower number, or a name taken out of the list, leaves the policy fulfilled.
        lost = 0 if state.fulfilled and not outgoing else min(dropped, state.requested - len(staying))
    alarm = ""
    if lost > 0 and not staying:
        alarm = "the placement would be left on no cluster" + (
            " but those that it is leaving" if outgoing - leaving else ""
        )
    elif lost > _FEW_CLUSTERS and lost > len(staying):
        alarm = f"the placement would lose {lost} of its {lost + len(staying)} clusters"
    elif _was_restored(state, memory.held_since or state.now):
        alarm = "the placement has just been restored, and the restore may not be complete"
    clusters = frozenset(leaving)
    bindings = (x for x in state.fleet.bindings_of[state.key] if x.has_run and x.cluster in clusters)
    token = brake.token_for(state.key, sorted([each.cluster, each.meta.uid] for each in bindings))
    confirmed = _is_under_way(state, memory, clusters) or (bool(alarm) and brake.is_confirmed(state, token))
    return _Loss(clusters, lost > 0, alarm, token, confirmed)


def _is_dropped(copy: Copy) -> bool:
    unscheduled = copy.state == UNSCHEDULED and not copy.terminating and not copy.marked
    return copy.has_run and not copy.cluster_left and (unscheduled or copy.awaits_decision)


def _is_under_way(state: PlacementState, memory: RecentLosses, clusters: frozenset[str]) -> bool:
    return clusters <= memory.confirmed and brake.is_confirmed(state, memory.confirmed_token)


def _lost_lately(state: PlacementState, memory: RecentLosses) -> dict[str, float]:
    since = (memory.held_since or state.now) - WINDOW_SECONDS
    return {cluster: at for cluster, at in memory.lost.items() if at > since}


def _replacements(state: PlacementState, staying: set[str]) -> int:
    """The clusters that the latest policy has added, if it is the policy that dropped the others."""
    policy = state.fleet.latest_policy(state.key)
    if policy is None or not any(_is_dropped(x) and x.policy_snapshot != policy.meta.name for x in state.copies):
        return 0
    bindings = (x.meta for x in state.fleet.bindings_of[state.key] if x.is_selected and x.cluster in staying)
    # Times are in whole seconds. Within one, a binding that the policy has kept is told by its further edit.
    made = policy.meta.created
    return sum(each.created > made or (each.created == made and each.generation <= 2) for each in bindings)


def _was_restored(state: PlacementState, now: float) -> bool:
    """While a restore goes on, the scheduler can choose afresh, and then take the restored copies for a surplus."""
    return any(x.is_restored and x.meta.created > now - WINDOW_SECONDS for x in state.fleet.bindings_of[state.key])
