"""Exports of hubs, written by hand."""

import base64
import json

import yaml

from fleet.api import kinds, names
from fleet.api.catalog import Catalog
from fleet.api.meta import Key, ObjectId, Resource
from fleet.api.models import KINDS
from fleet.api.policy_hash import policy_hash
from fleet.api.strategy import ApplyStrategy
from fleet.api.times import format_time
from fleet.manifests.documents import Document
from fleet.planning.digests import without_secrets
from fleet.planning.hub_copy import HubCopy
from fleet.planning.merging import authored, with_common_defaults
from fleet.setup.objects import DEPLOYMENT
from fleet.validation.objects import fleet_kind, with_defaults
from tests.scheduler import builders

SERVICE = Resource("", "v1", "Service", "services", True)
BUILT_IN = (SERVICE, kinds.NAMESPACE, kinds.CONFIG_MAP, kinds.SECRET, kinds.CRD, DEPLOYMENT)
SCALERS = [Resource("autoscaling", each, "HorizontalPodAutoscaler", "scalers", True) for each in ("v2", "v1")]


def member(name, labels=None, **status):
    obj = builders.member(name, labels, **status) | {"apiVersion": kinds.MEMBER_CLUSTER.api_version}
    obj["spec"]["identity"] = {"kind": "User", "name": name}
    return obj


def scheduled(placement, clusters):
    """The policy snapshot and the bindings of a cluster-scoped placement that is available on these clusters."""
    name, family = placement["metadata"]["name"], kinds.CLUSTER_SCOPED
    policy = with_defaults(placement, fleet_kind(Document(placement)))["spec"].get("policy")
    labels = {names.PARENT_PLACEMENT: name}
    spec = {"policyHash": base64.b64encode(policy_hash(policy).encode()).decode()}
    yield family.policy_snapshot.new(
        Key("", f"{name}-0"), metadata={"labels": labels | {names.IS_LATEST: "true"}}, spec=spec
    )
    at = format_time(builders.NOW - 600)
    steps = ("RolloutStarted", "Overridden", "WorkSynchronized", "Applied", "Available")
    status = {"status": "True", "message": "", "lastTransitionTime": at, "observedGeneration": 2}
    for cluster in clusters:
        metadata = {"labels": labels, "uid": f"{name}-{cluster}", "generation": 2, "creationTimestamp": at}
        spec = {
            "state": "Bound",
            "requests": (policy or {}).get("requests", {}),
            "targetCluster": cluster,
            "resourceSnapshotName": names.resource_snapshot_name(name, 0),
            "applyStrategy": ApplyStrategy().to_wire(),
            "schedulingPolicySnapshotName": f"{name}-0",
            "clusterDecision": {"clusterName": cluster, "selected": True, "reason": ""},
        }
        conditions = [{"type": step, "reason": step} | status for step in steps]
        yield family.binding.new(
            Key("", f"{name}-{cluster}"), metadata=metadata, spec=spec, status={"conditions": conditions}
        )


def write_export(path, objects, bookkeeping=(), **fields):
    state = HubCopy(builders.NOW, Catalog(), bookkeeping=list(bookkeeping), **fields)
    for resource in (*BUILT_IN, *SCALERS, *(kind.resource for kind in KINDS)):
        state.catalog.add(resource)
    for obj in objects:
        id_ = ObjectId.of(obj)
        state.applied[id_] = authored(obj, id_)
        live = with_common_defaults(authored(obj, id_))
        live = with_defaults(live, kind) if (kind := fleet_kind(Document(obj))) else live
        state.objects[id_] = live | ({"status": obj["status"]} if "status" in obj else {})
    path.write_text(json.dumps(without_secrets(state).to_wire()))
    return path


def write_manifests(path, objects):
    path.write_text(yaml.dump_all(objects, Dumper=yaml.CSafeDumper))
    return path
