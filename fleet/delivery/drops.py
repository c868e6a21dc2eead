"""The objects that a change would take off a cluster, and the other placements that want them there."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from fleet.api.meta import Key, ObjectId
from fleet.api.selectors import InvalidSelector
from fleet.delivery.state import PlacementState
from fleet.model.health import has_answered
from fleet.model.overrides.matching import rule_matches, stored_overrides
from fleet.model.state import FleetState
from fleet.model.views.binding import Binding, Release
from fleet.model.views.override import OverrideSpec
from fleet.model.views.placement import Placement

Objects = frozenset[ObjectId]
"""Without their versions."""
_RENAME_SECONDS = 5
"""Stored times are in whole seconds."""


class Claim(NamedTuple):
    """Another placement is to put these objects on a cluster."""

    objects: Objects
    delivered: bool
    """The member has seen a Work that lists them, so its agent hands them over unasked."""


class Drops:
    """Get it with `state.derived(Drops)`: the clusters of one decision mostly share their answers."""

    def __init__(self, state: PlacementState) -> None:
        self._fleet, self._key, self._placement = state.fleet, state.key, state.placement
        self.objects_of, self.between = cache(self._objects_of), cache(self._between)
        self._staged = cache(lambda key: frozenset(x._replace(version="") for x in state.awaiting_a_run(key) or ()))
        self._rivals = cache(self._find_rivals)

    def knows(self, release: Release) -> bool:
        """Its revision can be gone: a deletion in the foreground, for one, takes the snapshots first."""
        return self._fleet.revision(self._key, release.snapshot) is not None

    def _objects_of(self, release: Release) -> Objects:
        return objects_of(self._fleet, self._key, release)

    def _between(self, before: Release, after: Release) -> Objects:
        old, new = self.objects_of(before), self.objects_of(after)
        return frozenset() if old is new else old - new

    def claims_on(self, objects: Objects | None, cluster: str) -> Iterator[Claim]:
        """With None, the claims on any objects."""
        for binding in self._rivals(objects).get(cluster, ()):
            wanted = self._wanted_by(binding)
            if wanted := wanted if objects is None else wanted & objects:
                sent = objects_of(self._fleet, binding.placement, binding.release)
                yield Claim(wanted, has_answered(binding) and wanted <= sent)

    @cached_property
    def is_renamed(self) -> bool:
        """Under its new name the placement may pick other clusters, or have no revision yet."""
        if (old := self._placement) is None or (deleted := old.meta.deleted) is None:
            return False
        return any(
            (new.meta.namespace, new.selectors, new.policy) == (old.meta.namespace, old.selectors, old.policy)
            for new in self._others()
            if abs(new.meta.created - deleted) <= _RENAME_SECONDS
        )

    def _others(self) -> Iterator[Placement]:
        for other in self._fleet.placements.values():
            if other.meta.key != self._key and not other.meta.terminating and not other.apply_strategy.reports_diff:
                yield other

    def _wanted_by(self, binding: Binding) -> Objects:
        fleet, key = self._fleet, binding.placement
        desired = fleet.releases.latest(key)
        latest = objects_of(fleet, key, desired.release(binding.cluster)) if desired else frozenset()
        return latest | staged if (staged := self._staged(key)) else latest

    def _find_rivals(self, objects: Objects | None) -> dict[str, list[Binding]]:
        fleet, by_cluster = self._fleet, dict[str, list[Binding]]()
        for other in self._others() if objects is None or objects else ():
            revision = fleet.latest_revision(other.meta.key)
            selected = (revision.identities if revision else frozenset(), self._staged(other.meta.key))
            if objects is None or not all(map(objects.isdisjoint, selected)):
                for binding in (each for each in fleet.bindings_of[other.meta.key] if each.is_selected):
                    by_cluster.setdefault(binding.cluster, []).append(binding)
        return by_cluster


def objects_of(fleet: FleetState, placement: Key, release: Release) -> Objects:
    """What the release puts on a cluster. Nothing, if its revision is gone."""
    if (revision := fleet.revision(placement, release.snapshot)) is None:
        return frozenset()
    labels = dict(release.inputs.cluster_labels) if release.inputs else {}
    overrides = (each.spec for each in stored_overrides(release, fleet.override_snapshots.get))
    if not (deleting := [spec for spec in overrides if _deletes(spec, labels)]):
        return revision.identities
    staying = (id_ for id_ in revision.placed if not any(each.hits(id_, revision.labels_of) for each in deleting))
    return frozenset(id_._replace(version="") for id_ in staying)


def _deletes(override: OverrideSpec, labels: dict[str, str]) -> bool:
    try:
        return any(rule.get("overrideType") == "Delete" and rule_matches(rule, labels) for rule in override.rules)
    except InvalidSelector:
        return False  # Rendering fails, and the member keeps what it has.
