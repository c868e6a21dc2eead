"""Finds an override that sets a divided number, before any share is written."""

from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakKeyDictionary

from fleet.delivery.state import PlacementState
from fleet.model.overrides.matching import stored_overrides
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.replicas.totals import Totals
from fleet.model.views.binding import Release
from fleet.model.views.shares import Share, Shares
from fleet.model.views.snapshots import Revision
from fleet.model.works.render import CannotRender, Destination, render
from fleet.model.works.shares import OverridesShare

_KNOWN: WeakKeyDictionary[Revision, dict[tuple[Release, Shares], str]] = WeakKeyDictionary()


def conflict_with_overrides(state: PlacementState, totals: Totals, clusters: Iterable[str]) -> str:
    shares = tuple(Share(each.name, 0, each.max_replicas and 0, each.path) for each in totals.workloads)
    releases = {state.desired(each): each for each in clusters} if state.desired else {}
    for release, cluster in releases.items():
        if release.has_overrides and (revision := state.fleet.revision(state.key, release.snapshot)):
            if (release, shares) not in (known := _KNOWN.setdefault(revision, {})):
                known[release, shares] = _try(state, revision, release, cluster, shares)
            if known[release, shares]:
                return known[release, shares]
    return ""


def _try(state: PlacementState, revision: Revision, release: Release, cluster: str, shares: Shares) -> str:
    member, overrides = state.fleet.cluster(cluster), stored_overrides(release, state.fleet.override_snapshots.get)
    to = Destination(cluster, member.meta.labels if member else {}, overrides, shares)
    with suppress(CannotRender, OverrideFailed):  # The binding reports those.
        try:
            render(revision, to)
        except OverridesShare as error:
            return str(error)
    return ""
