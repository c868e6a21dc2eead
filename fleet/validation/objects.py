"""What the API server would say to one object."""

import re
from collections.abc import Iterator
from functools import cache

from fleet.api import kinds
from fleet.api.meta import Json
from fleet.api.models import KINDS
from fleet.api.models.base import Kind
from fleet.api.openapi import structural_schema
from fleet.api.selectors import is_dns_label, is_dns_subdomain, is_label_key, is_label_value
from fleet.delivery.runs.plan import Unfit, check_strategy
from fleet.manifests.documents import Document, Fault, did_you_mean, walk
from fleet.manifests.parsing import UNRENDERED
from fleet.manifests.reader import PLACEHOLDER
from fleet.model.health_rules import HealthRule
from fleet.model.views.shares import DivisionPolicy
from fleet.model.views.window import Window
from fleet.scheduler.policy import Policy
from fleet.validation.contents import bundled_in, content_faults
from fleet.validation.policies import policy_faults
from fleet.validation.schema import Problem, check, defaulted

FLEET_KINDS = {(kind.resource.group, kind.resource.kind): kind for kind in KINDS}
_GROUPS = sorted({group for group, _ in FLEET_KINDS})
_LOOKS_LIKE_OURS = re.compile(r"(placement|cluster|scheduling|delivery)\W.*fleet|.*(kubernetes-fleet|fleetctl)")
_HELM = re.compile(r"\{\{-?\s*(\.(Values|Release|Chart)\b|include\b)")
_TEXT = {"type": "string"}
_UNCHECKED = (
    *("uid", "resourceVersion", "generation", "selfLink", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_METADATA: Json = {
    "type": "object",
    "properties": {
        **dict.fromkeys(("name", "generateName", "namespace"), _TEXT),
        "labels": {"type": "object", "additionalProperties": _TEXT},
        "annotations": {"type": "object", "additionalProperties": {}},
        "finalizers": {"type": "array", "items": _TEXT},
        "ownerReferences": {"type": "array", "items": {"type": "object"}},
        **{name: {} for name in _UNCHECKED},
    },
}


def fleet_kind(document: Document) -> Kind | None:
    return FLEET_KINDS.get((document.id.group, document.id.kind))


@cache
def _schema(kind: Kind) -> Json:
    return structural_schema(kind.model)


def with_defaults(obj: Json, kind: Kind) -> Json:
    """Without a status, which a manifest cannot set."""
    given = {name: value for name, value in obj.items() if name != "status" or not kind.has_status}
    stored: Json = defaulted(given, _schema(kind))
    return stored


def object_faults(document: Document, old: Json | None = None) -> list[Fault]:
    """Of a kind that is not Fleet's, only the metadata is checked. With `old`, this is an update."""
    kind = fleet_kind(document)
    problems = [*_api_problems(document, kind), *_metadata_problems(document.obj["metadata"], kind is not None)]
    of_contents = [] if problems else list(content_faults(document))
    if kind is None:
        return [*(document.fault(*problem) for problem in problems), *of_contents, *_template_warnings(document)]
    of_contents += [fault for each in bundled_in(document) for fault in object_faults(each)]
    obj, old = with_defaults(document.obj, kind), old and with_defaults(old, kind)
    obj["metadata"] = {"name": document.id.name or f"{obj['metadata'].get('generateName')}xxxxx"}
    problems += check(obj, _schema(kind), old)
    if problems:
        return [document.fault(*each) for each in problems]
    return [*of_contents, *policy_faults(document, kind.resource, obj, old)] or [
        document.fault(*each) for each in _unusable(obj, kind)
    ]


def _unusable(obj: Json, kind: Kind) -> Iterator[Problem]:
    """What the API server admits, and the hub cannot read."""
    if kind.resource == kinds.HEALTH_RULE:
        faults = HealthRule.of(obj).faults()
        yield from ((("spec", field), fault) for field, fault in faults.items())
    elif kind.resource == kinds.MAINTENANCE_WINDOW and (fault := Window.of(obj).fault):
        yield ("spec",), fault
    elif kind.resource in (kinds.CLUSTER_SCOPED.placement, kinds.NAMESPACED.placement):
        policy = obj["spec"].get("policy") or {}
        division = DivisionPolicy.from_wire(policy.get("replicas"))
        if fault := Policy.from_wire(policy).error or (division.fault if division else ""):
            yield ("spec", "policy"), fault
    elif kind.resource in (kinds.CLUSTER_SCOPED.strategy, kinds.NAMESPACED.strategy):
        try:
            check_strategy(obj["spec"])
        except Unfit as unfit:
            yield ("spec", "stages"), str(unfit)


def _api_problems(document: Document, kind: Kind | None) -> Iterator[Problem]:
    group, version, name = document.id[:3]
    if kind is not None:
        if version not in kind.versions:
            yield ("apiVersion",), f"{name} has no version {version}; did you mean {kind.resource.api_version}?"
        return
    same_name = [each.resource for each in KINDS if each.resource.kind == name]
    if same_name and (name.endswith("ResourcePlacement") or _LOOKS_LIKE_OURS.match(group or version)):
        yield ("apiVersion",), f"{name} is not in this API group; did you mean {same_name[0].api_version}?"
    elif group in _GROUPS:
        known = [each for its_group, each in FLEET_KINDS if its_group == group]
        yield ("kind",), f"{group} has no such kind{did_you_mean(name, known)}"


def _metadata_problems(given: Json, is_fleet_kind: bool) -> Iterator[Problem]:
    metadata = defaulted(given, _METADATA)
    if problems := check({"metadata": metadata}, {"properties": {"metadata": _METADATA}}):
        yield from problems
        return
    name, namespace = metadata.get("name", ""), metadata.get("namespace", "")
    if not name and not metadata.get("generateName"):
        yield ("metadata", "name"), "this field is required"
    elif name and is_fleet_kind and not is_dns_subdomain(name):
        yield (
            ("metadata", "name"),
            "must be lower-case letters, digits, '-' and '.', with a letter or digit at each end",
        )
    if namespace and not is_dns_label(namespace):
        yield ("metadata", "namespace"), "must be at most 63 lower-case letters, digits and '-'"
    for field in ("labels", "annotations"):
        for key, value in metadata.get(field, {}).items():
            if not is_label_key(key if field == "labels" else key.lower()):
                yield ("metadata", field, key), "this is not a legal key: an optional domain and '/', then a name"
            elif not isinstance(value, str):
                yield ("metadata", field, key), "must be text; put it in quotes"
            elif field == "labels" and not is_label_value(value):
                yield ("metadata", field, key), "must be at most 63 letters, digits, '-', '_' and '.'"


def _template_warnings(document: Document) -> Iterator[Fault]:
    """Only warnings, because alerting rules, scripts and Helm values hold templates on purpose."""
    for path, value in walk(document.obj.get("spec"), ("spec",)):
        if isinstance(value, str) and (
            _HELM.search(value) or (path[-1] == "image" and PLACEHOLDER.search(value[:1000]))
        ):
            yield document.fault(path, UNRENDERED, warning=True)
