"""Turns a model into the structural schema of a CRD, and that into a JSON Schema for editors."""

from collections.abc import Callable

from fleet.api.meta import Json
from fleet.api.models.base import VALIDATIONS, Kind, Object

_INT_OR_STRING = "x-kubernetes-int-or-string"


def structural_schema(model: type[Object]) -> Json:
    source = model.model_json_schema()
    definitions = source.pop("$defs", {})

    def convert(node: Json) -> Json:
        node = _flattened(node, definitions)
        node.pop("title", None)
        if node.get("default") is None:
            node.pop("default", None)
        if isinstance(node.get("additionalProperties"), bool):
            del node["additionalProperties"]
        if "const" in node:
            node["enum"] = [node.pop("const")]
        return _with_children(node, convert)

    return convert(source)


def json_schema(kind: Kind, version: str) -> Json:
    """Refuses unknown fields, which the API server would drop. It cannot express the CEL rules."""

    def convert(node: Json) -> Json:
        plain = {key: value for key, value in node.items() if not key.startswith("x-kubernetes-")}
        if node.get(_INT_OR_STRING):
            plain["type"] = ["integer", "string"]
        if "properties" in node:
            plain["additionalProperties"] = False
        return _with_children(plain, convert)

    schema = convert(structural_schema(kind.model))
    schema["properties"]["apiVersion"]["enum"] = [f"{kind.resource.group}/{version}"]
    schema["properties"]["kind"]["enum"] = [kind.resource.kind]
    schema["required"] = ["apiVersion", "kind", *schema.get("required", ())]
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema}


def _flattened(node: Json, definitions: Json) -> Json:
    """A copy with no `$ref` and no `anyOf`, which a structural schema may not use for types."""
    outer = dict(node)
    if "$ref" in outer:
        inner = _flattened(definitions[outer.pop("$ref").rpartition("/")[2]], definitions)
    elif "anyOf" in outer:
        inner = _union([_flattened(each, definitions) for each in outer.pop("anyOf") if each.get("type") != "null"])
    else:
        return outer
    rules = [*inner.get(VALIDATIONS, ()), *outer.get(VALIDATIONS, ())]
    return inner | outer | ({VALIDATIONS: rules} if rules else {})


def _union(choices: list[Json]) -> Json:
    if len(choices) == 1:
        return choices[0]
    types = sorted(choice.pop("type", "") for choice in choices)
    if types != ["integer", "string"]:
        raise TypeError(f"A CRD cannot hold a union of {types}; the only union is int | str")
    return choices[0] | choices[1] | {_INT_OR_STRING: True}


def _with_children(node: Json, convert: Callable[[Json], Json]) -> Json:
    children = {key: convert(node[key]) for key in ("items", "additionalProperties") if isinstance(node.get(key), dict)}
    if "properties" in node:
        children["properties"] = {name: convert(child) for name, child in node["properties"].items()}
    return node | children
