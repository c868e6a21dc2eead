"""The objects that a change would take off a cluster, and the other placements that want them there."""

from collections.abc import Iterator
from functools import cache

from fleet.api.meta import Key, ObjectId
from fleet.api.selectors import InvalidSelector
from fleet.delivery.state import PlacementState
from fleet.model.overrides.matching import override_keys, rule_matches
from fleet.model.state import FleetState
from fleet.model.views.binding import Binding, Release
from fleet.model.views.override import OverrideSpec

Objects = frozenset[ObjectId]
"""Without their versions."""


class Drops:
    """Get it with `state.derived(Drops)`: the clusters of one decision mostly share their answers."""

    def __init__(self, state: PlacementState) -> None:
        self._fleet, self._key = state.fleet, state.key
        self.objects_of, self.between = cache(self._objects_of), cache(self._between)
        self._rivals = cache(self._find_rivals)

    def _objects_of(self, release: Release) -> Objects:
        return objects_of(self._fleet, self._key, release)

    def _between(self, before: Release, after: Release) -> Objects:
        old, new = self.objects_of(before), self.objects_of(after)
        return frozenset() if old is new else old - new

    def wanted_by_others(self, objects: Objects, cluster: str) -> Iterator[tuple[Binding, Objects]]:
        """Other placements' bindings for this cluster, each with those of `objects` that it is to place there."""
        for binding in self._rivals(objects).get(cluster, ()):
            if desired := self._fleet.releases.latest(binding.placement):
                wanted = objects & objects_of(self._fleet, binding.placement, desired.release(cluster))
                if wanted:
                    yield binding, wanted

    def _find_rivals(self, objects: Objects) -> dict[str, list[Binding]]:
        fleet, by_cluster = self._fleet, dict[str, list[Binding]]()
        for other in fleet.placements.values() if objects else ():
            key = other.meta.key
            if key == self._key or other.meta.terminating or other.apply_strategy.reports_diff:
                continue
            if (revision := fleet.latest_revision(key)) and not objects.isdisjoint(revision.identities):
                for binding in (each for each in fleet.bindings_of[key] if each.is_selected):
                    by_cluster.setdefault(binding.cluster, []).append(binding)
        return by_cluster


def objects_of(fleet: FleetState, placement: Key, release: Release) -> Objects:
    """What the release puts on a cluster. Nothing, if its revision is gone."""
    if (revision := fleet.revision(placement, release.snapshot)) is None:
        return frozenset()
    labels = dict(release.inputs.cluster_labels) if release.inputs else {}
    overrides = (each.spec for each in filter(None, map(fleet.override_snapshots.get, override_keys(release))))
    if not (deleting := [spec for spec in overrides if _deletes(spec, labels)]):
        return revision.identities
    return frozenset(id_._replace(version="") for id_ in revision.placed if not any(x.hits(id_) for x in deleting))


def _deletes(override: OverrideSpec, labels: dict[str, str]) -> bool:
    try:
        return any(rule.get("overrideType") == "Delete" and rule_matches(rule, labels) for rule in override.rules)
    except InvalidSelector:
        return False  # Rendering fails, and the member keeps what it has.
