"""Reads one placement's state out of the fleet's."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from fleet.api import names
from fleet.api.conditions import find
from fleet.api.meta import Key, ObjectId
from fleet.delivery.copies import Copy
from fleet.delivery.state import PlacementState
from fleet.model.state import FleetState
from fleet.model.views.placement import Placement, requested_by
from fleet.model.views.snapshots import PolicySnapshot


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What a decision depends on, and a FleetState does not hold."""

    brake: bool = True
    """The hub's flag."""
    in_deleted_namespace: bool = False
    missing_crd: str = ""
    descheduled: Collection[str] = ()
    """The bindings that the descheduler asks to remove."""
    awaiting_a_run: Callable[[Key], Collection[ObjectId] | None] = lambda _: None
    also_draining: str = ""
    """Supposes a drain of this cluster."""
    listening_since: float = 0.0
    dead: Collection[str] = ()


_ORDINARY = Circumstances()


def read_placement(fleet: FleetState, key: Key, now: float, given: Circumstances = _ORDINARY) -> PlacementState:
    placement, policy = fleet.placements.get(key), fleet.latest_policy(key)
    period = placement.rolling_update.unavailable_period if placement else 0
    copies, draining = [], set()
    for binding in sorted(fleet.bindings_of[key], key=lambda each: (each.cluster, each.meta.name)):
        cluster, silent = fleet.cluster(binding.cluster), fleet.liveness.is_silent(binding.cluster, now)
        copies.append(Copy.of(binding, period, silent=silent, cluster_left=cluster is None or cluster.meta.terminating))
        if cluster is not None and (cluster.drain_until > now or binding.cluster == given.also_draining):
            draining.add(binding.cluster)
    state = PlacementState(
        key,
        placement,
        copies,
        now,
        fleet,
        fleet.scheduler_view,
        in_deleted_namespace=given.in_deleted_namespace,
        missing_crd=given.missing_crd,
        awaiting_a_run=given.awaiting_a_run,
        listening_since=given.listening_since,
    )
    if placement is None:
        return replace(state, deleted=fleet.arrivals.saw_go(key, now))

    desired, current = fleet.releases.latest(key), _has_current_selection(fleet, placement)
    # Selectors that are invalid change nothing, so the last revision goes on being delivered.
    usable = desired is not None and not desired.waiting_for and (current or placement.has_invalid_selectors)
    verdict = policy.verdict if policy else None
    return replace(
        state,
        requested=policy.wanted if policy else requested_by(placement.policy),
        fulfilled=verdict.is_true if verdict else None,
        has_policy=policy is not None,
        desired=desired.release if desired and usable else None,
        has_current_selection=current,
        deleted=placement.meta.terminating,
        budget=fleet.disruption_budgets.get(key),
        draining=draining,
        residents=_residents(fleet, placement, draining),
        brake=given.brake and placement.has_brake,
        descheduled=given.descheduled,
        dead=given.dead,
        duplicates=_duplicates(fleet, key, copies),
        unconfirmed=_unconfirmed(placement, policy, copies),
    )


def namespaces_brought(placement: Placement) -> set[str]:
    selected = [*(placement.status.unpack().get("selectedResources") or ()), *placement.selectors]
    return {x["name"] for x in selected if x["kind"] == "Namespace" and not x.get("group") and x.get("name")}


def _has_current_selection(fleet: FleetState, placement: Placement) -> bool:
    """An edit of selectors and policy together must not bind the new clusters to the old revision."""
    master = fleet.newest_master(placement.meta.key)
    digest = master.meta.annotations.get(names.SELECTORS_DIGEST) if master else None
    if digest is not None:
        return digest == placement.selectors_digest
    # Release 0.1.0 stored no digest, and reported on a spec only after it had tried to make its revision.
    return placement.meta.generation == 1 or find(placement.conditions, "Ready", placement.meta.generation) is not None


def _unconfirmed(placement: Placement, policy: PolicySnapshot | None, copies: Sequence[Copy]) -> set[str]:
    if policy is None or (
        policy.placement_generation < placement.meta.generation and not placement.has_invalid_selectors
    ):
        return {each.name for each in copies}
    return set() if policy.verdict else {each.name for each in copies if each.policy_snapshot != policy.meta.name}


def _residents(fleet: FleetState, placement: Placement, draining: Collection[str]) -> dict[str, Key]:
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
