"""Takes what runs for a success, where the record has none: after an upgrade, a restore or a change of strategy."""

from fleet.delivery.copies import Copy
from fleet.delivery.state import PlacementState
from fleet.model.editions import edition_of
from fleet.model.overrides.matching import attaches, stored_overrides
from fleet.model.views.binding import Release
from fleet.model.views.rollout import Attempt, Outcome, RolloutRecord
from fleet.model.views.snapshots import index_in


def with_earlier_success(record: RolloutRecord, state: PlacementState) -> RolloutRecord:
    """For a placement whose latest edition is in doubt. It adopts the oldest that its clusters have, or had."""
    if record.safe or state.placement is None:
        return record
    fleet, earlier = state.fleet, [(x, release) for x in state.running if (release := _earlier(x, state))]
    oldest = min((release.snapshot for _, release in earlier), key=index_in, default="")
    if (revision := fleet.revision(state.key, oldest)) is None:
        return record
    earlier = [(copy, release) for copy, release in earlier if release.snapshot == oldest]
    used = (each for _, release in earlier for each in stored_overrides(release, fleet.override_snapshots.get))
    # An override that none of those clusters has a use for leaves no trace in their bindings.
    labels = [member.meta.labels for copy, _ in earlier if (member := fleet.cluster(copy.cluster))]
    today = fleet.releases.of(state.key, revision).overrides
    idle = (each for each in today if not any(attaches(each.spec, of_one) for of_one in labels))
    edition = edition_of(state.placement, revision, list({each.override: each for each in (*idle, *used)}.values()))
    if edition == state.edition:
        return record
    time = max((x.provenance.time for x, release in earlier if x.provenance and x.release == release), default=0.0)
    return record._replace(attempts=(Attempt(edition, "", Outcome.SUCCEEDED, time), *record.attempts))


def _earlier(copy: Copy, state: PlacementState) -> Release | None:
    if state.desired and copy.release.satisfies(state.desired(copy.cluster)):
        return copy.provenance and copy.provenance.fallback
    return copy.release if copy.has_served else None


def time_of_outcome(state: PlacementState) -> float:
    """No earlier than any release that it is the outcome of."""
    given = (each.provenance.time for each in state.copies if each.provenance)
    return max([state.record.after(state.now), *given])
