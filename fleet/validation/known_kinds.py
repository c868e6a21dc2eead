"""The kinds that are known with no cluster to ask: Kubernetes' common ones, Fleet's, and those of the CRDs at hand."""

from collections.abc import Iterator

from fleet.api import kinds
from fleet.api.meta import Json
from fleet.manifests.documents import Document, Fault, did_you_mean
from fleet.validation.objects import FLEET_KINDS

# The groups whose kinds are all listed, so that any other is a mistake. Each has only v1. Cluster-scoped, namespaced.
BUILT_IN = {
    "": (
        "Namespace Node PersistentVolume",
        "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController "
        "ResourceQuota Secret Service ServiceAccount",
    ),
    "apps": ("", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    "batch": ("", "CronJob Job"),
    "policy": ("", "PodDisruptionBudget"),
    "rbac.authorization.k8s.io": ("ClusterRole ClusterRoleBinding", "Role RoleBinding"),
    "apiextensions.k8s.io": ("CustomResourceDefinition", ""),
}
KnownKinds = dict[tuple[str, str], tuple[bool, tuple[str, ...]]]
"""By group and kind: whether it is namespaced, and its versions."""


def definition_in(obj: Json) -> tuple[str, str, bool, tuple[str, ...]] | None:
    """The group, kind, scope and served versions that a well-formed CRD defines."""
    match obj:
        case {
            "kind": kinds.CRD.kind,
            "spec": {"group": str(group), "names": {"kind": str(kind)}, "scope": scope, "versions": list(versions)},
        }:
            served = [str(each.get("name")) for each in versions if isinstance(each, dict) and each.get("served")]
            return group, kind, scope == "Namespaced", tuple(served)
    return None


def known_kinds(documents: list[Document]) -> KnownKinds:
    known: KnownKinds = {key: (kind.resource.namespaced, kind.versions) for key, kind in FLEET_KINDS.items()}
    for group, scopes in BUILT_IN.items():
        known |= {(group, kind): (bool(at), ("v1",)) for at, names in enumerate(scopes) for kind in names.split()}
    for group, kind, namespaced, versions in filter(None, (definition_in(each.obj) for each in documents)):
        known[group, kind] = namespaced, versions
    return known


def misspelt_kind(document: Document, known: KnownKinds) -> Iterator[Fault]:
    group, kind = document.id.group, document.id.kind
    if group in BUILT_IN and (group, kind) not in known:
        choices = [each for its_group, each in known if its_group == group]
        hint = did_you_mean(kind, choices, "check the apiVersion")
        yield document.fault(("kind",), f"{document.obj['apiVersion']} has no such kind{hint}")
