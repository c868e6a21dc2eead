"""Turns changes in the fleet into work for the scheduler, and lets pass those that cannot alter a decision."""

from collections.abc import Iterable

from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.hub.scheduling.queue import Kind, SchedulingQueue
from fleet.model.scheduler_cache import Observer
from fleet.model.views.binding import Binding as StoredBinding
from fleet.model.views.snapshots import PolicySnapshot
from fleet.runtime import clock
from fleet.scheduler.annotations import PREEMPTED
from fleet.scheduler.binding import SCHEDULED, Binding
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.gang import Gang
from fleet.scheduler.ledger import Balance
from fleet.scheduler.policy import Placement
from fleet.scheduler.reservation import PENDING, Reservation
from fleet.scheduler.triggers import ClusterChange, could_use, gains_room, has_more_room

# Usage moves with most heartbeats, and each try at a gang is a search.
_GANG_PACE_SECONDS = 2.0
# A group's status follows its members' bindings, many of which change at once.
_GROUP_PACE_SECONDS = 0.2


class Wakeups(Observer):
    def __init__(self, hub: Hub, queue: SchedulingQueue) -> None:
        self._hub, self._view, self._queue = hub, hub.state.scheduler_view, queue
        self._pending_reservations: set[str] = set()

    async def start(self) -> None:
        """Queue everything once, now that ranks can be known, and listen from here on."""
        hub, view, wake = self._hub, self._view, self._queue.wake
        hub.state.scheduler_cache.subscribe(self)
        hub.reschedule.subscribe(self.reconsider)
        hub.tenancy_changed.subscribe(lambda key: self._inform(filter(None, [view.placements.get(key)])))
        hub.contact.changed.subscribe(lambda _: self._wake(list(self._queue.moving.values())))
        hub.policy_snapshots.on_change(self._snapshot_changed)
        hub.state.bindings.on_change(self._victim_changed)
        for key in {
            *view.placements,
            *(each.placement for each in hub.state.bindings.values() if each.meta.terminating),
        }:
            wake(Kind.PLACEMENT, key)
        for reservation in view.reservations.values():
            self.reservation_changed(None, reservation)
        for name in {each.meta.annotations.get(PREEMPTED) for each in hub.state.bindings.values()}:
            if name:
                wake(Kind.RESERVATION, name)
        for kind, informer in (
            (Kind.GANG, hub.gangs),
            (Kind.GROUP, hub.groups),
            (Kind.PROFILE, hub.profiles),
        ):
            for each in informer.values():
                wake(kind, each.meta.key)

    def reconsider(self, placement: Key) -> None:
        self._queue.wake(Kind.PLACEMENT, placement)
        if (known := self._view.placements.get(placement)) and known.policy.gang:
            self._queue.wake(Kind.GANG, known.policy.gang)

    def _wake(self, placements: Iterable[Placement]) -> None:
        for placement in placements:
            self.reconsider(placement.key)

    def _snapshot_changed(self, old: PolicySnapshot | None, new: PolicySnapshot | None) -> None:
        before, after = (each and (each.latest, each.placement_generation, each.lacks_count) for each in (old, new))
        status_lost = old is not None and new is not None and old.conditions and not new.conditions
        if (changed := new or old) and (before != after or status_lost):
            self._queue.wake(Kind.PLACEMENT, changed.placement)

    def _victim_changed(self, old: StoredBinding | None, new: StoredBinding | None) -> None:
        """One that the policy drops and then picks again may have missed the end of its preemption."""
        before, after = (x.meta.annotations.get(PREEMPTED) if x and x.is_selected else None for x in (old, new))
        if after and after != before:
            self._queue.wake(Kind.RESERVATION, after)

    def placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        for placement in filter(None, (old, new)):
            self._queue.wake(Kind.PLACEMENT, placement.key)
            if placement.policy.gang:
                self._queue.wake(Kind.GANG, placement.policy.gang)
            if old is None or new is None or old.policy.groups != new.policy.groups:
                self._members_changed(placement.policy.groups)

    def cluster_changed(self, old: Cluster | None, new: Cluster | None) -> None:
        queue = self._queue
        if new is None or (new.terminating and not (old and old.terminating)):
            if gone := new or old:
                self._cluster_left(gone.name)
            return
        change = ClusterChange.between(old, new, clock.now())
        if change.opened or change.restated:
            self._inform(each for each in queue.open.values() if change.concerns(each, self._view))
            self._wake_pending(new.name)
        elif change:
            self._inform(each for each in queue.reading_heartbeats.values() if change.concerns(each, self._view))
        if old and old.labels != new.labels:
            self._members_changed({group for each in self._on(new.name) for group in each.policy.groups})

    def _cluster_left(self, name: str) -> None:
        self._inform(self._queue.open.values())
        self._wake(self._on(name))
        self._wake_pending(name)

    def _on(self, cluster: str) -> list[Placement]:
        return [
            found for x in self._hub.state.bindings_on[cluster] if (found := self._view.placements.get(x.placement))
        ]

    def _inform(self, placements: Iterable[Placement]) -> None:
        for placement in placements:
            self._queue.informed.add(placement.key)
            self.reconsider(placement.key)

    def binding_changed(self, old: Binding | None, new: Binding | None) -> None:
        if (binding := new or old) is None:
            return
        if self._needs_cycle(old, new):
            self._queue.wake(Kind.PLACEMENT, binding.placement)
        if binding.claimed and not (old and new and (old.claimed, old.uid) == (new.claimed, new.uid)):
            for reservation in self._view.reservations_on(binding.cluster):
                if reservation.uid == binding.claimed:
                    self._queue.wake(Kind.RESERVATION, reservation.name)
        if _standing(old) == _standing(new):
            return
        placement = self._view.placements.get(binding.placement)
        if placement and placement.policy.gang:
            self._queue.wake(Kind.GANG, placement.policy.gang)
        self._members_changed({*binding.groups, *(placement.policy.groups if placement else ())})

    def _needs_cycle(self, old: Binding | None, new: Binding | None) -> bool:
        if new is None:
            return old is not None and not old.deleting
        if new.deleting:
            return new.held
        if old is not None and (old.marked, old.cluster) != (new.marked, new.cluster):
            return True
        if old is not None and (old.available_since is None) != (new.available_since is None):
            return any(each.marked for each in self._view.bindings_of(new.placement)) if new.replaces else new.marked
        if (
            old is not None
            and old.snapshot == new.snapshot
            and old.state in (new.state, SCHEDULED)
            and not new.released
        ):
            return False
        # What remains is a change that the scheduler makes itself. It matters only if someone else has made it.
        return new.placement not in self._queue.writing

    def _members_changed(self, groups: Iterable[str]) -> None:
        for group in groups:
            self._queue.wake(Kind.GROUP, group, after=_GROUP_PACE_SECONDS)
            self._wake(each for each in self._view.group_members(group) if each.key in self._queue.open)

    @property
    def watches_room(self) -> bool:
        return bool(self._queue.wanting_room or self._pending_reservations)

    def room_changed(self, before: Balance, after: Balance) -> None:
        if not has_more_room(before, after):
            return
        self._wake_pending(after.cluster.name, after)
        by_heartbeat = before.cluster is not after.cluster
        for placement in self._queue.wanting_room.values():
            if gains_room(placement, before, after, self._view):
                self.reconsider(placement.key)
            elif placement.policy.gang and could_use(placement, after, self._view):
                # Members that each fit alone may need this room to fit together.
                self._queue.wake(Kind.GANG, placement.policy.gang, after=_GANG_PACE_SECONDS * by_heartbeat)

    def _wake_pending(self, cluster: str, room: Balance | None = None) -> None:
        for each in self._view.reservations_on(cluster):
            if each.phase == PENDING and not (room and room.shortfall(each.requests)):
                self._queue.wake(Kind.RESERVATION, each.name)

    def reservation_changed(self, old: Reservation | None, new: Reservation | None) -> None:
        if old is not None:
            self._pending_reservations.discard(old.name)
        if new is not None and new.phase == PENDING:
            self._pending_reservations.add(new.name)
        if reservation := new or old:
            self._queue.wake(Kind.RESERVATION, reservation.name)
            for victim in reservation.preemption.victims if reservation.preemption else ():
                self.reconsider(victim.placement)

    def gang_changed(self, old: Gang | None, new: Gang | None) -> None:
        if (gang := new or old) is None or self._hub.state.scheduler_cache.is_assumed(Gang, Key("", gang.name)):
            return
        if (
            old is None
            or new is None
            or (old.min_members, old.timeout) != (new.min_members, new.timeout)
            or old.record != new.record
            or new.pending
        ):
            self._queue.wake(Kind.GANG, gang.name)
        for member in self._view.gang_members(gang.name):
            self._queue.wake(Kind.PLACEMENT, member.key)
        if (old and old.pending) and not (new and new.record):
            self._members_changed({group for x in self._view.gang_members(gang.name) for group in x.policy.groups})

    def group_changed(self, name: str) -> None:
        self._queue.wake(Kind.GROUP, name)
        self._wake(self._view.group_members(name))

    def profile_changed(self, name: str) -> None:
        self._queue.wake(Kind.PROFILE, name)
        self._wake(each for each in self._view.placements.values() if each.policy.profile == name)


def _standing(binding: Binding | None) -> tuple[object, ...] | None:
    """What gangs and groups care about."""
    if binding is None:
        return None
    return binding.uid, binding.snapshot, binding.deleting, binding.held, binding.marked, binding.released
