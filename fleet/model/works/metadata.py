"""The labels and annotations that say where a Work came from. Pure."""

from collections.abc import Mapping
from functools import lru_cache

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint, json_hash
from fleet.api.meta import without_empty
from fleet.model.views.binding import Binding, Release
from fleet.model.works.render import Rendered
from fleet.scheduler.view import FleetView


def inputs_digest(binding: Binding, labels: Mapping[str, str]) -> str:
    """Changes whenever the binding would render differently. It holds no UID, so it survives a restore."""
    release = binding.release
    inputs = [binding.meta.name, release.to_wire() if release.has_overrides else release.snapshot, dict(labels)]
    return fingerprint(canonical_json([*inputs, *map(list, binding.shares)]))[:16]


@lru_cache(maxsize=1024)
def release_annotations(release: Release) -> Mapping[str, str]:
    wire = release.to_wire()
    return {
        names.PARENT_SNAPSHOT_NAME: release.snapshot,
        names.CLUSTER_OVERRIDES_HASH: json_hash(wire["clusterResourceOverrideSnapshots"]),
        names.RESOURCE_OVERRIDES_HASH: json_hash(wire["resourceOverrideSnapshots"]),
    }


def labels_of(binding: Binding, index: int, work: Rendered) -> dict[str, str]:
    labels = {
        names.PARENT_PLACEMENT: binding.placement.name,
        names.PARENT_NAMESPACE: binding.placement.namespace,
        names.PARENT_BINDING: names.label_value(binding.meta.name),
        names.PARENT_RESOURCE_INDEX: str(index),
    }
    if envelope := work.envelope:
        labels[names.ENVELOPE_KIND] = envelope.kind
        labels[names.ENVELOPE_NAME] = names.label_value(envelope.name)
        labels[names.ENVELOPE_NAMESPACE] = envelope.namespace
    return without_empty(labels)


def annotations_of(binding: Binding, work_set: str, work: Rendered, lineage: str = "") -> dict[str, str]:
    annotations = {
        **release_annotations(binding.release),
        names.WORK_SET: work_set,
        names.MANIFESTS_DIGEST: work.digest,
    }
    if lineage:
        annotations[names.LINEAGE] = lineage
    if work.has_waves:
        annotations[names.HAS_WAVES] = "true"
    if marks := binding.meta.annotations.get(names.SPARE):
        annotations[names.SPARE] = marks
    if work.envelope and names.label_value(work.envelope.name) != work.envelope.name:
        annotations[names.FULL_ENVELOPE_NAME] = work.envelope.name
    return annotations


def tenant_annotations(view: FleetView, namespace: str) -> dict[str, str]:
    if not (tenants := view.tenants_of(namespace)):
        return {}
    account = min((each.account for each in tenants if each.account), default="")
    labels = canonical_json(dict(view.namespace_labels.get(namespace, {}))).decode()
    return without_empty({names.CREATE_NAMESPACE: labels, names.APPLY_AS: account})
