"""The scheduler's part of a plan: what the hub's scheduling controllers would write, done to a view instead."""

import base64
from collections.abc import Collection, Iterable
from dataclasses import replace

from fleet.api import names
from fleet.api.meta import Json, Key, Meta
from fleet.api.policy_hash import policy_hash
from fleet.scheduler.admission import advance
from fleet.scheduler.binding import Binding
from fleet.scheduler.booking import keeps_its_place, standing_of
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.cycle import schedule
from fleet.scheduler.gang import Gang
from fleet.scheduler.group import Group
from fleet.scheduler.outcome import Outcome
from fleet.scheduler.policy import Placement, Policy
from fleet.scheduler.profiles import BUILT_IN_PROFILES, compile_profile, installed_plugins
from fleet.scheduler.reservation import Reservation, retained_reservation
from fleet.scheduler.tenant import Tenant
from fleet.scheduler.view import FleetView


def load_fleet(objects: Iterable[Json], now: float) -> FleetView:
    """A view of API objects of any kinds. Those that have not been created yet, and so lack a UID, date from `now`.

    It reads member clusters, placements, policy snapshots, profiles, reservations, gangs, groups, tenants and
    namespaces, and no bindings.
    A placement whose policy is not that of its latest snapshot is treated as just edited.
    """
    fleet = FleetView(BUILT_IN_PROFILES)
    by_kind: dict[str, list[Json]] = {}
    for obj in objects:
        by_kind.setdefault(obj.get("kind", "").removeprefix("Cluster"), []).append(obj)
    for cluster in map(Cluster.from_wire, by_kind.get("MemberCluster", ())):
        fleet.set_cluster(cluster.name, cluster)
    latest = _latest_snapshots(by_kind.get("SchedulingPolicySnapshot", ()))
    for obj in by_kind.get("ResourcePlacement", ()):
        if not (meta := Meta.of(obj)).terminating:
            fleet.set_placement(meta.key, _placement(meta, obj["spec"].get("policy"), latest.get(meta.key), now))
    for obj in by_kind.get("SchedulerProfile", ()):
        if (name := obj["metadata"]["name"]) not in BUILT_IN_PROFILES:
            fleet.set_profile(name, compile_profile(obj, installed_plugins()))
    for obj in by_kind.get("CapacityReservation", ()):
        reservation = Reservation.from_wire(obj)
        if not reservation.created:
            reservation = replace(reservation, created=now, expires=now + reservation.expires)
        fleet.set_reservation(reservation.name, reservation)
    for gang in map(Gang.from_wire, by_kind.get("PlacementGang", ())):
        fleet.set_gang(gang.name, gang)
    for group in map(Group.from_wire, by_kind.get("PlacementGroup", ())):
        fleet.set_group(group.name, group)
    for tenant in map(Tenant.from_wire, by_kind.get("Tenant", ())):
        fleet.set_tenant(tenant.name, tenant)
    for meta in map(Meta.of, by_kind.get("Namespace", ())):
        fleet.set_namespace(meta.name, meta.labels)
    return fleet


def _latest_snapshots(snapshots: Iterable[Json]) -> dict[Key, Json]:
    return {
        Key(meta.namespace, meta.labels.get(names.PARENT_PLACEMENT, "")): snapshot
        for snapshot in snapshots
        if (meta := Meta.of(snapshot)).labels.get(names.IS_LATEST) == "true"
    }


def _placement(meta: Meta, policy: Json | None, latest: Json | None, now: float) -> Placement:
    snapshot = f"{meta.name}-0"
    if latest is not None:
        unchanged = latest["spec"].get("policyHash") == base64.b64encode(policy_hash(policy).encode()).decode()
        snapshot = latest["metadata"]["name"] if unchanged else f"{meta.name}-next"
    count = (policy or {}).get("numberOfClusters") or 0
    return Placement(
        meta.key, meta.uid or str(meta.key), meta.created or now, snapshot, Policy.from_wire(policy), count
    )


def schedule_pass(
    fleet: FleetView, now: float, due: Collection[Key], silent: Collection[str] = ()
) -> tuple[dict[Key, Outcome], bool]:
    """Serve the scheduler's queue once, and make the changes in `fleet`. Returns the cycles, and if anything changed.

    Of the placements, only those that are `due` get a cycle.
    """
    outcomes, changed = dict[Key, Outcome](), False
    contenders: list[Placement | Reservation | Gang]
    contenders = [*fleet.reservations.values(), *fleet.gangs.values(), *fleet.placements.values()]
    for each in sorted(contenders, key=lambda each: fleet.rank_of(each)):
        if isinstance(each, Reservation):
            phase = standing_of(each, fleet, now).phase
            fleet.set_reservation(each.name, replace(each, phase=phase))
            changed |= phase != each.phase
        elif isinstance(each, Gang):
            gang = advance(each, fleet, now).gang
            fleet.set_gang(gang.name, gang)
            changed |= gang != each
        elif each.key in due:
            moving = any(binding.marked for binding in fleet.bindings_of(each.key))
            outcome = outcomes[each.key] = schedule(each, fleet, now, silent=silent if moving else ())
            for old, new in outcome.changes:
                if new and not old:  # As the API server would. Nobody else has seen it yet.
                    new.uid, new.created = new.name, now
            fleet.apply(outcome.changes)
            changed |= bool(outcome.changes)
    return outcomes, changed


def remove_binding(binding: Binding, fleet: FleetView, now: float) -> None:
    """Usage that members report is taken to stay as it is, except that the binding gives back what it was charged."""
    placement = fleet.placements.get(binding.placement)
    if binding.retention and keeps_its_place(binding, fleet, placement.uid if placement else None):
        kept = Reservation.from_wire(retained_reservation(binding, binding.retention))
        if kept.name not in fleet.reservations:
            fleet.set_reservation(kept.name, replace(kept, created=now, expires=now + kept.expires))
    fleet.set_binding(binding.placement, binding.name, None)
    cluster = fleet.clusters.get(binding.cluster)
    if cluster and binding.available_since is not None and cluster.sampled > binding.available_since:
        available = {name: amount + binding.requests.get(name, 0) for name, amount in cluster.available.items()}
        fleet.set_cluster(cluster.name, replace(cluster, available=available))
