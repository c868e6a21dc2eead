"""Changes that several controllers react to."""

from collections.abc import Callable

from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.model.dependencies import needed_by, reached_from
from fleet.model.views.binding import Binding
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import PolicySnapshot, ResourceSnapshot
from fleet.model.views.work import Work

_Part = Binding | PolicySnapshot | ResourceSnapshot


def on_parts_change(hub: Hub, wake: Callable[[Key], None]) -> None:
    """Call `wake` with a placement when its spec, one of its snapshots, overrides or bindings changes."""

    def placement_changed(old: Placement | None, new: Placement | None) -> None:
        if (placement := new or old) and not (old and new and old.meta.generation == new.meta.generation):
            wake(placement.meta.key)

    def part_changed(old: _Part | None, new: _Part | None) -> None:
        for placement in {each.placement for each in (old, new) if each is not None}:
            wake(placement)

    hub.placements.on_change(placement_changed)
    hub.policy_snapshots.on_change(part_changed)
    hub.resource_snapshots.on_change(part_changed)
    hub.state.bindings.on_change(part_changed)
    hub.snapshotted.on_change(lambda placement, _old, _new: wake(placement))
    hub.state.releases.changed.subscribe(wake)


def on_contact_change(hub: Hub, wake: Callable[[Key], None]) -> None:
    """Call `wake` with each placement on a cluster that turns silent or comes back."""

    def changed(cluster: str) -> None:
        for binding in hub.state.bindings_on[cluster]:
            wake(binding.placement)

    hub.contact.changed.subscribe(changed)


def on_cluster_departure(hub: Hub, wake: Callable[[Binding], None]) -> None:
    """Call `wake` with each binding of a cluster that starts or stops being a member."""

    def changed(old: MemberCluster | None, new: MemberCluster | None) -> None:
        if (cluster := new or old) and not (old and new and old.meta.terminating == new.meta.terminating):
            for binding in hub.state.bindings_on[cluster.meta.name]:
                wake(binding)

    hub.clusters.on_change(changed)


def on_emptying_change(hub: Hub, wake: Callable[[Key], None]) -> None:
    """Call `wake` with a placement when one of its Works starts to be deleted, or has gone."""

    def changed(old: Work | None, new: Work | None) -> None:
        was, is_ = (each is not None and each.meta.terminating for each in (old, new))
        if was != is_ and (work := new or old) and work.binding:
            wake(work.placement)

    def cluster_changed(cluster: str) -> None:
        for work in hub.state.works_on[cluster]:
            changed(None, work)

    hub.state.works.on_change(changed)
    hub.contact.changed.subscribe(cluster_changed)
    hub.state.clusters.on_change(
        lambda old, new: cluster_changed(old.meta.name) if old and not hub.state.is_member(old.meta.name) else None
    )


def on_dependency_edit(hub: Hub, wake: Callable[[Key], None]) -> None:
    """Call `wake` with the placements whose order may change with another's spec, arrival or deletion."""

    def changed(old: Placement | None, new: Placement | None) -> None:
        if (placement := new or old) and not (old and new and old.meta.generation == new.meta.generation):
            needed = (key for each in (old, new) if each for key in each.depends_on)
            for key in {*needed, *reached_from(placement.meta.key, needed_by(hub.state))}:
                wake(key)

    hub.placements.on_change(changed)
