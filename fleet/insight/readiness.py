"""Whether a placement is Ready for what the hub holds now, and not merely for what it held before."""

from fleet.api.conditions import Condition
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.api.wording import listed
from fleet.insight.selected import Selected
from fleet.insight.status import State, deliveries, facts_of, identity_of, stored_ready
from fleet.model.state import FleetState
from fleet.model.status.clusters import cluster_statuses
from fleet.model.status.facts import Snapshotted
from fleet.model.status.ready import ready_condition
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import Revision

_SETTLED = ("SnapshotFailed", "SelectionUncertain", "InvalidResourceSelectors", "NothingSelected", "Terminating")
"""What only the hub can tell."""


def may_be_ready(fleet: FleetState, key: Key) -> bool:
    """Whether it is worth reading the hub's objects."""
    return stored_ready(fleet.placement(key)).is_true


def readiness(fleet: FleetState, key: Key, selected: Selected | None, now: float) -> Json:
    """Ready only if the hub says so, and its own rules agree given `selected` and the overrides in the fleet."""
    placement = fleet.placement(key)
    revision, stored = fleet.latest_revision(key), stored_ready(placement)
    snapshotted = _snapshotted(placement, revision, selected) if selected else None
    facts = facts_of(fleet, placement, now, snapshotted)
    verdict = stored
    if stored.is_true and selected is None:
        verdict = Condition("Ready", "False", "NotCompared", "The hub's objects have yet to be compared with it")
    elif selected is not None and stored.reason not in _SETTLED:
        computed = ready_condition(facts, cluster_statuses(facts))
        verdict = stored if computed.is_true or stored.reason == "NotObserved" else computed
    return identity_of(key) | {
        "ready": verdict.is_true,
        "reason": verdict.reason,
        "message": verdict.message,
        "revision": revision and revision.index,
        "unchecked": sorted(map(str, selected.forbidden)) if selected else [],
        "clusters": [each for each in deliveries(fleet, facts) if each["state"] != State.READY],
    }


def _snapshotted(placement: Placement, revision: Revision | None, selected: Selected) -> Snapshotted:
    selection = selected.selection
    _require_sight(placement, revision, selected)
    current = {entry.id: entry.digest for entry in selection.entries}
    stored = dict(zip(revision.ids, revision.digests, strict=True)) if revision else {}
    changed = sorted(str(id_) for id_ in current.keys() | stored.keys() if current.get(id_) != stored.get(id_))
    waits_for = "a staged run to release" if placement.external else "a revision with"
    return Snapshotted(
        placement.meta.generation,
        invalid=selection.invalid,
        pending=("ChangesPending", f"Waiting for {waits_for} the change to {listed(changed)}") if changed else None,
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
