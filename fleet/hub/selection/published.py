"""The hub's propagation flags, kept on its namespace so that fleetctl selects the objects that the hub does."""

from collections.abc import Mapping

import orjson

from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.api.names import FLEET_NAMESPACE
from fleet.hub.selection.rules import ApiPattern, PropagationRules
from fleet.hub.state import Hub
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

ANNOTATION = "fleetctl.dev/propagation"
"""Absent while all the flags are at their defaults."""
HOME = Key("", FLEET_NAMESPACE)


def write_rules(rules: PropagationRules) -> str | None:
    wire = {
        "skippedNamespaces": sorted(rules.skipped_namespaces),
        "skippedAPIs": [each._asdict() for each in rules.skipped_apis],
        "allowedAPIs": [each._asdict() for each in rules.allowed_apis],
        "hubRunsWorkloads": rules.hub_runs_workloads,
    }
    return None if rules == PropagationRules() else orjson.dumps(wire).decode()


def read_rules(annotations: Mapping[str, str]) -> PropagationRules:
    if ANNOTATION not in annotations:
        return PropagationRules()
    try:
        wire = orjson.loads(annotations[ANNOTATION])
        skipped, allowed = (
            tuple(ApiPattern(each["group"], each["version"], tuple(each["kinds"])) for each in wire[field])
            for field in ("skippedAPIs", "allowedAPIs")
        )
        return PropagationRules(frozenset(wire["skippedNamespaces"]), skipped, allowed, wire["hubRunsWorkloads"])
    except (ValueError, KeyError, TypeError):
        raise FleetError(
            f"The annotation {ANNOTATION} of the namespace {HOME} is spoilt; start the hub, which mends it."
        ) from None


def publish_rules(hub: Hub, manager: Manager) -> None:
    queue, wanted = WorkQueue[Key]("propagation-rules"), write_rules(hub.settings.propagation)

    async def reconcile(key: Key) -> None:
        if (home := hub.namespaces.get(key)) and home.meta.annotations.get(ANNOTATION) != wanted:
            await hub.namespaces.patch(home, {"metadata": {"annotations": {ANNOTATION: wanted}}})

    hub.namespaces.on_change(lambda _, new: queue.add(HOME) if new and new.meta.key == HOME else None)
    manager.add_controller("propagation-rules", queue, reconcile, workers=1)
