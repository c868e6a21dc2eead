"""Gives each manifest the namespace that `kubectl apply -n` would, with no cluster to ask."""

import re
from collections.abc import Mapping

from fleet.api.meta import Json, ObjectId
from fleet.api.wording import listed
from fleet.member.objects.merging import is_built_in
from fleet.validation.known_kinds import KnownKinds

# Kubernetes' own, besides those that validation knows. Its other kinds are namespaced.
_CLUSTER_SCOPED = """
    APIService CSIDriver CSINode CertificateSigningRequest ClusterTrustBundle DeviceClass FlowSchema GatewayClass
    IPAddress IngressClass MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
    PodSecurityPolicy PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass ServiceCIDR StorageClass
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment
    VolumeAttributesClass VolumeGroupSnapshotClass VolumeSnapshotClass VolumeSnapshotContent
"""


def fill_namespaces(objects: list[Json], namespace: str, known: KnownKinds, given: Mapping[str, bool]) -> list[str]:
    """In place. `given` says by kind whether it is namespaced. Returns notes on what it had to guess."""
    guessed: dict[bool, set[str]] = {True: set(), False: set()}
    for obj in objects:
        id_ = ObjectId.of(obj)
        namespaced = given.get(id_.kind, _is_namespaced(obj, known))
        if namespaced is None:
            namespaced = bool(id_.namespace) or not re.match("Cluster[A-Z]", id_.kind)
            guessed[namespaced] |= set() if id_.namespace else {id_.kind}
        if namespaced:
            obj["metadata"]["namespace"] = id_.namespace or namespace
        else:
            obj["metadata"].pop("namespace", None)
    advice = {
        True: f"put in the namespace {namespace}; otherwise use --cluster-scoped",
        False: "taken to be cluster-scoped; otherwise use --namespaced",
    }
    return [f"With no CRD here, {listed(sorted(kinds), 10)}: {advice[key]}." for key, kinds in guessed.items() if kinds]


def _is_namespaced(obj: Json, known: KnownKinds) -> bool | None:
    id_ = ObjectId.of(obj)
    if (id_.group, id_.kind) in known:
        return known[id_.group, id_.kind][0]
    if id_.kind in _CLUSTER_SCOPED.split() and id_.group.endswith((".k8s.io", "policy")):
        return False
    return True if is_built_in(obj) else None
