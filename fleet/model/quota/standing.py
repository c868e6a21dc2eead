"""What a Tenant's status says."""

from collections.abc import Iterator

from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.api.meta import Json
from fleet.api.wording import listed
from fleet.scheduler.amounts import show
from fleet.scheduler.tenant import Tenant
from fleet.scheduler.view import FleetView

_SHOWN = 10


def standing_of(tenant: Tenant, view: FleetView) -> tuple[Json, list[Condition]]:
    namespaces, used = view.namespaces_of(tenant), view.charges.used_by(tenant) if tenant.quota else {}
    fields = {
        "namespaces": sorted(namespaces),
        "used": {resource: show(resource, used.get(resource, 0)) for resource in tenant.quota},
        "placements": sum(each.namespace in namespaces for each in view.placements),
    }
    over = [
        f"It uses {x} {show(x, used[x])} of a quota of {show(x, quota)}"
        for x, quota in tenant.quota.items()
        if used.get(x, 0) > quota
    ]
    violated = Condition("Violated", FALSE, "WithinLimits", "All its placements keep to its limits")
    if violations := over + sorted(_violations(tenant, view, namespaces)):
        violated = Condition("Violated", TRUE, "LimitExceeded", listed(violations, _SHOWN))
    return fields, [_validity(tenant, view, namespaces), violated]


def _validity(tenant: Tenant, view: FleetView, namespaces: set[str]) -> Condition:
    if tenant.fault:
        return Condition("Valid", FALSE, "InvalidTenant", tenant.fault)
    if shared := sorted(
        f"{name} with {x.name}" for name in namespaces for x in view.tenants_of(name) if x is not tenant
    ):
        return Condition("Valid", FALSE, "NamespaceShared", f"It shares {listed(shared, _SHOWN)}")
    if not namespaces:
        return Condition("Valid", FALSE, "NoNamespaces", f"No namespace has the labels {tenant.namespaces}")
    return Condition("Valid", TRUE, "Valid", "Its limits are in force")


def _violations(tenant: Tenant, view: FleetView, namespaces: set[str]) -> Iterator[str]:
    for key, placement in view.placements.items():
        if key.namespace not in namespaces:
            continue
        if placement.policy.priority > tenant.max_priority:
            yield f"{key} has the priority {placement.policy.priority}"
        tolerations = placement.policy.tolerations
        for cluster in view.clusters_of(x for x in view.bindings_of(key) if not x.released and view.is_live(x.cluster)):
            # A taint that the placement does not tolerate either came after it, and removes nothing.
            tolerated = (x for x in cluster.taints if any(each.covers(x) for each in tolerations))
            if not tenant.clusters.matches(cluster.labels) or not all(map(tenant.tolerates, tolerated)):
                yield f"{key} is on {cluster.name}"
            elif why := tenant.why_not_as_account(cluster):
                yield f"{key} is on {cluster.name}, and {why}"
