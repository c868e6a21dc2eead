"""Tells what a user wrote from what the hub's controllers and tools added. Pure."""

from typing import Any

from fleet.api import names
from fleet.api.meta import Json, ObjectId

_CONTROLLERS = ("kube-controller-manager", "k3s")
_RESTORED = "velero.io/restore-name"
_SERVER_METADATA = (
    *("resourceVersion", "generation", "uid", "selfLink", "finalizers"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "ownerReferences"),
)
# A tool on the member would take the copy for its own, and a restore of the hub would start a rollout everywhere.
_TRACKING = {
    "annotations": (
        *(names.KUBECTL_LAST_APPLIED, "deployment.kubernetes.io/revision"),
        *("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id"),
    ),
    "labels": (
        *("velero.io/backup-name", _RESTORED, "argocd.argoproj.io/instance"),
        *(f"{tool}.toolkit.fluxcd.io/{field}" for tool in ("kustomize", "helm") for field in ("name", "namespace")),
    ),
}
_BOUND_BY_HUB = "pv.kubernetes.io/bound-by-controller"
_BINDING_ANNOTATIONS = (
    *(_BOUND_BY_HUB, "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/migrated-to"),
    *(f"volume.kubernetes.io/{each}" for each in ("storage-provisioner", "storage-resizer", "selected-node")),
    "volume.beta.kubernetes.io/storage-provisioner",
)
_JOB_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_SLICE_CONTROLLERS = ("endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io")
_TEMPLATE_HASHES = ("pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash")
_EVERYWHERE = "every cluster makes its own"


def why_left_out(obj: Json) -> str:
    """Empty for an object that may be placed."""
    metadata, id_ = obj["metadata"], ObjectId.of(obj)
    labels, annotations = (metadata.get(field) or {} for field in ("labels", "annotations"))
    if metadata.get("deletionTimestamp"):
        return "it is being deleted"
    match id_.group, id_.kind:
        case "apps", "ReplicaSet" | "ControllerRevision" if metadata.get("ownerReferences"):
            return _EVERYWHERE
        # Velero restores objects without their owners, so these are known by their controllers' marks.
        case "apps", "ReplicaSet" | "ControllerRevision" if _RESTORED in labels and labels.keys() & _TEMPLATE_HASHES:
            return _EVERYWHERE
        case "batch", "Job" if _RESTORED in labels and "batch.kubernetes.io/cronjob-scheduled-timestamp" in annotations:
            return "a CronJob on the hub made it before the backup"
        case "", "ConfigMap" if id_.name == "kube-root-ca.crt":
            return _EVERYWHERE
        case "", "ServiceAccount" if id_.name == "default":
            return _EVERYWHERE
        case "", "Secret" if obj.get("type") == "kubernetes.io/service-account-token":
            return "it holds a token for the hub; in an envelope or a Bundle, each member fills in its own"
        case "", "Secret" if obj.get("type") == "helm.sh/release.v1":
            return "it is Helm's record of a release on the hub"
        case "", "Endpoints" if (
            is_made_by_hub(obj) or labels.get("endpoints.kubernetes.io/managed-by") == "endpoint-controller"
        ):
            return _EVERYWHERE
        case "", "PersistentVolumeClaim" if is_made_by_hub(obj):
            return "the hub made it for a StatefulSet, and " + _EVERYWHERE
        case "", "PersistentVolume" if "pv.kubernetes.io/provisioned-by" in annotations:
            return "the hub provisioned it for one of its own claims"
        case "discovery.k8s.io", "EndpointSlice" if (
            labels.get("endpointslice.kubernetes.io/managed-by") in _SLICE_CONTROLLERS
        ):
            return _EVERYWHERE
    return ""


def is_made_by_hub(obj: Json) -> bool:
    """For the two kinds that Kubernetes' controllers make with no owner reference."""
    if obj["kind"] == "Endpoints":
        return not _was_written(obj, "f:subsets")
    return obj["kind"] == "PersistentVolumeClaim" and not _was_written(obj, "f:spec", "f:accessModes", in_doubt=True)


def as_written(obj: Json) -> Json:
    """Remove, in place, what belongs to the hub's copy of an object."""
    drop_choices_of_hub(obj)
    obj.pop("status", None)
    metadata, spec = obj["metadata"], obj.get("spec") or {}
    match obj["apiVersion"], obj["kind"]:
        case "v1", "Service" if spec.get("clusterIP") != "None":
            _drop(spec, "clusterIP", "clusterIPs")
        case "v1", "PersistentVolumeClaim" | "PersistentVolume":
            if _BOUND_BY_HUB in (metadata.get("annotations") or {}):
                _drop(spec, "volumeName", "claimRef")
            _drop(spec.get("claimRef"), "uid", "resourceVersion")
            _drop(metadata.get("annotations"), *_BINDING_ANNOTATIONS)
        case "batch/v1", "Job" if not spec.get("manualSelector"):
            template = (spec.get("template") or {}).get("metadata") or {}
            _drop((spec.get("selector") or {}).get("matchLabels"), *_JOB_UID_LABELS)
            _drop(template.get("labels"), *_JOB_UID_LABELS)
            _drop(metadata.get("labels"), *_JOB_UID_LABELS)
            _drop(template, "creationTimestamp")
    _drop(metadata, *_SERVER_METADATA)
    for field, unwanted in _TRACKING.items():
        _drop(metadata.get(field), *unwanted)
        if not metadata.get(field):
            _drop(metadata, field)
    return obj


def idle_leftovers(obj: Json) -> Json | None:
    """What 0.1.0 placed of the hub's and that is worth no rollout to take away, as a merge patch."""
    match obj:
        case {"apiVersion": "v1", "kind": "Service", "spec": {"ipFamilies": families}}:
            return {"spec": {"ipFamilies": families}}
        case {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"labels": dict(labels)}}:
            return {"metadata": {"labels": {key: labels[key] for key in _JOB_UID_LABELS if key in labels}}}
    return None


def drop_choices_of_hub(obj: Json) -> None:
    """Remove the values that only `managedFields` can tell from a user's."""
    spec = obj.get("spec") or {}
    match obj["apiVersion"], obj["kind"]:
        case "v1", "Service":
            for field in ("ipFamilies", "healthCheckNodePort"):
                if not _was_written(obj, "f:spec", f"f:{field}"):
                    _drop(spec, field)
            for port in spec.get("ports") or ():
                key = f'k:{{"port":{port.get("port")},"protocol":"{port.get("protocol", "TCP")}"}}'
                if not _was_written(obj, "f:spec", "f:ports", key, "f:nodePort"):
                    _drop(port, "nodePort")
        case "v1", "PersistentVolumeClaim" if not _was_written(obj, "f:spec", "f:storageClassName", in_doubt=True):
            _drop(spec, "storageClassName")


def _was_written(obj: Json, *path: str, in_doubt: bool = False) -> bool:
    """By someone other than a controller. All of a manifest was, and `in_doubt` answers where there is no record."""
    metadata = obj["metadata"]
    if not (entries := metadata.get("managedFields")):
        return in_doubt or "resourceVersion" not in metadata
    return any(_has(each.get("fieldsV1"), path) for each in entries if each.get("manager") not in _CONTROLLERS)


def _has(fields: Any, path: tuple[str, ...]) -> bool:
    return not path or (isinstance(fields, dict) and path[0] in fields and _has(fields[path[0]], path[1:]))


def _drop(fields: Json | None, *unwanted: str) -> None:
    if fields:
        for name in unwanted:
            fields.pop(name, None)
