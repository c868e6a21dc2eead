"""Plans new runs and closes those that have ended, for both families."""

from collections.abc import Iterable

from fleet.api.conditions import FALSE, TRUE, Condition, stamped, write_conditions
from fleet.api.meta import Key
from fleet.delivery.runs.plan import Unfit
from fleet.hub.context import Hub
from fleet.hub.revisions import Revisions
from fleet.hub.staged.planner import Planner, Waiting
from fleet.hub.triggers import on_cluster_departure, on_parts_change
from fleet.model.views.run import WAITING_EVENT, Approval, Receipt, Run
from fleet.runtime import clock
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue

_INITIALIZED = Condition("Initialized", TRUE, "UpdateRunInitializedSuccessfully", "The stages are planned")


class RunController:
    def __init__(self, hub: Hub, manager: Manager, revisions: Revisions) -> None:
        self._hub, self._runs, self._revisions = hub, hub.runs, revisions
        self._planner = Planner(hub, revisions)
        self._queue = WorkQueue[Key]("staged-run")
        by_placement = hub.runs.index(lambda run: [] if run.ending or run.progress else [run.placement])
        by_strategy = hub.runs.index(lambda run: [] if run.ending or run.progress else [run.strategy])
        hub.runs.on_change(lambda old, new: self._wake(filter(None, [new or old])))
        hub.approvals.on_change(self._approval_changed)
        hub.strategies.on_change(lambda _, new: self._wake(by_strategy[new.meta.key] if new else []))
        on_parts_change(hub, lambda placement: self._wake(by_placement[placement]))
        on_cluster_departure(hub, lambda binding: self._wake(by_placement[binding.placement]))
        manager.add_controller("staged-run", self._queue, self._reconcile, workers=16)

    async def _reconcile(self, key: Key) -> float | None:
        run = self._runs.get(key)
        if run is not None and not (run.meta.terminating or run.ending or run.progress):
            return await self._initialize(run)
        self._planner.forget(key)
        self._hub.being_planned.pop(key, None)
        if run is not None and not run.meta.terminating:
            await self._close(run)
        return None

    async def _initialize(self, run: Run) -> float | None:
        if (receipt := Receipt.on(run.meta)) and (receipt.uid != run.meta.uid or receipt.succeeded is not None):
            await self._conclude(run, _restored(receipt))
            return None
        try:
            outcome = await self._planner.attempt(run)
        except Unfit as fault:
            advice = "" if run.is_automatic else ". Then create a new run"
            await self._conclude(run, [_not_planned(f"The run cannot be planned: {fault}{advice}")])
            return None
        if isinstance(outcome, Waiting):
            if outcome.why:
                kind = self._runs.of(run.meta.key).resource
                self._hub.events.warning(kind, run.meta, WAITING_EVENT, f"Waiting, because {outcome.why}")
            return outcome.seconds
        outcome.conditions = stamped([_INITIALIZED], (), run.meta.generation, clock.now())
        self._hub.being_planned[run.meta.key] = {cluster.release for cluster in outcome.clusters()}
        placement = self._hub.placements.get(run.placement)
        receipt = Receipt(run.meta.name, run.meta.uid, placement.meta.uid if placement else "", None, clock.now())
        await self._runs.write_status(await self._runs.patch(run, receipt.to_patch(run.meta)), outcome.to_wire())
        return None

    async def _conclude(self, run: Run, conditions: list[Condition]) -> None:
        ready = stamped(conditions, (), run.meta.generation, clock.now())
        await self._runs.write_status(run, {"conditions": write_conditions(ready)})

    async def _close(self, run: Run) -> None:
        receipt = Receipt.on(run.meta)
        if run.ending is not None and (receipt is None or receipt.succeeded is None):
            await self._revisions.tidy(run.placement)
            closed = Receipt(run.meta.name, run.meta.uid, "", run.ending.is_true, receipt.planned_at if receipt else 0)
            await self._runs.patch(run, closed.to_patch(run.meta))

    def _wake(self, runs: Iterable[Run]) -> None:
        for run in runs:
            self._queue.add(run.meta.key)

    def _approval_changed(self, _old: Approval | None, new: Approval | None) -> None:
        if new is not None and new.granted_wrongly:
            message = f"Approved counts only with observedGeneration {new.meta.generation}; use `fleetctl approve`"
            kind = self._hub.approvals.of(new.meta.key).resource
            self._hub.events.warning(kind, new.meta, "ApprovalIgnored", message)


def _not_planned(message: str) -> Condition:
    return Condition("Initialized", FALSE, "UpdateRunInitializedFailed", message)


def _restored(receipt: Receipt) -> list[Condition]:
    """The status of a run that came back from a backup without one. Its plan is lost, and a new one could differ."""
    if not receipt.succeeded:
        return [_not_planned("The run was restored without its status, so it does nothing. Create a new run to go on")]
    done = "UpdateRunSucceeded", "The run had succeeded before it was restored without its status"
    return [_INITIALIZED, Condition("Progressing", FALSE, *done), Condition("Succeeded", TRUE, *done)]
