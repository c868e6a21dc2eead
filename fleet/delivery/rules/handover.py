"""A removal waits until the hub knows whether another placement wants its objects, as in a rename."""

from collections.abc import Callable
from functools import cache

from fleet.api import names
from fleet.api.conditions import find
from fleet.api.meta import Key
from fleet.delivery.drops import Drops, Objects
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState

_SETTLE_SECONDS = 2.0
"""The other half of such a change may be applied a second later."""
_LONGEST_SECONDS = 30.0
"""For a placement that was edited at about the same time to show what it selects, and where."""
_POLL_SECONDS = 0.25


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy, drops = intent.copy, state.derived(Drops)
    abandons = state.deleted and (state.placement is None or state.placement.abandons)
    if not copy.has_run or copy.cluster_left or abandons:
        return None
    if intent.action is Action.REMOVE:
        return state.derived(_after_deletion if state.deleted else _after_edit)
    if intent.release is None or not (dropped := drops.between(copy.release, intent.release)):
        return None
    return state.derived(_after_revision_once)(drops.objects_of(copy.release), dropped)


def _after_deletion(state: PlacementState) -> Hold | None:
    deletion = state.fleet.arrivals.deletions.get(state.key)
    return _settling(state, deletion.seen_at) if deletion else None


def _after_edit(state: PlacementState) -> Hold | None:
    return _settling(state, state.fleet.arrivals.edits.get(state.key, 0.0))


def _after_revision_once(state: PlacementState) -> Callable[[Objects, Objects], Hold | None]:
    return cache(lambda had, dropped: _settling(state, _dropped_at(state, had, dropped)))


def _settling(state: PlacementState, since: float) -> Hold | None:
    edits = state.fleet.arrivals.edits
    hold = Hold("Settling", "another placement may be about to take its objects over", since + _SETTLE_SECONDS)
    if state.now < since + _SETTLE_SECONDS:
        return hold
    nearby = (key for key, at in edits.items() if abs(at - since) <= 2 * _SETTLE_SECONDS and key != state.key)
    if state.now < since + _LONGEST_SECONDS and not all(_is_taken_up(state, key) for key in nearby):
        return hold._replace(look_again_at=state.now + _POLL_SECONDS)
    return None


def _dropped_at(state: PlacementState, had: Objects, dropped: Objects) -> float:
    """When the hub heard of the first of the latest revisions that have none of these objects.

    An undoing brings objects back one by one, so the time starts afresh with each that returns.
    """
    fleet, since, kept = state.fleet, 0.0, had - dropped
    for master in sorted(fleet.masters(state.key), key=lambda each: each.index or 0, reverse=True):
        revision = fleet.revision(state.key, master.meta.name)
        if revision is None or not dropped.isdisjoint(revision.identities) or not kept <= revision.identities:
            break
        since = fleet.arrivals.revisions.get(master.meta.key, since)
    return since


def _is_taken_up(state: PlacementState, key: Key) -> bool:
    """Whether its latest revision and its bindings are those of its present spec, or will not be without help."""
    fleet = state.fleet
    placement, policy, master = fleet.placements.get(key), fleet.latest_policy(key), fleet.newest_master(key)
    if placement is None or placement.has_invalid_selectors:
        return True
    scheduled = policy is not None and policy.placement_generation == placement.meta.generation and policy.verdict
    notes = master.meta.annotations if master else {}
    selected = state.awaiting_a_run(key) is not None or notes.get(names.SELECTORS_DIGEST) == placement.selectors_digest
    # The hub has reported on a placement that it can take no further, such as one whose selection is uncertain.
    stuck = (ready := find(placement.conditions, "Ready", placement.meta.generation)) and ready.reason not in (
        "ChangesPending",
        "SchedulePending",
        "SnapshotPending",
    )
    return bool(stuck or (scheduled and selected))
