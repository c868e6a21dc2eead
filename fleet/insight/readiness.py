"""Whether a placement is Ready for what the hub holds now, and not merely for what it held before."""

from collections.abc import Iterable

from fleet.api.conditions import Condition
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.api.wording import listed
from fleet.descheduling.findings import Inspector
from fleet.descheduling.policy import Policy, governing
from fleet.insight.selected import Selected
from fleet.insight.status import State, deliveries, facts_of, identity_of, stored_ready
from fleet.model.replicas.totals import current_digests
from fleet.model.state import FleetState
from fleet.model.status.clusters import cluster_statuses
from fleet.model.status.facts import Facts, Snapshotted
from fleet.model.status.ready import ready_condition
from fleet.model.status.rollout import ROLLED_BACK, ROLLOUT_FAILED, scaling
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import Revision
from fleet.scheduler.cycle import schedule

_SETTLED = (
    "SnapshotFailed",
    "SelectionUncertain",
    "InvalidResourceSelectors",
    "NothingSelected",
    "Terminating",
    "RemovalHeld",
)
"""What only the hub can tell."""
_REJECTED = (ROLLED_BACK, ROLLOUT_FAILED)


def may_be_over(fleet: FleetState, keys: Iterable[Key]) -> bool:
    """Whether it is worth reading the hub's objects."""
    stored = [stored_ready(fleet.placement(key)) for key in keys]
    return all(each.is_true for each in stored) or any(each.reason in _REJECTED for each in stored)


def readiness(fleet: FleetState, key: Key, selected: Selected | None, now: float) -> Json:
    """Ready only if the hub says so, and its own rules agree given `selected` and the overrides in the fleet."""
    placement = fleet.placement(key)
    revision, stored = fleet.latest_revision(key), stored_ready(placement)
    if fleet.is_partial and revision is None and stored.is_true and not placement.is_manual:
        raise FleetError(f"Cannot tell whether {key} is up to date without the right to list resourcesnapshots.")
    snapshotted = _snapshotted(placement, revision, selected) if selected else None
    facts = facts_of(fleet, placement, now, snapshotted)
    verdict, is_rejected = stored, False
    if stored.is_true and selected is None:
        verdict = Condition("Ready", "False", "NotCompared", "The hub's objects have yet to be compared with it")
    elif snapshotted and fleet.is_partial and stored.reason not in _SETTLED:
        verdict = _behind_the_hub(facts) or stored
        is_rejected = verdict is stored and not placement.request
    elif selected is not None and stored.reason not in _SETTLED:
        computed = ready_condition(facts, cluster_statuses(facts))
        # Of runs and earlier releases the hub knows more than what was loaded here.
        says_the_same = computed.reason in _REJECTED or (placement.pipeline and computed.reason == "RolloutInProgress")
        is_stale = stored.is_true or (stored.reason in _REJECTED and computed.reason not in _REJECTED)
        keep = computed.is_true or stored.reason == "NotObserved" or (says_the_same and not is_stale)
        verdict = stored if keep else computed
        is_rejected = computed.reason in _REJECTED
    if verdict.is_true and not fleet.is_partial and (unseen := _unseen_by_hub(fleet, placement, facts, now)):
        verdict = Condition("Ready", "False", "SchedulePending", unseen)
    return identity_of(key) | {
        "ready": verdict.is_true,
        "reason": verdict.reason,
        "message": verdict.message,
        "rejected": is_rejected and verdict.reason in _REJECTED,
        "revision": revision and revision.index,
        "unchecked": sorted(map(str, selected.forbidden)) if selected else [],
        "clusters": [each for each in deliveries(fleet, facts) if each["state"] != State.READY],
    }


def _behind_the_hub(facts: Facts) -> Condition | None:
    """For a reader who cannot work out `Ready`: whether the stored one may be about earlier objects or overrides."""
    placement, revision, record = facts.placement, facts.revision, facts.placement.rollout
    if facts.snapshotted.pending:
        return Condition("Ready", "False", *facts.snapshotted.pending)
    if (stored := stored_ready(placement)).is_true or stored.reason in _REJECTED:
        # The record is of the edition that the status speaks of. The overrides of other scopes cannot be compared.
        edition = record.last.edition if record.last else None
        own = {key for key in edition.overrides if key.namespace} if edition else None
        is_same = not edition or (revision and edition.revision == revision.index)
        is_same = is_same and not facts.overrides_pending and not placement.request and not scaling(facts)
        if not is_same or (own is not None and facts.edition and own != set(facts.edition.overrides)):
            return Condition("Ready", "False", "RolloutInProgress", "The hub has yet to report on the latest change")
    return None


def _unseen_by_hub(fleet: FleetState, placement: Placement, facts: Facts, now: float) -> str:
    """What follows from the clusters' labels and taints as they are now, and has yet to show on the hub."""
    key, view = placement.meta.key, fleet.scheduler_view
    if list(facts.misplaced) != (placement.status.unpack().get("misplacedClusters") or []):
        return "The hub has yet to see that the clusters' labels have changed"
    if (scheduled := view.placements.get(key)) is None:
        return ""
    changes = schedule(scheduled, view, now, silent=fleet.liveness.silent(now)).changes
    if clusters := sorted({each.cluster for change in changes for each in change if each}):
        return f"The scheduler has yet to decide on {listed(clusters)}"
    stored = fleet.descheduling_policies.values()
    policies = governing((Policy.from_wire(each.body) for each in stored), placement.meta.labels, scheduled.policy.type)
    findings = Inspector(view).findings(scheduled, [trigger for trigger, x in policies.items() if not x.dry_run], ())
    known = {
        move["bindingUID"] for each in stored for move in each.status.get("moves") or () if "finishedAt" not in move
    }
    if moving := {x.binding.cluster for x in findings if not x.standby and x.binding.uid not in known} | {
        x.cluster for x in facts.bindings if x.is_marked
    }:
        return f"The descheduler is about to move it off {listed(sorted(moving))}, or is doing so"
    return ""


def _snapshotted(placement: Placement, revision: Revision | None, selected: Selected) -> Snapshotted:
    selection = selected.selection
    _require_sight(placement, revision, selected)
    current = {entry.id: entry for entry in selection.entries}
    digests = current_digests(revision, divides=placement.division is not None) if revision else []
    stored = dict(zip(revision.ids if revision else [], digests, strict=True))
    changed = sorted(
        str(id_)
        for id_ in current.keys() | stored.keys()
        if id_ not in current or not current[id_].is_stored_as(stored.get(id_))
    )
    waits_for = "a staged run to release" if placement.is_manual else "a revision with"
    pending = selection.incomplete or (changed and f"Waiting for {waits_for} the change to {listed(changed)}")
    return Snapshotted(
        placement.meta.generation,
        invalid=selection.invalid,
        pending=("ChangesPending", pending) if pending else None,
        unmatched=tuple(selection.unmatched),
        selected=tuple(current),
    )


def _require_sight(placement: Placement, revision: Revision | None, selected: Selected) -> None:
    placed = {(id_.group, id_.kind) for id_ in revision.ids} if revision else set()
    for resource, error in selected.forbidden.items():
        if resource in selected.selection.named_kinds or (resource.group, resource.kind) in placed:
            raise FleetError(
                f"Cannot tell whether {placement.meta.key} is up to date, as {error.message.rstrip('.')}; "
                "ask the hub's administrator for that right."
            )
