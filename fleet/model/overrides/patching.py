"""Applies overrides to one object for one cluster. Pure."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import jsonpatch
from jsonpointer import JsonPointer, JsonPointerException

from fleet.api.meta import Json, ObjectId
from fleet.api.pods import pod_templates
from fleet.api.selectors import InvalidSelector
from fleet.model.overrides.images import rewrite_images
from fleet.model.overrides.matching import LABEL_VARIABLE, NAME_VARIABLE, rule_matches
from fleet.model.overrides.merge_patch import BadPatch, merged
from fleet.model.views.override import OverrideSnapshot

_LABEL_REFERENCE = re.compile(re.escape(LABEL_VARIABLE) + r"([^}]*)(\})?")
_NEGATIVE_INDEX = re.compile(r"-[1-9][0-9]*")


class OverrideFailed(Exception):
    """The message never quotes the object, which may be a Secret."""


class _Refused(Exception):
    pass


def overridden(
    obj: Json, overrides: Iterable[OverrideSnapshot], cluster: str, labels: Mapping[str, str]
) -> Json | None:
    """`obj` is consumed, and all `overrides` hit it. None if it is withheld from this cluster."""
    id_ = ObjectId.of(obj)
    for override in overrides:
        try:
            if override.spec.fault:
                raise _Refused(override.spec.fault)
            for rule in override.spec.rules:
                if not rule_matches(rule, labels):
                    continue
                if rule.get("overrideType") == "Delete":
                    return None
                for operation in rule.get("jsonPatchOverrides") or ():
                    _apply(obj, operation["op"], operation["path"], _filled(operation.get("value"), cluster, labels))
                if patch := rule.get("mergePatch"):
                    obj = _merge(obj, _filled(patch, cluster, labels))
                if rewrites := rule.get("images"):
                    rewrite_images(obj, _filled(rewrites, cluster, labels))
        except (_Refused, BadPatch, InvalidSelector) as error:
            culprit = f"the override {override.override} (snapshot {override.meta.name})"
            raise OverrideFailed(f"{culprit} fails on {id_} for {cluster}: {error}") from None
    return obj


def _merge(obj: Json, patch: Json) -> Json:
    metadata = patch.get("metadata", {})
    only_labels = isinstance(metadata, dict) and metadata.keys() <= {"labels", "annotations"}
    if not only_labels or patch.keys() & {"apiVersion", "kind", "$patch"}:
        raise _Refused("a mergePatch cannot change the object's identity, or replace it whole")
    result: Json = merged(obj, patch)
    if added := _imageless(result) - _imageless(obj):
        raise _Refused(
            f"the mergePatch names the container {min(added)}, which the object lacks, and gives it no image"
        )
    return result


def _imageless(obj: Json) -> set[str]:
    lists = (
        template["spec"].get(field) for template in pod_templates(obj) for field in ("containers", "initContainers")
    )
    containers = (each for found in lists if isinstance(found, list) for each in found if isinstance(each, dict))
    return {str(each.get("name")) for each in containers if "image" not in each}


def _apply(obj: Json, op: str, path: str, value: Any) -> None:
    try:
        parts = JsonPointer(path).parts
        # Admission refuses these too. Were it bypassed, a tenant could send an object to another namespace.
        in_metadata = parts[:1] == ["metadata"] and parts[1:2] not in (["labels"], ["annotations"])
        if not parts or parts[0] in ("kind", "apiVersion") or in_metadata:
            raise _Refused(f"{path or 'the whole object'} is part of the object's identity and cannot be overridden")
        pointer = JsonPointer.from_parts(_with_plain_indexes(obj, parts, op))
        jsonpatch.apply_patch(obj, [{"op": op, "path": pointer.path, "value": value}], in_place=True)
    except (jsonpatch.JsonPatchException, JsonPointerException, TypeError, LookupError):
        missing = "its parent does not exist" if op == "add" else "there is no such field"
        raise _Refused(f"cannot {op} {path}: {missing}") from None


def _with_plain_indexes(obj: Json, parts: list[str], op: str) -> list[str]:
    """Negative list indexes count from the end, which KubeFleet accepts though the RFC does not."""
    node: Any = obj
    plain = []
    for depth, part in enumerate(parts, start=1):
        last = depth == len(parts)
        if isinstance(node, list) and _NEGATIVE_INDEX.fullmatch(part):
            part = str(len(node) + int(part) + (last and op == "add"))
        elif not isinstance(node, list | dict):
            raise LookupError(part)
        plain.append(part)
        if not last:
            node = JsonPointer.from_parts([part]).resolve(node)
    return plain


def _filled(value: Any, cluster: str, labels: Mapping[str, str]) -> Any:
    """A copy of `value` with the variables replaced."""

    def label(reference: re.Match[str]) -> str:
        key, closed = reference.groups()
        if not closed:
            raise _Refused(f"a variable that starts with {LABEL_VARIABLE} lacks its closing brace")
        if key not in labels:
            raise _Refused(f"a variable needs the label {key}, which the cluster lacks")
        return labels[key]

    if isinstance(value, str):
        return _LABEL_REFERENCE.sub(label, value.replace(NAME_VARIABLE, cluster))
    if isinstance(value, list):
        return [_filled(each, cluster, labels) for each in value]
    if isinstance(value, dict):
        return {_filled(key, cluster, labels): _filled(each, cluster, labels) for key, each in value.items()}
    return value
