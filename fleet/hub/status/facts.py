"""Reads what a placement's status follows from out of the caches, for the hub and for fleetctl alike."""

from collections.abc import Collection

from fleet.hub.overrides.releases import Releases
from fleet.hub.state import Hub, Snapshotted
from fleet.hub.status.progress import Facts
from fleet.hub.views.placement import Placement


def read_facts(
    hub: Hub, releases: Releases, placement: Placement, snapshotted: Snapshotted, silent_clusters: Collection[str]
) -> Facts:
    key = placement.meta.key
    desired = releases.latest(key)
    known = desired is not None and not desired.waiting_for and not snapshotted.unreleased
    return Facts(
        placement=placement,
        snapshotted=snapshotted,
        policy=hub.latest_policy(key),
        bindings=hub.bindings_of[key],
        revision=desired.revision if desired else None,
        revision_named=lambda name: hub.revision(key, name),
        desired_release=desired.release if desired and known else None,
        overrides_pending=desired.waiting_for if desired else (),
        silent_clusters=silent_clusters,
    )
