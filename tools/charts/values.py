"""The charts' values. One list gives both values.yaml and its schema."""

from typing import NamedTuple

import yaml

from fleet.api.members import MAX_NAME
from fleet.api.meta import Json
from fleet.setup.objects import AGENT_SECRET, container_of

_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": "array", "items": _TEXT}
_AMOUNTS = {"type": "object", "additionalProperties": {"type": ["string", "number"]}}


class Value(NamedTuple):
    name: str
    default: object
    schema: Json
    description: str


def hub_values(deployment: Json) -> list[Value]:
    workloads = "Whether pods may run on the hub cluster. Unset keeps an earlier choice, and otherwise denies them."
    return [
        *_common_values(deployment),
        Value("allowWorkloads", None, {"type": ["boolean", "null"]}, workloads),
        Value("guardRails", True, {"type": "boolean"}, "Let only administrators write Fleet's own objects."),
        Value("adminUsers", [], _TEXTS, "Exempt from the guard rails. On a managed cluster, name whoever runs Helm."),
        Value("adminGroups", [], _TEXTS, "The same, for groups."),
    ]


def member_values(deployment: Json) -> list[Value]:
    name = {"type": "string", "maxLength": MAX_NAME, "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"}
    given = f"The text of a kubeconfig for the hub. The chart stores it in the Secret {AGENT_SECRET.name}."
    existing = f"Or a Secret of yours in {AGENT_SECRET.namespace}, with the key `kubeconfig`."
    return [
        *_common_values(deployment),
        Value("name", "", name, "The MemberCluster's name. If empty, the key `name` of the Secret has it."),
        Value("hubKubeconfig", "", {"type": "string"}, given),
        Value("hubKubeconfigSecret", AGENT_SECRET.name, _TEXT, existing),
    ]


def as_yaml(values: list[Value]) -> str:
    return "\n".join(f"# {each.description}\n{yaml.safe_dump({each.name: each.default})}" for each in values)


def as_schema(values: list[Value]) -> Json:
    properties = {each.name: {"description": each.description, **each.schema} for each in values}
    # Helm adds `global` to a chart that is another's dependency.
    schema = _only(properties | {"global": {"type": "object"}})
    required = [each.name for each in values if each.default is not None and each.name != "resources"]
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "required": required}


def _common_values(deployment: Json) -> list[Value]:
    container, replicas = container_of(deployment), deployment["spec"]["replicas"]
    flags = {"type": "array", "items": {"type": "string", "pattern": "^-"}}
    resources = _only({"requests": _AMOUNTS, "limits": _AMOUNTS})
    return [
        Value("image", container["image"], _TEXT, "Built from the Dockerfile, in a registry that the cluster reaches."),
        Value("replicas", replicas, {"type": "integer", "minimum": 0}, "One leads and the others stand by."),
        Value("flags", [], flags, f"Passed to `fleetctl {container['args'][0]}`, each as --FLAG=VALUE."),
        Value("resources", container["resources"], resources, "The container's requests and limits."),
    ]


def _only(properties: Json) -> Json:
    return {"type": "object", "additionalProperties": False, "properties": properties}
