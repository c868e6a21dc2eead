"""A manifest as a Work lists it: which object it names, when it is applied, and what is wrong with it."""

from contextlib import suppress
from dataclasses import dataclass
from sys import intern
from typing import Any, NamedTuple, Self

import orjson
from isal import isal_zlib

from fleet.api.directives import wave_of
from fleet.api.keeping import asks_to_stay
from fleet.api.kinds import AUTOSCALER
from fleet.api.meta import Json, Key, ObjectId, split_api_version

GroupKind = tuple[str, str]
NAMESPACE_KIND = ("", "Namespace")
JOB_KIND = ("batch", "Job")
CRD_KIND = ("apiextensions.k8s.io", "CustomResourceDefinition")

_TIERS = (
    "Namespace PriorityClass.scheduling.k8s.io",
    "NetworkPolicy.networking.k8s.io ResourceQuota LimitRange PodSecurityPolicy.policy PodDisruptionBudget.policy "
    "ServiceAccount Secret ConfigMap StorageClass.storage.k8s.io PersistentVolume PersistentVolumeClaim "
    "CustomResourceDefinition.apiextensions.k8s.io IngressClass.networking.k8s.io",
    "ClusterRole.rbac.authorization.k8s.io Role.rbac.authorization.k8s.io",
    "ClusterRoleBinding.rbac.authorization.k8s.io RoleBinding.rbac.authorization.k8s.io",
    "Service DaemonSet.apps Pod ReplicationController ReplicaSet.apps Deployment.apps StatefulSet.apps "
    "HorizontalPodAutoscaler.autoscaling Job.batch CronJob.batch Ingress.networking.k8s.io",
    "APIService.apiregistration.k8s.io ValidatingWebhookConfiguration.admissionregistration.k8s.io "
    "MutatingWebhookConfiguration.admissionregistration.k8s.io",
)
_TIER_OF = {
    (name.partition(".")[2], name.partition(".")[0]): tier
    for tier, kinds in enumerate(_TIERS)
    for name in kinds.split()
}


class Identity(NamedTuple):
    """Names an object, whichever API version it is read through."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Json) -> Self:
        group, _, kind, namespace, name = ObjectId.of(obj)
        return cls(group, kind, namespace, name)

    @classmethod
    def from_wire(cls, identifier: Json) -> Self:
        return cls(*(identifier.get(field, "") for field in cls._fields))

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)

    @property
    def group_kind(self) -> GroupKind:
        return self.group, self.kind

    @property
    def tier(self) -> int:
        """Within a wave, kinds are applied in this order."""
        return _TIER_OF.get((self.group, self.kind), len(_TIERS))

    @property
    def may_run_pods(self) -> bool:
        return self.tier in (_TIER_OF["", "Pod"], len(_TIERS))

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


class Flaw(NamedTuple):
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class Manifest:
    ordinal: int
    identity: Identity
    version: str
    body: bytes
    """Compressed JSON. Parsed, it would take ten times the memory."""
    size: int
    flaw: Flaw | None = None
    defines: GroupKind | None = None
    claims: bool = False
    """It names an object that the Work may have. That object's last good copy stays, whatever else is wrong."""
    asks_to_stay: bool = False
    wave: int | None = 0
    """None for what comes before all waves, since they may need it."""
    scales: Identity | None = None

    @classmethod
    def of(cls, ordinal: int, raw: Any, confined_to: str = "") -> Self:
        text = orjson.dumps(raw)
        body, size = isal_zlib.compress(text, 1), len(text)
        if not _is_identifiable(raw):
            flaw = Flaw("DecodingErred", "This is not a Kubernetes object with an apiVersion, a kind and metadata.")
            return cls(ordinal, Identity("", "", "", ""), "", body, size, flaw)
        group, version, kind, namespace, name = map(intern, ObjectId.of(raw))
        identity = Identity(group, kind, namespace, name)
        if flaw_in_name := _naming_flaw(identity, raw, confined_to):
            return cls(ordinal, identity, version, body, size, flaw_in_name)
        defines = defined_kind(raw) if identity.group_kind == CRD_KIND else None
        unusable, stays = _metadata_flaw(raw["metadata"]), asks_to_stay(raw)
        wave = wave_of(raw)
        if wave is None and identity.group_kind not in (NAMESPACE_KIND, CRD_KIND):
            wave = 0
        scales = scaled_by(raw) if identity.group_kind == (AUTOSCALER.group, AUTOSCALER.kind) else None
        return cls(ordinal, identity, version, body, size, unusable, defines, True, stays, wave, scales)

    def parse(self) -> Json:
        parsed: Json = orjson.loads(isal_zlib.decompress(self.body))
        return parsed


def _is_identifiable(raw: Any) -> bool:
    if not isinstance(raw, dict) or not isinstance(metadata := raw.get("metadata") or {}, dict):
        return False
    typed = all(isinstance(raw.get(field), str) and raw[field] for field in ("apiVersion", "kind"))
    return typed and all(isinstance(metadata.get(field) or "", str) for field in ("name", "namespace"))


def _metadata_flaw(metadata: Json) -> Flaw | None:
    for field in ("labels", "annotations"):
        if not isinstance(metadata.get(field) or {}, dict):
            return Flaw("DecodingErred", f"metadata.{field} must be a map.")
    owners = metadata.get("ownerReferences") or []
    if not isinstance(owners, list) or not all(isinstance(owner, dict) for owner in owners):
        return Flaw("DecodingErred", "metadata.ownerReferences must be a list of references.")
    return None


def _naming_flaw(identity: Identity, raw: Json, confined_to: str) -> Flaw | None:
    if not identity.name:
        if (raw.get("metadata") or {}).get("generateName"):
            return Flaw("FoundGenerateName", "An object with a generated name cannot be tracked; give it a name.")
        return Flaw("DecodingErred", "The object has no name.")
    if any(part in (".", "..") or "/" in part or "%" in part for part in identity.key):
        return Flaw("DecodingErred", "A name or namespace may not be '.' or '..', or contain '/' or '%'.")
    if confined_to and identity.namespace != confined_to:
        return Flaw(
            "DecodingErred", f"This placement or envelope may place objects only in the namespace {confined_to}."
        )
    return None


def defined_kind(crd: Json) -> GroupKind | None:
    with suppress(KeyError, TypeError):
        return str(crd["spec"]["group"]), str(crd["spec"]["names"]["kind"])
    return None


def scaled_by(autoscaler: Json) -> Identity | None:
    with suppress(KeyError, TypeError, AttributeError):
        target = autoscaler["spec"]["scaleTargetRef"]
        group, _ = split_api_version(target.get("apiVersion", ""))
        return Identity(group, str(target["kind"]), autoscaler["metadata"]["namespace"], str(target["name"]))
    return None
