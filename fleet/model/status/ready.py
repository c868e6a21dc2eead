"""The one answer that pipelines wait for. Pure."""

from collections.abc import Collection, Sequence

from fleet.api.conditions import FALSE, TRUE, WAITING_FOR_WAVE, Condition
from fleet.api.meta import Json
from fleet.api.wording import listed
from fleet.model.dependencies import cycle_in_words
from fleet.model.status import rollout
from fleet.model.status.clusters import ClusterStatus
from fleet.model.status.facts import Facts
from fleet.model.views.binding import BOUND, UNANSWERED, Binding
from fleet.model.views.holds import OUTSIDE_WINDOW, REMOVAL_HELD, WAITING_FOR_DEPENDENCY

_NAMED, _NAMED_IN_DELETION = 3, 20


def summary_of(facts: Facts, progress: Sequence[ClusterStatus]) -> Json:
    wanted = facts.policy.wanted if facts.policy else None
    return {
        "desired": len(progress) if wanted is None else wanted,
        "selected": len(progress),
        "updated": sum(_is_updated(facts, each) for each in progress),
        "available": sum(each.available for each in progress),
    }


def ready_condition(facts: Facts, progress: Sequence[ClusterStatus]) -> Condition:
    blocker = _brake(facts) or _deletion(facts) or _selection(facts) or _cycle(facts) or rollout.rejection(facts)
    blocker = blocker or _scheduling(facts, progress) or rollout.undividable(facts) or _delivery(facts, progress)
    blocker = blocker or _remainder(facts) or rollout.scaling(facts)
    if blocker is not None:
        return Condition("Ready", FALSE, *blocker)
    if not progress:
        return Condition("Ready", TRUE, "Ready", "Paused: the policy asks for no clusters")
    what = "Differences are reported by" if facts.placement.apply_strategy.reports_diff else "Available on"
    return Condition("Ready", TRUE, "Ready", f"{what} {listed(sorted(each.cluster for each in progress))}")


def _brake(facts: Facts) -> tuple[str, str] | None:
    for hold in facts.holds:
        if hold.reason == REMOVAL_HELD:
            return "RemovalHeld", hold.message[:1].upper() + hold.message[1:]
    return None


def _deletion(facts: Facts) -> tuple[str, str] | None:
    if not facts.placement.meta.terminating:
        return None
    remaining = sorted({*facts.being_emptied, *(each.cluster for each in facts.bindings)})
    waits = f", and waits for {listed(remaining, _NAMED_IN_DELETION)} to be emptied" if remaining else ""
    return "Terminating", f"The placement is being deleted{waits}{_why_held(facts, remaining)}"


def _why_held(facts: Facts, clusters: Collection[str]) -> str:
    return next((f": {each.message}" for each in facts.holds if not set(clusters).isdisjoint(each.clusters)), "")


def _selection(facts: Facts) -> tuple[str, str] | None:
    snapshotted = facts.snapshotted
    if snapshotted.invalid:
        return "InvalidResourceSelectors", f"The selectors are invalid: {snapshotted.invalid}"
    if snapshotted.pending:
        return snapshotted.pending
    if snapshotted.uncertain:
        return "SelectionUncertain", snapshotted.uncertain
    selected = snapshotted.selected if facts.placement.is_manual else facts.revision and facts.revision.ids
    if selected is None:
        return "SnapshotPending", "The selected objects have yet to be snapshotted"
    if facts.overrides_pending:
        overrides = listed([str(each) for each in facts.overrides_pending])
        return "SnapshotPending", f"Waiting for a snapshot of the override {overrides}; see its events"
    if not selected:
        return "NothingSelected", f"The hub has nothing to place for: {listed(snapshotted.unmatched)}"
    return None


def _cycle(facts: Facts) -> tuple[str, str] | None:
    return (WAITING_FOR_DEPENDENCY, f"No new release goes out: {cycle_in_words(facts.cycle)}") if facts.cycle else None


