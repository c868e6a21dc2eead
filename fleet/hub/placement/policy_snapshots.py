"""Keeps the latest policy snapshot equal to the placement's policy."""

import base64

from fleet.api import names
from fleet.api.meta import Key, without_empty
from fleet.api.policy_hash import policy_hash
from fleet.hub.context import Hub
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import PolicySnapshot, index_in, latest_label, owned_by


async def ensure_policy_snapshot(hub: Hub, placement: Placement) -> None:
    key = placement.meta.key
    history = sorted((s for s in hub.state.policy_snapshots_of[key] if s.index is not None), key=lambda s: s.index or 0)
    digest = policy_hash(placement.policy)
    # The stored policy is hashed again, so that one edited by hand is replaced.
    current = history.pop() if history and policy_hash(history[-1].policy) == digest else None
    for older in history:
        if older.latest:
            await hub.policy_snapshots.patch(older, latest_label(False))
    if current is not None:
        await _refresh(hub, current, _annotations(placement))
        return
    used = [index_in(each.meta.name) for each in history]
    used += [index_in(binding.policy_snapshot) for binding in hub.state.bindings_of[key]]
    index = max(used, default=-1) + 1
    while hub.policy_snapshots.get(Key(key.namespace, f"{key.name}-{index}")):  # Its labels were spoilt by hand.
        index += 1
    await hub.policy_snapshots.create(
        Key(key.namespace, f"{key.name}-{index}"),
        metadata={
            "labels": {names.PARENT_PLACEMENT: key.name, names.POLICY_INDEX: str(index), names.IS_LATEST: "true"},
            "annotations": _annotations(placement),
            "ownerReferences": owned_by(placement.meta),
        },
        spec=without_empty({"policy": placement.policy, "policyHash": base64.b64encode(digest.encode()).decode()}),
    )
    for surplus in history[: max(0, len(history) + 1 - placement.history_limit)]:
        await hub.policy_snapshots.delete(surplus, any_version=True)


def _annotations(placement: Placement) -> dict[str, str]:
    annotations = {names.PLACEMENT_GENERATION: str(placement.meta.generation)}
    if placement.placement_type == "PickN":
        annotations[names.NUMBER_OF_CLUSTERS] = str((placement.policy or {}).get("numberOfClusters", 0))
    return annotations


async def _refresh(hub: Hub, snapshot: PolicySnapshot, annotations: dict[str, str]) -> None:
    if not snapshot.latest or not annotations.items() <= snapshot.meta.annotations.items():
        metadata = {"labels": {names.IS_LATEST: "true"}, "annotations": annotations}
        await hub.policy_snapshots.patch(snapshot, {"metadata": metadata})
