"""Backs objects up and restores them as Velero does: with new UIDs and its labels, and no owners or status."""

from fleet.api import kinds
from tests.harness import eventually
from tests.harness.kube import Refused
from tests.soak.world import is_terminating

# What is owned comes before its owner, so that losing them leaves the garbage collector nothing to do.
_KINDS = [
    kinds.WORK,
    *(
        kind
        for family in (kinds.CLUSTER_SCOPED, kinds.NAMESPACED)
        for kind in (family.binding, family.policy_snapshot, family.resource_snapshot, family.placement)
    ),
    *("InternalMemberCluster", "RoleBinding", "Role", "ConfigMap", "Deployment", "Namespace", "MemberCluster"),
]
_KEPT = ("name", "namespace", "labels", "annotations", "finalizers")
_MARKS = {"velero.io/backup-name": "nightly", "velero.io/restore-name": "nightly-1"}


def take(hub, namespaces, prefix):
    """The member clusters, these namespaces with their contents, and whatever has a name that starts with `prefix`."""

    def wanted(obj):
        name, namespace = obj["metadata"]["name"], obj["metadata"].get("namespace")
        chosen = name.startswith(prefix) or {name, namespace} & namespaces or obj["kind"] == "MemberCluster"
        return chosen and name != "kube-root-ca.crt"

    return [each for kind in _KINDS for each in hub.list(kind) if wanted(each)]


def lose(hub, objects):
    for obj in objects:
        if obj["metadata"].get("finalizers"):
            hub.patch(obj, {"metadata": {"finalizers": None}})
        hub.delete(obj, missing_ok=True)
        if obj["kind"] == "Namespace":
            eventually(lambda obj=obj: _finalize(hub, obj))


def _finalize(hub, namespace):
    path = hub.path("Namespace", namespace["metadata"]["name"])
    return hub.request("PUT", f"{path}/finalize", hub.refresh(namespace) | {"spec": {}})


def restore(hub, objects, rng, *, keep_owners=False):
    """In random order, but for namespaces, which must exist before their contents. What exists is passed over."""
    fields = (*_KEPT, "ownerReferences") if keep_owners else _KEPT
    shuffled = rng.sample(objects, len(objects))
    for obj in sorted(shuffled, key=lambda each: each["kind"] != "Namespace"):
        if not is_terminating(obj):
            metadata = {field: value for field, value in obj["metadata"].items() if field in fields}
            metadata["labels"] = metadata.get("labels", {}) | _MARKS
            body = {field: value for field, value in obj.items() if field != "status"} | {"metadata": metadata}
            # What belongs to the shared members must outlive the test.
            try:
                (hub if _is_the_tests_own(obj) else hub.scoped()).create(body)
            except Refused as refusal:
                if refusal.status != 409:
                    raise


def _is_the_tests_own(obj):
    where = obj["metadata"].get("namespace") or obj["metadata"]["name"]
    return obj["kind"] != "MemberCluster" and not where.startswith("fleet-")
