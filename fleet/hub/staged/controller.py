"""The controller of staged runs, for both families."""

import time
from collections import defaultdict

from fleet.api import names
from fleet.api.conditions import FALSE, TRUE, Condition, stamped, write_conditions
from fleet.api.meta import Key
from fleet.hub import gate
from fleet.hub.families import BothFamilies
from fleet.hub.overrides.matching import content_digest, override_keys
from fleet.hub.overrides.releases import Releases
from fleet.hub.pacing import Pacer
from fleet.hub.placement.revisions import Revisions
from fleet.hub.staged.effects import Effects
from fleet.hub.staged.machine import advance
from fleet.hub.staged.plan import Unfit
from fleet.hub.staged.planner import Planner, Waiting
from fleet.hub.staged.progress import Draft, Progress
from fleet.hub.staged.views import RECEIPT, TARGET_RUN, WAITING_EVENT, Approval, Receipt, Run
from fleet.hub.staged.world import World
from fleet.hub.state import Hub
from fleet.hub.triggers import on_cluster_departure, on_parts_change
from fleet.hub.views.binding import Release
from fleet.runtime.controller import for_each
from fleet.runtime.informer import Whole
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_INITIALIZED = Condition("Initialized", TRUE, "UpdateRunInitializedSuccessfully", "The stages are planned")
_PACED_FROM = 20
"""From this many clusters, news of clusters alone is gathered into fewer status writes."""
_PACE_PER_CLUSTER, _LONGEST_PACE = 0.01, 5.0


