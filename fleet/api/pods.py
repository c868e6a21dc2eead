"""Finds the pods that an object describes, whatever its kind, and what they use."""

from collections.abc import Iterator
from typing import Any

from fleet.api.meta import Json

Reference = tuple[str, str]
"""The kind and name of a core object in the same namespace."""

_CONFIG_MAP, _SECRET = "ConfigMap", "Secret"
# By a field of a pod's spec, at any depth: the kind that it names, and the fields below it that hold the name.
_NAMING = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), (_CONFIG_MAP, ("name",))),
    **dict.fromkeys(("secretRef", "secretKeyRef", "nodePublishSecretRef"), (_SECRET, ("name",))),
    "secret": (_SECRET, ("name", "secretName")),
    "imagePullSecrets": (_SECRET, ("name",)),
    "persistentVolumeClaim": ("PersistentVolumeClaim", ("claimName",)),
}


def may_have_pods(body: bytes) -> bool:
    """A quick look at compact JSON."""
    return b'"containers":[' in body


def pod_templates(node: Any) -> Iterator[Json]:
    """Each map whose `spec` has containers. A Pod is its own."""
    if isinstance(node, dict):
        if isinstance(spec := node.get("spec"), dict) and isinstance(spec.get("containers"), list):
            yield node
        else:
            for field, value in node.items():
                yield from pod_templates(value) if field not in ("metadata", "status") else ()
    elif isinstance(node, list):
        for item in node:
            yield from pod_templates(item)


def containers_of(obj: Json) -> Iterator[Json]:
    """Those that name an image."""
    for template in pod_templates(obj):
        for field in ("initContainers", "containers"):
            yield from (each for each in _maps(template["spec"].get(field)) if isinstance(each.get("image"), str))


def references_of(obj: Json) -> set[Reference]:
    """What its pods name. A ServiceAccount names the Secrets that they pull images with."""
    if obj.get("kind") == "ServiceAccount":
        return set(_named({"imagePullSecrets": obj.get("imagePullSecrets")}))
    specs = [each["spec"] for each in pod_templates(obj)]
    accounts = (each.get("serviceAccountName") or each.get("serviceAccount") for each in specs)
    return {*_named(specs), *(("ServiceAccount", each) for each in accounts if isinstance(each, str) and each)}


def annotate(template: Json, key: str, value: str) -> None:
    """Malformed metadata stays as it is, for the member to refuse."""
    metadata = template["metadata"] = template.get("metadata") or {}
    if isinstance(metadata, dict) and isinstance(annotations := metadata.get("annotations") or {}, dict):
        metadata["annotations"] = annotations | {key: value}


def _named(node: Any) -> Iterator[Reference]:
    for field, value in (pair for each in _maps(node) for pair in each.items()):
        kind, name_fields = _NAMING.get(field, ("", ()))
        names = (each.get(name_field) for each in _maps(value) for name_field in name_fields)
        yield from ((kind, name) for name in names if isinstance(name, str) and name)
        yield from _named(value)


def _maps(node: Any) -> list[Json]:
    return [each for each in (node if isinstance(node, list) else [node]) if isinstance(each, dict)]
