"""Names the latest content of a placement, and finds an earlier one's snapshots again. Pure."""

from collections.abc import Iterable, Sequence

from fleet.api.canonical import fingerprint
from fleet.api.meta import Key
from fleet.model.objects import FleetObjects
from fleet.model.overrides.matching import content_digest, override_keys
from fleet.model.state import FleetState
from fleet.model.views.binding import Release
from fleet.model.views.override import OverrideSnapshot
from fleet.model.views.placement import Placement
from fleet.model.views.provenance import Provenance
from fleet.model.views.rollout import Edition
from fleet.model.views.snapshots import Revision, index_in


def edition_of(placement: Placement, revision: Revision, overrides: Sequence[OverrideSnapshot]) -> Edition:
    of_overrides = content_digest(overrides)[:16] if overrides else ""
    strategy = sorted(placement.apply_strategy.to_wire().items())
    digest = fingerprint(f"{revision.digest} {of_overrides} {strategy}".encode())[:16]
    return Edition(revision.index, tuple(sorted(each.meta.key for each in overrides)), of_overrides, digest)


def latest_edition(fleet: FleetState, placement: Placement) -> Edition | None:
    desired = fleet.releases.latest(placement.meta.key)
    return edition_of(placement, desired.revision, desired.overrides) if desired and not desired.waiting_for else None


def lost_part(fleet: FleetObjects, placement: Key, release: Release) -> str | None:
    """Names a snapshot of this release that no longer exists."""
    if fleet.revision(placement, release.snapshot) is None:
        return f"the resource snapshot {release.snapshot}"
    keys = override_keys(release)
    found = {key: each for key in keys if (each := fleet.override_snapshots.get(key))}
    replaced = release.inputs is not None and release.inputs.digest != content_digest(found.values())
    missing = [key for key in keys if key not in found] or (keys if replaced else [])
    return f"the override snapshot {' or '.join(map(str, missing))}" if missing else None


def fallback_revisions(fleet: FleetObjects, placement: Placement) -> set[int]:
    """Those that a rollback would need now."""
    if not placement.keeps_fallbacks:
        return set()
    record, safe_until = placement.rollout, placement.rollout.safe_until
    on_trial = (each.fallback for each in _provenances(fleet, placement) if each.time > safe_until)
    return {each.revision for each in record.fallbacks[:1]} | {index_in(each.snapshot) for each in on_trial if each}


def fallback_overrides(fleet: FleetObjects, placement: Placement) -> set[Key]:
    """The override snapshots that a rollback or an undo could need."""
    if not placement.keeps_fallbacks:
        return set()
    releases = {each.release for each in fleet.bindings_of[placement.meta.key]}
    releases |= {each.fallback for each in _provenances(fleet, placement) if each.fallback}
    of_editions = (each.overrides for each in placement.rollout.fallbacks)
    return set[Key]().union(*of_editions, *map(override_keys, releases))


def _provenances(fleet: FleetObjects, placement: Placement) -> Iterable[Provenance]:
    return filter(None, (Provenance.among(each.meta.annotations) for each in fleet.bindings_of[placement.meta.key]))
