"""Runs the shipped ValidatingAdmissionPolicies that do not depend on who asks."""

import re
from collections.abc import Iterator
from functools import cache

import orjson

from fleet.api.meta import Json, Resource
from fleet.manifests.documents import Document, Fault, FieldPath, walk
from fleet.manifests.shipped import read, shipped
from fleet.validation.expressions import CannotEvaluate, evaluate

_HEADING = re.compile(r"^deny create/update \S+ \S+ has invalid fields ")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
# A policy's message names no field, but its words say which part of the spec it is about.
_PARTS = {
    "resource selector": "resourceSelectors",
    "preferred cluster selector": "preferredDuringSchedulingIgnoredDuringExecution",
    "cluster selector": "clusterSelectorTerms",
    "tolerations": "tolerations",
    "remove operation": "jsonPatchOverrides",
    "property": "affinity",
}


@cache
def _policies() -> list[tuple[Json, bool]]:
    """Each policy's spec, and whether it only warns."""
    objects = list(read(shipped("hub-manifests/validation.yaml")))
    specs = [(obj["metadata"]["name"], obj["spec"]) for obj in objects]
    denying = {spec["policyName"] for _, spec in specs if "Deny" in spec.get("validationActions", ())}
    return [(spec, name not in denying) for name, spec in specs if "validations" in spec]


def policy_faults(document: Document, resource: Resource, obj: Json, old: Json | None) -> Iterator[Fault]:
    """`obj` has its defaults, and meets its schema."""
    operation = "CREATE" if old is None else "UPDATE"
    for spec, warns in _policies():
        rules = spec["matchConstraints"]["resourceRules"]
        if any(resource.plural in rule["resources"] and operation in rule["operations"] for rule in rules):
            request = {"kind": {"kind": resource.kind}, "operation": operation}
            try:
                for message in _denials(spec, {"object": obj, "oldObject": old, "request": request}):
                    for part in _HEADING.sub("", message).split("; "):
                        yield document.fault(_locate(part, document.obj), part, warning=warns)
            except CannotEvaluate as error:
                yield document.fault(("spec",), f"only the hub can check its selectors ({error})", warning=True)


def _denials(spec: Json, inputs: Json) -> Iterator[str]:
    if not all(evaluate(each["expression"], **inputs) for each in spec.get("matchConditions", ())):
        return
    variables: Json = {}
    for each in spec.get("variables", ()):
        variables[each["name"]] = evaluate(each["expression"], variables=variables, **inputs)
    for each in spec["validations"]:
        if not evaluate(each["expression"], variables=variables, **inputs):
            worded = each.get("messageExpression")
            yield evaluate(worded, variables=variables, **inputs) if worded else each["message"]


def _locate(message: str, obj: Json) -> FieldPath:
    """The first field, in the part that the message is about, whose key or value the message quotes."""
    part = next((field for words, field in _PARTS.items() if words in message), None)
    if part is None:
        return ("metadata", "name") if "name" in message else ("spec",)
    fields = [(path, value) for path, value in walk(obj) if part in path]
    quoted = _QUOTED.findall(message)[:1]
    for path, value in fields:
        if any(isinstance(each, str) and orjson.dumps(each).decode() in quoted for each in (path[-1], value)):
            return path
    return fields[0][0] if fields else ("spec",)
