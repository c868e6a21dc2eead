"""The rows of `fleetctl get tenants`."""

from fleet.api.conditions import read_conditions
from fleet.api.meta import Json
from fleet.model.state import FleetState
from fleet.scheduler.amounts import write_amounts


def tenant_rows(fleet: FleetState) -> list[Json]:
    rows = []
    for stored in sorted(fleet.tenants.values(), key=lambda each: each.meta.name):
        tenant = fleet.scheduler_view.tenants[stored.meta.name]
        problems = [x.message for x in read_conditions(stored.status) if x.is_true == (x.type == "Violated")]
        rows.append(
            {
                "name": tenant.name,
                "namespaces": sorted(tenant.reported_namespaces),
                "placements": stored.status.get("placements", 0),
                "used": write_amounts(tenant.reported_use),
                "quota": write_amounts(tenant.quota),
                "clusters": str(tenant.clusters),
                "account": tenant.account,
                "problems": problems,
            }
        )
    return rows
