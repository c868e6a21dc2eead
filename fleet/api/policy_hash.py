"""The hash that decides whether a policy needs a new snapshot. Equal to KubeFleet's for every policy it accepts."""

from typing import Any

from fleet.api.canonical import json_hash
from fleet.api.meta import Json

# A shape lists a struct's fields in Go's order. A list has the shape of its items, and None is a scalar or a map.
_Shape = dict[str, "_Shape | None"]

_TERM: _Shape = {
    "labelSelector": {"matchLabels": None, "matchExpressions": dict.fromkeys(["key", "operator", "values"])},
    "propertySelector": {"matchExpressions": dict.fromkeys(["name", "operator", "values"])},
    "propertySorter": dict.fromkeys(["name", "sortOrder"]),
    "celSelector": None,
}
_POLICY: _Shape = {
    "placementType": None,
    "clusterNames": None,
    "affinity": {
        "clusterAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"clusterSelectorTerms": _TERM},
            "preferredDuringSchedulingIgnoredDuringExecution": {"weight": None, "preference": _TERM},
        }
    },
    "topologySpreadConstraints": dict.fromkeys(["maxSkew", "topologyKey", "whenUnsatisfiable"]),
    "tolerations": dict.fromkeys(["key", "operator", "value", "effect"]),
    "profile": None,
    "priority": None,
    "requests": None,
    "reservation": dict.fromkeys(["key", "retain", "ttlSeconds"]),
    "gang": None,
    "groups": None,
    "preemption": None,
}


def policy_hash(policy: Json | None) -> str:
    """The hex digest of the policy without `numberOfClusters` and `replicas`. A snapshot stores it in base64."""
    return json_hash(None if policy is None else _ordered(policy, _POLICY), sort_keys=False)


def _ordered(value: Any, shape: _Shape | None) -> Any:
    if isinstance(value, list):
        return [_ordered(item, shape) for item in value]
    if not isinstance(value, dict):
        return value
    if shape is None:
        return dict(sorted(value.items()))
    return {
        field: _ordered(value[field], inner)
        for field, inner in shape.items()
        if _is_written(field, value.get(field), inner, shape)
    }


def _is_written(field: str, value: Any, shape: _Shape | None, parent: _Shape) -> bool:
    if value == []:
        # The two lists that are required have no `omitempty`.
        return field == "clusterSelectorTerms" or parent is _TERM["propertySelector"]
    if value == {}:
        return shape is not None
    return value is not None and value != ""