class RunController:
    def __init__(self, hub: Hub, manager: Manager, revisions: Revisions, releases: Releases) -> None:
        self._hub, self._revisions = hub, revisions
        self._runs = BothFamilies(hub.client, manager, lambda f: f.run, Run.of)
        self._approvals = BothFamilies(hub.client, manager, lambda f: f.approval, Approval.of)
        strategies = BothFamilies(hub.client, manager, lambda f: f.strategy, Whole.of)
        self._planner = Planner(hub, strategies, revisions, releases)
        self._effects = Effects(hub, self._approvals)
        self._pacer = Pacer(hub.client)
        self._drafts: dict[Key, Draft] = {}
        self._unfinished = self._runs.index(lambda run: [] if run.ending else [run.placement])
        self._unplanned = self._runs.index(lambda run: [] if run.ending or run.progress else [run.strategy])
        self._approvals_of = self._approvals.index(
            lambda each: [Key(each.meta.namespace, each.meta.labels.get(TARGET_RUN, ""))]
        )
        self._queue = WorkQueue[Key]("staged-run")
        self._runs.on_change(self._run_changed)
        self._approvals.on_change(self._approval_changed)
        strategies.on_change(lambda _, new: self._wake(self._unplanned[new.meta.key] if new else []))
        on_parts_change(hub, lambda placement: self._wake(self._unfinished[placement]))
        on_cluster_departure(hub, lambda binding: self._wake(self._unfinished[binding.placement]))
        hub.planned_releases.append(self._planned_releases)
        manager.add_controller("staged-run", self._queue, self._reconcile, workers=16)

    async def _reconcile(self, key: Key) -> float | None:
        run = self._runs.get(key)
        if run is None or run.meta.terminating or run.ending:
            self._forget(key)
            if run is not None:
                await (self._finalize(run) if run.meta.terminating else self._close(run))
            return None
        if run.progress is None:
            return await self._initialize(run)
        return await self._advance(run, run.progress)

    async def _initialize(self, run: Run) -> float | None:
        if (receipt := Receipt.on(run.meta)) and (receipt.uid != run.meta.uid or receipt.succeeded is not None):
            await self._conclude(run, _restored(receipt))
            return None
        try:
            outcome = await self._planner.attempt(run)
        except Unfit as fault:
            await self._conclude(run, [_not_planned(f"The run cannot be planned: {fault}. Then create a new run")])
            return None
        if isinstance(outcome, Waiting):
            if outcome.why:
                self._warn(run, WAITING_EVENT, f"Waiting, because {outcome.why}")
            return outcome.seconds
        outcome.conditions = stamped([_INITIALIZED], (), run.meta.generation, time.time())
        # As a draft, its revision is safe from pruning while the writes are under way.
        self._drafts[run.meta.key] = Draft(run.meta.uid, None, outcome)
        placement = self._hub.placements.get(run.placement)
        run = await self._note(run, Receipt(run.meta.name, run.meta.uid, placement.meta.uid if placement else ""))
        await self._runs.write_status(run, outcome.to_wire())
        return None

    async def _advance(self, run: Run, stored: Progress) -> float | None:
        key, world = run.meta.key, self._world(run)
        if (receipt := Receipt.on(run.meta)) is None or receipt.uid != run.meta.uid:
            await self._note(run, Receipt(key.name, run.meta.uid, world.placement.meta.uid if world.placement else ""))
            return None
        draft = self._drafts.get(key)
        before = draft.progress if draft and draft.continues(run.meta.uid, stored) else stored
        step = advance(run, before, world, time.time())
        if not await self._effects.carry_out(run, step):
            return 0.0
        paced = await self._report(run, stored, step.progress)
        timer = None if step.wake_at is None else step.wake_at - time.time()
        waits = (paced, timer, gate.RECHECK_SECONDS if step.held else None)
        return min((each for each in waits if each is not None), default=None)

    async def _report(self, run: Run, stored: Progress, progress: Progress) -> float | None:
        """Returns the seconds for which the write is held back, if it is."""
        key, size = run.meta.key, len(progress.clusters())
        if progress != stored:
            self._drafts[key] = Draft(run.meta.uid, stored, progress)
            routine = all(
                a.conditions == b.conditions for a, b in zip(stored.outline(), progress.outline(), strict=True)
            )
            pace = min(size * _PACE_PER_CLUSTER, _LONGEST_PACE)
            if routine and size >= _PACED_FROM and (wait := self._pacer.wait(key, pace, 2 * _LONGEST_PACE)):
                return wait
            await self._runs.write_status(run, progress.to_wire())
        self._forget(key)
        return None

    def _world(self, run: Run) -> World:
        hub, key = self._hub, run.placement
        bindings = defaultdict(list)
        for binding in hub.bindings_of[key]:
            bindings[binding.cluster].append(binding)
        return World(
            placement=hub.placements.get(key),
            policy=hub.latest_policy(key),
            bindings=bindings,
            lost=lambda release: self._lost(key, release),
            is_member=hub.is_member,
            approval=lambda name: self._approvals.get(Key(key.namespace, name)),
            objection=lambda binding: gate.why_held(hub, binding),
        )

    def _lost(self, placement: Key, release: Release) -> str | None:
        if self._hub.revision(placement, release.snapshot) is None:
            return f"the resource snapshot {release.snapshot}"
        keys = override_keys(release)
        found = {key: each for key in keys if (each := self._hub.override_snapshots.get(key))}
        replaced = release.inputs is not None and release.inputs.digest != content_digest(found.values())
        missing = [key for key in keys if key not in found] or (keys if replaced else [])
        return f"the override snapshot {' or '.join(map(str, missing))}" if missing else None

    async def _conclude(self, run: Run, conditions: list[Condition]) -> None:
        ready = stamped(conditions, (), run.meta.generation, time.time())
        await self._runs.write_status(run, {"conditions": write_conditions(ready)})

    async def _close(self, run: Run) -> None:
        receipt = Receipt.on(run.meta)
        if run.ending is not None and (receipt is None or receipt.succeeded is None):
            await self._revisions.tidy(run.placement)
            await self._note(run, Receipt(run.meta.name, run.meta.uid, "", run.ending.is_true))

    async def _note(self, run: Run, receipt: Receipt) -> Run:
        finalizers = run.meta.finalizers_with(names.RUN_FINALIZER)
        metadata = {"finalizers": finalizers, "annotations": {RECEIPT: str(receipt)}}
        return await self._runs.patch(run, {"metadata": metadata})

    async def _finalize(self, run: Run) -> None:
        await for_each(self._approvals_of[run.meta.key], lambda each: self._approvals.delete(each, any_version=True))
        await self._runs.remove_finalizers(run, names.RUN_FINALIZER)

    def _planned_releases(self, placement: Key) -> set[Release]:
        plans = (run.progress or self._drafted(run) for run in self._unfinished[placement])
        return {cluster.release for each in plans if each for cluster in each.clusters()}

    def _drafted(self, run: Run) -> Progress | None:
        draft = self._drafts.get(run.meta.key)
        return draft.progress if draft else None

    def _forget(self, key: Key) -> None:
        self._drafts.pop(key, None)
        self._pacer.reset(key)
        self._planner.forget(key)

    def _warn(self, run: Run, reason: str, message: str) -> None:
        self._hub.events.warning(self._runs.of(run.meta.key).resource, run.meta, reason, message)

    def _wake(self, runs: list[Run]) -> None:
        for run in runs:
            self._queue.add(run.meta.key)

    def _run_changed(self, old: Run | None, new: Run | None) -> None:
        if new is not None:
            self._queue.add(new.meta.key)
        elif old is not None:
            self._forget(old.meta.key)

    def _approval_changed(self, old: Approval | None, new: Approval | None) -> None:
        if request := new or old:
            self._queue.add(Key(request.meta.namespace, request.run))
        if new is not None and new.granted_wrongly:
            message = f"Approved counts only with observedGeneration {new.meta.generation}; use `fleetctl approve`"
            self._hub.events.warning(self._approvals.of(new.meta.key).resource, new.meta, "ApprovalIgnored", message)


def _not_planned(message: str) -> Condition:
    return Condition("Initialized", FALSE, "UpdateRunInitializedFailed", message)


def _restored(receipt: Receipt) -> list[Condition]:
    """The status of a run that came back from a backup without one. Its plan is lost, and a new one could differ."""
    if not receipt.succeeded:
        return [_not_planned("The run was restored without its status, so it does nothing. Create a new run to go on")]
    done = "UpdateRunSucceeded", "The run had succeeded before it was restored without its status"
    return [_INITIALIZED, Condition("Progressing", FALSE, *done), Condition("Succeeded", TRUE, *done)]
