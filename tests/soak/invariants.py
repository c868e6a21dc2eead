"""What must hold at every instant. Each sees an event and the world just before it, and returns what is wrong."""

from fleet.api import names
from fleet.api.strategy import scaled
from tests.soak.world import HUB, content, holds, is_terminating

PLACED_KINDS = ("Namespace", "ConfigMap", "Deployment")


def wanted_objects_stay(world, event):
    if event.cluster == HUB or event.kind not in PLACED_KINDS or not event.going:
        return None
    if world.live(event.kind, event.name) and _must_stay(world, event.app, event.cluster):
        return f"{event.kind} {event.name} was deleted on {event.cluster}, where it is wanted"
    return None


def only_a_decision_deletes(world, event):
    if event.cluster == HUB or event.kind not in PLACED_KINDS or not event.going:
        return None
    copy = event.app, event.cluster
    lacking = (x for x in world.sent[copy] if event.name not in [o["metadata"]["name"] for o in world.revisions[x]])
    if copy not in world.emptied and not any(lacking):
        return f"{event.kind} {event.name} was deleted on {event.cluster}, and the hub had decided no such thing"
    return None


def clusters_are_left_only_for_a_reason(world, event):
    if event.kind != "ResourceBinding" or not event.obj["spec"].get("resourceSnapshotName"):
        return None
    cluster = event.obj["spec"]["targetCluster"]
    # The scheduler follows a typo, and it is the removal that must not.
    given_up = event.going if event.app in world.mistyped else not _is_live(event)
    if given_up and _must_stay(world, event.app, cluster):
        return f"{event.app} gave up {cluster}, and nobody had asked for that"
    return None


def one_live_binding_per_cluster(world, event):
    if event.kind != "ResourceBinding" or not _is_live(event):
        return None
    for other in world.bindings(event.app):
        name, spec = other["metadata"]["name"], other["spec"]
        if name != event.name and spec["state"] != "Unscheduled" and spec["targetCluster"] == _cluster(event):
            return f"{name} and {event.name} are both live"
    return None


def max_unavailable_holds(world, event):
    if not _disrupts(world, event) or _is_eviction(world, event):
        return None
    target = min(world.targets[event.app])
    floor = target - _limit(world, event.app, "maxUnavailable", target)
    if len(left := world.serving(event.app) - {_cluster(event)}) < floor:
        return f"{event.app} was left with {len(left)} serving clusters, and maxUnavailable asks for {floor}"
    return None


def max_surge_holds(world, event):
    old = world.before(event)
    if event.kind != "ResourceBinding" or not old or not world.live("ResourcePlacement", event.app):
        return None
    if old["spec"].get("resourceSnapshotName") or not event.obj["spec"].get("resourceSnapshotName"):
        return None
    target = max(world.targets[event.app])
    ceiling = target + _limit(world, event.app, "maxSurge", target)
    if len(occupied := (world.serving(event.app) - world.silent(event)) | {_cluster(event)}) > ceiling:
        return f"{event.app} was put on {len(occupied)} clusters, and maxSurge allows {ceiling}"
    return None


def disruption_budgets_hold(world, event):
    budget = world.live("ResourcePlacementDisruptionBudget", event.app)
    if not budget or not _disrupts(world, event) or not _is_eviction(world, event):
        return None
    left, floor = world.serving(event.app) - {_cluster(event)}, budget["spec"]["minAvailable"]
    if len(left) < floor:
        return f"an eviction left {event.app} with {len(left)} serving clusters, and its budget asks for {floor}"
    return None


def snapshots_never_change(world, event):
    old = world.before(event)
    if event.kind.endswith("Snapshot") and old and old["spec"] != event.obj["spec"]:
        return f"the spec of {event.name} changed"
    return None


def ready_means_delivered(world, event):
    if event.kind != "ResourcePlacement" or not holds(event.obj, "Ready"):
        return None
    status = event.obj["status"]
    for obj in world.revisions[names.resource_snapshot_name(event.name, status["observedResourceIndex"])]:
        for cluster in (each["clusterName"] for each in status.get("placementStatuses", ())):
            name = obj["metadata"]["name"]
            if (cluster, name, content(obj)) not in world.delivered or content(obj) == "web:broken":
                return f"{event.name} is Ready, but {cluster} has never served {name} as {content(obj)}"
    return None


INVARIANTS = [
    wanted_objects_stay,
    only_a_decision_deletes,
    clusters_are_left_only_for_a_reason,
    one_live_binding_per_cluster,
    max_unavailable_holds,
    max_surge_holds,
    disruption_budgets_hold,
    snapshots_never_change,
    ready_means_delivered,
]


def _cluster(event):
    return event.obj["spec"]["targetCluster"]


def _is_live(event):
    return not event.going and event.obj["spec"]["state"] != "Unscheduled"


def _is_eviction(world, event):
    """The hub notes on an eviction which binding it may delete. A scale-down can still get there first."""
    cause = event.obj["metadata"].get("annotations", {}).get(names.REMOVAL_CAUSE, "Eviction")
    return event.going and event.obj["metadata"]["uid"] in world.evicted and cause == "Eviction"


def _must_stay(world, app, cluster):
    return world.live("ResourcePlacement", app) and cluster not in world.may_leave[app]


def _disrupts(world, event):
    """Whether this removes a copy that has ever served, or updates one that has served on its present release."""
    old = world.before(event)
    if (
        event.kind != "ResourceBinding"
        or not old
        or is_terminating(old)
        or not world.live("ResourcePlacement", event.app)
    ):
        return False
    served, had = world.served.get(old["metadata"]["uid"]), old["spec"]["resourceSnapshotName"]
    return served is not None if event.going else served == had != event.obj["spec"]["resourceSnapshotName"]


def _limit(world, app, field, target):
    rolling = world.live("ResourcePlacement", app)["spec"].get("strategy", {}).get("rollingUpdate", {})
    return scaled(rolling.get(field, "25%"), target)
