"""The rows of `fleetctl get capacity`, `reservations`, `gangs` and `groups`, ready to print as JSON."""

from collections.abc import Iterator

from fleet.api.meta import Json
from fleet.api.times import format_time
from fleet.scheduler.amounts import show, write_amounts
from fleet.scheduler.booking import standing_of
from fleet.scheduler.group import Rule
from fleet.scheduler.view import FleetView
from fleet.scheduler.violations import staying_members, violations_of


def capacity_rows(fleet: FleetView) -> list[Json]:
    return [
        {"cluster": cluster, "resource": resource} | {column: show(resource, each) for column, each in amounts.items()}
        for cluster, resource, amounts in capacity_amounts(fleet)
    ]


def capacity_amounts(fleet: FleetView) -> Iterator[tuple[str, str, dict[str, int]]]:
    """By cluster and resource. `free` also leaves out what runs there without a placement's requests."""
    for name, cluster in sorted(fleet.clusters.items()):
        balance = fleet.balance(name)
        columns = {
            "allocatable": cluster.allocatable,
            "placed": balance.placed,
            "reserved": balance.reserved,
            "free": balance.free,
        }
        for resource in sorted({*cluster.allocatable, *balance.placed, *balance.reserved}):
            yield name, resource, {column: max(each.get(resource, 0), 0) for column, each in columns.items()}


def reservation_rows(fleet: FleetView, now: float) -> list[Json]:
    return [
        {
            "name": name,
            "cluster": each.cluster,
            "requests": write_amounts(each.requests),
            "key": each.key,
            "ownerNamespace": each.owner_namespace,
            "origin": "Retained" if each.retained_from else "Booked",
            "phase": each.phase,
            "expiresAt": format_time(each.expires),
            "consumedBy": each.consumed_by,
            "message": standing_of(each, fleet, now).message,
        }
        for name, each in sorted(fleet.reservations.items())
    ]


def gang_rows(fleet: FleetView) -> list[Json]:
    return [
        {
            "name": name,
            "phase": gang.phase,
            "minMembers": gang.min_members,
            "members": sorted(str(member.key) for member in fleet.gang_members(name)),
            "admitted": {str(each.placement): sorted(pick.cluster for pick in each.picks) for each in gang.record},
            "message": gang.message,
        }
        for name, gang in sorted(fleet.gangs.items())
    ]


def group_rows(fleet: FleetView) -> list[Json]:
    return [
        {
            "name": name,
            "rules": [_describe(rule) for rule in (*group.limits, group.colocate) if rule],
            "members": sorted(str(member.key) for member in fleet.group_members(name)),
            "bindings": len(staying_members(group, fleet)),
            "violations": list(map(str, violations_of(group, fleet))),
        }
        for name, group in sorted(fleet.groups.items())
    ]


def _describe(rule: Rule) -> str:
    domain = rule.key or "cluster"
    return (f"at most {rule.max} per {domain}" if rule.max else f"same {domain}") + ("" if rule.hard else " (soft)")
