"""Advances a placement's planned runs, and writes their status and approval requests."""

from collections.abc import Callable
from typing import NamedTuple

from fleet.api import names
from fleet.api.conditions import TRUE, Condition, stamped, with_condition, write_conditions
from fleet.api.meta import Key
from fleet.delivery.intents import Hold, Intent
from fleet.delivery.runs.step import Ask
from fleet.delivery.runs.surroundings import Surroundings
from fleet.delivery.strategies.staged_run import take_step
from fleet.hub.context import Hub
from fleet.hub.delivery.inquiries import Inquiries
from fleet.hub.delivery.writer import DeliveryWriter
from fleet.hub.pacing import Pacer
from fleet.model.views.binding import Binding, Release
from fleet.model.views.run import TARGET_RUN, UPDATED_BY, Approval, Receipt, Run, request_fields
from fleet.model.views.run_status import Part, RunProgress, TaskProgress
from fleet.model.works.status import BindingStatus
from fleet.runtime import clock
from fleet.runtime.controller import for_each

_ACCEPTED = Condition("ApprovalAccepted", TRUE, "ApprovalRequestApprovalAccepted", "The approval cannot be withdrawn")
_PACED_FROM = 20
"""From this many clusters, news of clusters alone is gathered into fewer status writes."""
_PACE_PER_CLUSTER, _LONGEST_PACE = 0.01, 5.0


class Draft(NamedTuple):
    """RunProgress that has been made, and has yet to be written."""

    run_uid: str
    stored: RunProgress
    progress: RunProgress

    def continues(self, run_uid: str, stored: RunProgress) -> bool:
        """It outlasts an edit of the run's spec or metadata, or a stop would show updated clusters as pending."""
        return (run_uid, stored) == (self.run_uid, self.stored)


class Runs:
    def __init__(self, hub: Hub, writer: DeliveryWriter, wake: Callable[[Key], None]) -> None:
        self._hub, self._writer, self._inquiries = hub, writer, Inquiries(hub.client, wake)
        self._pacer = Pacer(hub.client)
        self._drafts: dict[Key, Draft] = {}
        self._open = hub.runs.index(lambda run: [run.placement] if run.progress or run.meta.terminating else [])
        self._approvals_of = hub.approvals.index(
            lambda each: [Key(each.meta.namespace, each.meta.labels.get(TARGET_RUN, ""))]
        )
        hub.runs.on_change(self._run_changed)

    def _run_changed(self, old: Run | None, new: Run | None) -> None:
        if old and not (new and new.progress):
            self._forget(old.meta.key)
            self._inquiries.keep_to(old, ())

    def of(self, placement: Key) -> list[Key]:
        """Those that are under way or being deleted, the oldest first."""
        return [run.meta.key for run in sorted(self._open[placement], key=lambda run: (run.meta.created, run.meta.key))]

    async def advance(self, key: Key, held: list[tuple[Intent, Hold]]) -> float | None:
        """Adds to `held` what the run waits to do. Returns when to look at it again."""
        hub, run = self._hub, self._hub.runs.get(key)
        if run is not None and run.meta.terminating:
            await for_each(self._approvals_of[key], lambda each: hub.approvals.delete(each, any_version=True))
            await hub.runs.remove_finalizers(run, names.RUN_FINALIZER)
        elif run is not None and run.progress is not None:
            if (receipt := Receipt.on(run.meta)) and receipt.uid == run.meta.uid:
                return await self._step(run, run.progress, held)
            placement = hub.placements.get(run.placement)
            receipt = Receipt(key.name, run.meta.uid, placement.meta.uid if placement else "", None, clock.now())
            await hub.runs.patch(run, receipt.to_patch(run.meta))
        return None

    async def _step(self, run: Run, stored: RunProgress, held: list[tuple[Intent, Hold]]) -> float | None:
        state, draft = self._hub.read_placement(run.placement), self._drafts.get(run.meta.key)
        before = draft.progress if draft and draft.continues(run.meta.uid, stored) else stored
        step, plan = take_step(run, before, Surroundings.read(state, self._inquiries.readings(run)), state)
        held += plan.held
        try:
            await self._writer.carry_out(state, plan.granted, {UPDATED_BY: run.meta.name})
        finally:
            given = [(each, each.release) for each in step.announce] + step.bind
            # Work generation does that for a pipeline, along with the rest of a binding's status.
            await for_each(() if run.is_automatic else given, lambda each: self._announce(run, *each))
        await for_each(step.ask, lambda ask: self._ask(run, ask))
        await for_each(step.accept, self._accept)
        if step.progress.finished:  # So that nobody is left to approve what cannot go on.
            unanswered = (each for each in self._approvals_of[run.meta.key] if not each.granted)
            await for_each(unanswered, lambda each: self._hub.approvals.delete(each, any_version=True))
        paced_until = await self._report(run, stored, step.progress)
        self._inquiries.keep_to(run, step.inquire)
        return min((at for at in (paced_until, step.wake_at) if at is not None), default=None)

    async def _report(self, run: Run, stored: RunProgress, progress: RunProgress) -> float | None:
        """Returns until when the write is held back, if it is."""
        key, size = run.meta.key, len(progress.clusters())
        if progress != stored:
            self._drafts[key] = Draft(run.meta.uid, stored, progress)
            routine = list(map(_news_in, stored.outline())) == list(map(_news_in, progress.outline()))
            pace = min(size * _PACE_PER_CLUSTER, _LONGEST_PACE)
            if routine and size >= _PACED_FROM and (wait := self._pacer.wait(key, pace, 2 * _LONGEST_PACE)):
                return clock.now() + wait
            await self._hub.runs.write_status(run, progress.to_wire())
        self._forget(key)
        return None

    async def _ask(self, run: Run, ask: Ask) -> None:
        if ask.leftover is not None:
            await self._hub.approvals.delete(ask.leftover, any_version=True)
        key = Key(run.meta.namespace, ask.name)
        await self._hub.approvals.create(key, **request_fields(run.meta, ask.when, ask.stage))

    async def _accept(self, request: Approval) -> None:
        conditions = with_condition(request.conditions, _ACCEPTED, request.meta.generation, clock.now())
        await self._hub.approvals.write_status(request, {"conditions": write_conditions(conditions)})

    async def _announce(self, run: Run, judged: Binding, release: Release) -> None:
        """`RolloutStarted` tells work generation that the binding's spec is ready to be sent."""
        binding = self._hub.state.bindings.get(judged.meta.key)
        if binding is None or binding.release != release or binding.has("RolloutStarted"):
            return
        started = Condition("RolloutStarted", TRUE, "RolloutStarted", f"Started by the run {run.meta.name}")
        others = [each for each in binding.conditions if each.type != started.type]
        conditions = (*stamped([started], (), binding.meta.generation, clock.now()), *others)
        status = BindingStatus(conditions, binding.problems, binding.history)
        await self._hub.bindings.write_status(binding, status.to_wire())

    def _forget(self, key: Key) -> None:
        self._drafts.pop(key, None)
        self._pacer.reset(key)


def _news_in(part: Part) -> object:
    return part.conditions, part.tally if isinstance(part, TaskProgress) else None
