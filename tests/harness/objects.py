"""Manifests of overrides, envelopes and custom kinds, and short readers of what the hub made of them."""

from fleet.sandbox.nodes import KEEP_RUNNING
from tests.harness.builders import manifest

API = "placement.kubernetes-fleet.io/v1beta1"
PREFIX = "kubernetes-fleet.io/"


def rule(*patches, labels=None):
    """Each patch is `(op, path[, value])`. With none, the object is withheld."""
    terms = [{"labelSelector": {"matchLabels": labels}}] if labels else []
    operations = [dict(zip(("op", "path", "value"), patch, strict=False)) for patch in patches]
    action = {"jsonPatchOverrides": operations} if patches else {"overrideType": "Delete"}
    return {"clusterSelector": {"clusterSelectorTerms": terms}, **action}


def override(name, target, *rules, placement=None):
    """A ResourceOverride if `target` is namespaced, and else a ClusterResourceOverride."""
    group, _, version = target["apiVersion"].rpartition("/")
    selector = {"group": group, "version": version, "kind": target["kind"], "name": target["metadata"]["name"]}
    namespace = target["metadata"].get("namespace", "")
    spec = {"resourceSelectors" if namespace else "clusterResourceSelectors": [selector]}
    spec |= {"policy": {"overrideRules": list(rules)}} | ({"placement": placement} if placement else {})
    return manifest(API, "ResourceOverride" if namespace else "ClusterResourceOverride", name, namespace, spec=spec)


def envelope(name, namespace, **data):
    return manifest(API, "ResourceEnvelope" if namespace else "ClusterResourceEnvelope", name, namespace, data=data)


def custom_kind(group, kind="Widget", versions=("v1",), **metadata):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [
        {"name": each, "served": True, "storage": each == versions[0], "schema": schema, "subresources": {"status": {}}}
        for each in versions
    ]
    plural = kind.lower() + "s"
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": served}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec, **metadata)


def names_of(objects):
    return sorted(each["metadata"]["name"] for each in objects)


def entries(placement):
    """A placement's per-cluster statuses, by cluster."""
    return {each.get("clusterName"): each for each in placement["status"].get("placementStatuses", ())}


def rolling(unavailable, surge="25%", period=0):
    return {"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge, "unavailablePeriodSeconds": period}}


def event_messages(hub, obj, reason):
    found = hub.list("v1/Event", fields=f"involvedObject.uid={obj['metadata']['uid']},reason={reason}")
    return [each["message"] for each in found]


def is_going(found):
    """For a namespace, which lingers for a few seconds once it is deleted."""
    return found is None or "deletionTimestamp" in found["metadata"]


def job(name, namespace, image="task:1", *, runs_on=False, annotations=None, **spec):
    """On simulated nodes it ends at once unless it `runs_on`, and fails with an image tagged `broken`."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}
    template = {"metadata": {"annotations": {KEEP_RUNNING: "true"} if runs_on else {}}, "spec": pod}
    spec |= {"backoffLimit": 0, "template": template}
    return manifest("batch/v1", "Job", name, namespace, annotations=annotations, spec=spec)


def image_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]["image"]
