"""Where each cluster goes when a release of a placement is taken back. Pure."""

from collections.abc import Iterable
from functools import cache, cached_property, partial
from itertools import pairwise

from fleet.model.editions import lost_part
from fleet.model.objects import FleetObjects
from fleet.model.overrides.releases import Desired, resolve
from fleet.model.views.binding import Binding, Release
from fleet.model.views.placement import Placement
from fleet.model.views.provenance import Provenance
from fleet.model.views.rollout import Attempt, Outcome, RolloutRecord
from fleet.model.views.snapshots import index_in


class Rollback:
    def __init__(self, fleet: FleetObjects, placement: Placement, record: RolloutRecord) -> None:
        self._fleet, self._key, self._record = fleet, placement.meta.key, record
        self._safe, self._has_pipeline = record.safe, placement.pipeline is not None
        self._recalled = record.recalled
        self._is_lost = cache(partial(lost_part, fleet, self._key))

    @cached_property
    def safe(self) -> Desired | None:
        """None if nothing has succeeded, or its snapshots are gone."""
        return resolve(self._fleet, self._key, self._safe.edition) if self._safe else None

    def must_leave(self, cluster: str, release: Release, provenance: Provenance | None) -> bool:
        """Whether a running copy has what was rejected."""
        if (rejection := self._recalled) is None:
            return False
        if not self._record.rejected and provenance and provenance.time > rejection.time:
            return False
        is_unproven = self._is_unproven(provenance)
        if rejection.outcome is not Outcome.UNDONE:
            return is_unproven and self._is_of(rejection, cluster, release)
        if self.safe and release.satisfies(self.safe.release(cluster)):
            return False
        return self._is_for_all or (is_unproven and self._has_pipeline) or self._is_of(rejection, cluster, release)

    def destination(self, cluster: str, release: Release, provenance: Provenance | None) -> Release | None:
        """For a copy that must leave. None if it has nowhere to go."""
        fallback = provenance.fallback if provenance and self._is_unproven(provenance) else None
        if fallback and fallback != release and not self._is_for_all and not self._is_lost(fallback):
            return fallback
        had_nothing = fallback is None and not self._is_undo
        return self.safe.release(cluster) if self.safe and not had_nothing else None

    def sort(self, bindings: Iterable[Binding]) -> tuple[list[str], list[str]]:
        """The clusters that have yet to go back, and those that cannot."""
        going, staying = list[str](), list[str]()
        for binding in (each for each in bindings if each.is_selected and each.has_run):
            copy = binding.cluster, binding.release, Provenance.among(binding.meta.annotations)
            if self.must_leave(*copy):
                (staying if self.destination(*copy) in (None, binding.release) else going).append(binding.cluster)
        return sorted(going), sorted(staying)

    @property
    def _is_undo(self) -> bool:
        return self._recalled is not None and self._recalled.outcome is Outcome.UNDONE

    @property
    def _is_for_all(self) -> bool:
        """Someone has named the revision to go back to."""
        before = [earlier for earlier, later in pairwise(self._record.attempts) if later is self._recalled]
        return self._is_undo and [each.outcome for each in before] == [Outcome.RESTORED]

    def _is_unproven(self, provenance: Provenance | None) -> bool:
        return provenance is not None and provenance.time > (self._safe.time if self._safe else 0.0)

    def _is_of(self, attempt: Attempt, cluster: str, release: Release) -> bool:
        if index_in(release.snapshot) != attempt.edition.revision:
            return False
        if self._safe is None or self._safe.edition.revision != attempt.edition.revision:
            return True
        return self._rejected is None or release.satisfies(self._rejected.release(cluster))

    @cached_property
    def _rejected(self) -> Desired | None:
        return self._recalled and resolve(self._fleet, self._key, self._recalled.edition)
