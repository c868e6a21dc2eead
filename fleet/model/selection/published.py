"""The hub's propagation flags, kept on its namespace so that fleetctl selects the objects that the hub does."""

from collections.abc import Mapping

import orjson

from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.api.names import FLEET_NAMESPACE
from fleet.model.selection.rules import ApiPattern, PropagationRules

ANNOTATION = "fleetctl.dev/propagation"
"""Absent while all the flags are at their defaults."""
HOME = Key("", FLEET_NAMESPACE)


def write_rules(rules: PropagationRules) -> str | None:
    wire = {
        "skippedNamespaces": sorted(rules.skipped_namespaces),
        "skippedAPIs": [each._asdict() for each in rules.skipped_apis],
        "allowedAPIs": [each._asdict() for each in rules.allowed_apis],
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
        return PropagationRules(frozenset(wire["skippedNamespaces"]), skipped, allowed)
    except (ValueError, KeyError, TypeError):
        raise FleetError(
            f"The annotation {ANNOTATION} of the namespace {HOME} is spoilt; start the hub, which mends it."
        ) from None
