"""Reads one placement's state out of the fleet's."""

from collections import Counter
from collections.abc import Collection, Sequence

from fleet.api import names
from fleet.api.meta import Key
from fleet.delivery.copies import Copy
from fleet.delivery.state import PlacementState
from fleet.model.state import FleetState
from fleet.model.views.placement import Placement, requested_by


def read_placement(
    fleet: FleetState,
    key: Key,
    now: float,
    *,
    seen_to_go: bool = False,
    descheduled: Collection[str] = (),
    also_draining: str = "",
) -> PlacementState:
    """Only a hub's memory knows that it saw the placement deleted, and which bindings its descheduler asks to remove.

    `also_draining` supposes a drain of that cluster.
    """
    placement, policy = fleet.placements.get(key), fleet.latest_policy(key)
    period = placement.rolling_update.unavailable_period if placement else 0
    copies, draining = [], set()
    for binding in sorted(fleet.bindings_of[key], key=lambda each: (each.cluster, each.meta.name)):
        cluster, silent = fleet.cluster(binding.cluster), fleet.liveness.is_silent(binding.cluster, now)
        copies.append(Copy.of(binding, period, silent=silent, cluster_left=cluster is None or cluster.meta.terminating))
        if cluster is not None and (cluster.drain_until > now or binding.cluster == also_draining):
            draining.add(binding.cluster)
    if placement is None:
        return PlacementState(key, None, copies, now, fleet.scheduler_view, deleted=seen_to_go)

    desired, current = fleet.releases.latest(key), _has_current_selection(fleet, placement)
    # Selectors that are invalid change nothing, so the last revision goes on being delivered.
    usable = desired is not None and not desired.waiting_for and (current or placement.has_invalid_selectors)
    verdict = policy.verdict if policy else None
    return PlacementState(
        key,
        placement,
        copies,
        now,
        fleet.scheduler_view,
        requested=policy.wanted if policy else requested_by(placement.policy),
        fulfilled=verdict.is_true if verdict else None,
        has_policy=policy is not None,
        desired=desired.release if desired and usable else None,
        has_current_selection=current,
        deleted=placement.meta.terminating,
        budget=fleet.disruption_budgets.get(key),
        draining=draining,
        tenants=_tenants(fleet, placement, draining),
        descheduled=descheduled,
        duplicates=_duplicates(fleet, key, copies),
    )


def namespaces_brought(placement: Placement) -> set[str]:
    selected = [*(placement.status.unpack().get("selectedResources") or ()), *placement.selectors]
    return {x["name"] for x in selected if x["kind"] == "Namespace" and not x.get("group") and x.get("name")}


def _has_current_selection(fleet: FleetState, placement: Placement) -> bool:
    """An edit of selectors and policy together must not bind the new clusters to the old revision."""
    master = fleet.newest_master(placement.meta.key)
    digest = master.meta.annotations.get(names.SELECTORS_DIGEST) if master else None
    return placement.meta.generation == 1 if digest is None else digest == placement.selectors_digest


def _tenants(fleet: FleetState, placement: Placement, draining: Collection[str]) -> dict[str, Key]:
    if not draining or placement.meta.namespace:
        return {}
    brought = namespaces_brought(placement)
    return {
        cluster: min(inside)
        for cluster in draining
        if (inside := [each.placement for each in fleet.bindings_on[cluster] if each.placement.namespace in brought])
    }


def _duplicates(fleet: FleetState, key: Key, copies: Sequence[Copy]) -> set[str]:
    live, idle = [each for each in copies if not each.terminating], set()
    for cluster in [name for name, count in Counter(each.cluster for each in live).items() if count > 1]:
        rivals = {each.name for each in live if each.cluster == cluster}
        if owners := rivals & {work.binding for work in fleet.works_of[key, cluster]}:
            idle |= rivals - owners
    return idle
