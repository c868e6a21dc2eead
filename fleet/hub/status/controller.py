"""The status controller. It writes all of a placement's status, apart from what delivery records of a rollout."""

from fleet.api.conditions import Condition, find, is_true, read_conditions, with_condition, write_conditions
from fleet.api.meta import Json, Key
from fleet.api.wording import listed
from fleet.hub.context import Hub
from fleet.hub.debouncing import Debouncer
from fleet.hub.pacing import Pacer
from fleet.hub.status.copies import StatusCopies
from fleet.hub.status.warnings import WARNING_REASONS, announce_warnings
from fleet.hub.triggers import on_contact_change, on_dependency_edit, on_emptying_change, on_parts_change
from fleet.model.status.build import build_status
from fleet.model.status.clusters import cluster_statuses
from fleet.model.status.facts import Snapshotted, read_facts
from fleet.model.status.ready import ready_condition
from fleet.model.status.rollout import ROLLED_BACK, ROLLOUT_FAILED
from fleet.model.views.cluster import MemberCluster
from fleet.model.views.placement import Placement
from fleet.runtime import clock
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_FINAL_REASONS = (
    *("Ready", "InvalidResourceSelectors", "SnapshotFailed", "SelectionUncertain", "RemovalHeld"),
    *(ROLLED_BACK, ROLLOUT_FAILED, "WaitingForApproval"),
)
_STAGE_EVENTS = {
    "RolloutStarted": "PlacementRolloutStarted",
    "Overridden": "PlacementOverriddenSucceeded",
    "WorkSynchronized": "PlacementWorkSynchronized",
    "Applied": "PlacementApplied",
    "Available": "PlacementAvailable",
}
_COPY_RETRY_SECONDS = 3.0
_RECONNECT_SECONDS = 5.0
"""After an outage of the API server, agents get this long to report before their clusters are shown as unreachable."""


class StatusController:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self._hub = hub
        self._pacer = Pacer(hub.client)
        self._queue = WorkQueue[Key]("placement-status")
        self._wake = Debouncer(self._cost_of, self._look_again).add
        self._held_back: dict[Key, int] = {}
        """The size of each placement whose status is held back, until something about it changes."""
        self._copies = StatusCopies(hub, manager)
        self._copies.informer.on_change(lambda old, _new: self._wake(Key("", old.meta.name)) if old else None)
        on_parts_change(hub, self._wake)
        on_contact_change(hub, self._wake)
        on_emptying_change(hub, self._wake)
        on_dependency_edit(hub, self._wake)
        announce_warnings(hub)
        hub.clusters.on_change(self._cluster_changed)
        hub.placements.on_change(self._placement_changed)
        hub.runs.on_change(lambda old, new: self._wake(run.placement) if (run := new or old) else None)
        hub.holds.on_change(lambda placement, _old, _new: self._wake(placement))
        manager.add_controller("placement-status", self._queue, self._reconcile, workers=8)

    def _cost_of(self, key: Key) -> int:
        """A hub with a backlog of writes holds back most statuses, so it need not work them out as often."""
        return self._hub.state.bindings_of.count(key) * (4 if self._hub.client.saturated else 1)

    def _look_again(self, key: Key) -> None:
        self._held_back.pop(key, None)
        self._queue.add(key)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        if old and new and _steering(old) != _steering(new):
            self._wake(new.meta.key)

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        if old and new and old.meta.labels != new.meta.labels:
            for binding in self._hub.state.bindings_on[new.meta.name]:
                self._wake(binding.placement)

    async def _reconcile(self, key: Key) -> float | None:
        if (size := self._held_back.get(key)) is not None and (wait := self._pace(key, size)):
            return wait
        self._held_back.pop(key, None)
        placement, snapshotted = self._hub.placements.get(key), self._hub.snapshotted.get(key)
        if placement is None:
            self._pacer.reset(key)
            return None
        if placement.meta.terminating:
            snapshotted = Snapshotted(placement.meta.generation)
        if snapshotted is None or snapshotted.generation != placement.meta.generation:
            return None
        holds, now = self._hub.holds.get(key), clock.now()
        facts = read_facts(self._hub.state, placement, snapshotted, placement.holds if holds is None else holds, now)
        if facts.silent_clusters and (wait := self._hub.contact.listening_since(now) + _RECONNECT_SECONDS - now) > 0:
            return wait
        progress = cluster_statuses(facts)
        ready = ready_condition(facts, progress)
        size = max(len(facts.bindings), (facts.policy and facts.policy.wanted) or 0)
        if _can_wait(placement, ready) and (wait := self._pace(key, size)):
            self._held_back[key] = size
            return wait
        self._pacer.reset(key)

        old, again = placement.status.unpack(), None
        status = build_status(facts, progress, ready, old, clock.now())
        if placement.copies_status and not snapshotted.invalid and not placement.meta.terminating:
            copied = await self._copies.sync(placement, status)
            conditions = with_condition(read_conditions(status), copied, placement.meta.generation, clock.now())
            status["conditions"] = write_conditions(conditions)
            again = None if copied.is_true else _COPY_RETRY_SECONDS
        if status != old:
            await self._hub.placements.write_status(placement, status)
            self._record_events(placement, old, status)
        return again

    def _pace(self, key: Key, size: int) -> float:
        """A write costs in proportion to its size, so a large status in mid-rollout is written seldom."""
        return self._pacer.wait(key, 0.75 + min(size * 0.03, 10), 10 + min(size * 0.15, 50))

    def _record_events(self, placement: Placement, old_status: Json, status: Json) -> None:
        events, meta = self._hub.events, placement.meta
        kind, old, new = self._hub.placements.of(meta.key).resource, placement.conditions, read_conditions(status)
        # They would add a quarter to the writes of a small placement, and say nothing that its status does not.
        for stage, reason in () if self._hub.client.saturated else _STAGE_EVENTS.items():
            type_ = placement.condition_prefix + stage
            if is_true(new, type_, meta.generation) and not is_true(old, type_):
                events.normal(kind, meta, reason, f"{stage} holds for every selected cluster")
        if added := sorted({*status.get("misplacedClusters", ())} - {*old_status.get("misplacedClusters", ())}):
            message = f"The labels of {listed(added)} no longer meet the affinity; the next policy edit drops them"
            events.warning(kind, meta, "AffinityNoLongerMet", message)
        before, after = find(old, "Ready"), find(new, "Ready")
        if after is not None and (before is None or before.reason != after.reason):
            if after.is_true:
                events.normal(kind, meta, "PlacementRolloutCompleted", after.message)
            elif after.reason in WARNING_REASONS:
                events.warning(kind, meta, after.reason, after.message)


def _can_wait(placement: Placement, ready: Condition) -> bool:
    stored = find(placement.conditions, "Ready")
    return ready.reason not in _FINAL_REASONS and not (stored is not None and stored.is_true)


def _steering(placement: Placement) -> object:
    """Without the successes of a rolling update, which this controller has written itself."""
    record = placement.rollout
    return placement.is_paused, record if placement.keeps_fallbacks else record._replace(attempts=())