def _scheduling(facts: Facts, progress: Sequence[ClusterStatus]) -> tuple[str, str] | None:
    if facts.policy is None or facts.scheduled is None:
        return "SchedulePending", "The scheduler has yet to decide"
    wanted = facts.policy.wanted
    if facts.scheduled.is_true and (progress or wanted == 0):
        return None
    refusals = [f"{each.cluster}: {each.reason}" for each in facts.policy.decisions if not each.selected]
    why = (facts.scheduled.is_false and facts.scheduled.message) or "; ".join(refusals[:_NAMED]) or "None has joined"
    if not progress:
        return "NoClusters", f"No cluster fits the policy. {why}"
    return "SchedulingPolicyUnfulfilled", why


def _delivery(facts: Facts, progress: Sequence[ClusterStatus]) -> tuple[str, str] | None:
    if silent := sorted(each.cluster for each in progress if each.cluster in facts.silent_clusters):
        return "ClusterUnreachable", f"No recent heartbeat from {listed(silent)}"
    unfinished = sorted((each for each in progress if not each.done), key=lambda each: each.cluster)
    # A cluster that fails is the cause of the others' waiting, so it is named first.
    for position, stage in enumerate(facts.stages[1:], start=2):
        stuck = [each for each in unfinished if len(each.conditions) == position and has_failed(each.conditions[-1])]
        if stuck:
            others = f" (also on {listed([each.cluster for each in stuck[1:]])})" if stuck[1:] else ""
            return stage.false, f"{stuck[0].cluster}: {stuck[0].conditions[-1].message}{others}"
    for each in unfinished:
        if each.conditions[-1].reason == WAITING_FOR_WAVE:
            return WAITING_FOR_WAVE, f"{each.cluster}: {each.conditions[-1].message}"
    for hold in facts.holds:
        if hold.reason == WAITING_FOR_DEPENDENCY:
            return WAITING_FOR_DEPENDENCY, f"{listed(hold.clusters)}: {hold.message}"
        if hold.reason == OUTSIDE_WINDOW and all(each.conditions[0].is_false for each in unfinished):
            return OUTSIDE_WINDOW, f"{listed(hold.clusters)}: {hold.message}"
    behind = sorted(each.cluster for each in progress if not _is_updated(facts, each))
    if blocker := rollout.pause(facts, behind) or rollout.pipeline(facts, behind):
        return blocker
    if facts.placement.external and behind:
        why = rollout.held_back_by_run(facts) or f"Waiting for a staged run to update {listed(behind)}"
        return "RolloutControlledByExternalController", why
    if moving := [each.cluster for each in unfinished if not each.conditions[0].is_false]:
        return "RolloutInProgress", f"Waiting for {listed(moving)}"
    if unfinished:
        return "RolloutNotStartedYet", f"{listed(behind)}: {unfinished[0].conditions[0].message}"
    return None


def _remainder(facts: Facts) -> tuple[str, str] | None:
    if leaving := sorted({*facts.being_emptied, *(each.cluster for each in facts.bindings if not each.is_selected)}):
        return "RemovalPending", f"Still to be removed from {listed(leaving)}{_why_held(facts, leaving)}"
    return None


def has_failed(condition: Condition) -> bool:
    return condition.is_false and condition.reason not in (*UNANSWERED, WAITING_FOR_WAVE)


def _is_updated(facts: Facts, progress: ClusterStatus) -> bool:
    if not facts.placement.external:
        return progress.updated
    return progress.binding is not None and has_latest_release(facts, progress.binding)


def has_latest_release(facts: Facts, binding: Binding) -> bool:
    if facts.is_partial:
        return binding.state == BOUND and (facts.revision is None or binding.release.snapshot == facts.revision.name)
    wanted = facts.desired_release(binding.cluster) if facts.desired_release else None
    return binding.state == BOUND and wanted is not None and binding.release.satisfies(wanted)
