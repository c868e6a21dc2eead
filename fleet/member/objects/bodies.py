"""The JSON of an object, and the form in which it is sent to the member."""

from typing import Any

from fleet.api import names
from fleet.api.meta import Json
from fleet.api.secrets import encoded

SERVER_METADATA = frozenset(
    {"uid", "resourceVersion", "generation", "selfLink", "managedFields", "ownerReferences"}
    | {"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"}
)
_LOCAL_ANNOTATIONS = frozenset(
    {names.KUBECTL_LAST_APPLIED, "deployment.kubernetes.io/revision"} | {names.SPEC_HASH, names.LAST_APPLIED}
)


def is_secret(obj: Json) -> bool:
    return (obj.get("apiVersion"), obj.get("kind")) == ("v1", "Secret")


def sanitized(manifest: Json) -> Json:
    """The manifest without what belongs to the cluster that it was read from."""
    metadata = {field: value for field, value in manifest["metadata"].items() if field not in SERVER_METADATA}
    annotations = metadata.pop("annotations", None) or {}
    if kept := {key: value for key, value in annotations.items() if key not in _LOCAL_ANNOTATIONS}:
        metadata["annotations"] = kept
    return as_stored({field: value for field, value in manifest.items() if field != "status"} | {"metadata": metadata})


def without_computed(obj: Json) -> Json:
    """Each cluster fills in the rules of an aggregated ClusterRole itself, and would fight us over them."""
    if obj["kind"] == "ClusterRole" and obj.get("aggregationRule"):
        return {field: value for field, value in obj.items() if field != "rules"}
    return obj


def as_stored(obj: Json) -> Json:
    """A Secret's `stringData` is never read back, so it could be neither compared nor removed."""
    text, data = obj.get("stringData"), obj.get("data") or {}
    if not is_secret(obj) or not isinstance(text, dict) or not isinstance(data, dict):
        return obj
    if not all(isinstance(value, str) for value in text.values()):
        return obj
    added = {key: encoded(value) for key, value in text.items()}
    return {field: value for field, value in obj.items() if field != "stringData"} | {"data": data | added}


def annotations_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def with_metadata(obj: Json, **fields: Any) -> Json:
    return obj | {"metadata": obj["metadata"] | fields}
