"""The rows of `fleetctl get images`, from the release that each cluster has been sent."""

from collections import defaultdict
from collections.abc import Iterator

import orjson

from fleet.api import names
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.pods import containers_of, may_have_pods
from fleet.insight import needs
from fleet.insight.needs import Scope
from fleet.insight.sources import Source
from fleet.model.overrides.matching import override_keys
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.state import FleetState
from fleet.model.views.binding import Binding
from fleet.model.views.snapshots import index_in
from fleet.model.works.render import CannotRender, Destination, render

Use = tuple[ObjectId, str]
"""A workload and one of its images."""


def image_sources(scope: Scope, fleet: FleetState) -> Iterator[Source]:
    yield from needs.decisions(scope)
    for placement, snapshot in {(x.placement, x.release.snapshot) for x in fleet.bindings.values() if x.has_run}:
        revision = f"{names.RESOURCE_INDEX}={index_in(snapshot)}"
        yield from Scope(*placement).children(lambda family: family.resource_snapshot, revision)
    if any(each.release.has_overrides for each in fleet.bindings.values()):
        yield from scope.if_allowed([Source(CLUSTER_SCOPED.override_snapshot)])
        yield Source(NAMESPACED.override_snapshot, "" if scope.everywhere else scope.namespace)


def image_rows(fleet: FleetState) -> list[Json]:
    clusters: dict[tuple[Key, ObjectId, str], list[Binding]] = defaultdict(list)
    known: dict[object, set[Use]] = {}
    for binding in sorted((each for each in fleet.bindings.values() if each.has_run), key=lambda each: each.cluster):
        alike = binding.placement, binding.release, binding.release.has_overrides and binding.cluster
        if alike not in known:
            known[alike] = _uses(fleet, binding)
        for workload, image in known[alike]:
            clusters[binding.placement, workload, image].append(binding)
    return [
        {
            "placement": placement.name,
            "namespace": placement.namespace,
            "workload": str(workload),
            "image": image,
            "clusters": [each.cluster for each in bindings if each.is_available],
            "pending": [each.cluster for each in bindings if not each.is_available],
        }
        for (placement, workload, image), bindings in sorted(clusters.items())
    ]


def _uses(fleet: FleetState, binding: Binding) -> set[Use]:
    """Empty for a release that cannot be rendered, which `status` explains."""
    release, cluster = binding.release, fleet.cluster(binding.cluster)
    overrides = list(map(fleet.override_snapshots.get, override_keys(release)))
    compares = binding.apply_strategy is not None and binding.apply_strategy.reports_diff
    if compares or None in overrides or (revision := fleet.revision(binding.placement, release.snapshot)) is None:
        return set()
    labels = dict(release.inputs.cluster_labels) if release.inputs else cluster.meta.labels if cluster else {}
    try:
        works = render(revision, Destination(binding.cluster, labels, list(filter(None, overrides))))
    except (CannotRender, OverrideFailed):
        return set()
    objects = (obj for work in works if may_have_pods(work.manifests) for obj in orjson.loads(work.manifests))
    return {(ObjectId.of(obj), container["image"]) for obj in objects for container in containers_of(obj)}
