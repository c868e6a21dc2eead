"""The writes that a step of a run asks for."""

import time

from fleet.api.conditions import TRUE, Condition, stamped, with_condition, write_conditions
from fleet.api.meta import Key
from fleet.hub import gate
from fleet.hub.families import BothFamilies
from fleet.hub.staged.machine import Ask, Step
from fleet.hub.staged.views import UPDATED_BY, Approval, Run, request_fields
from fleet.hub.state import Hub
from fleet.hub.views.binding import Binding, Release
from fleet.runtime.controller import for_each

_ACCEPTED = Condition("ApprovalAccepted", TRUE, "ApprovalRequestApprovalAccepted", "The approval cannot be withdrawn")


class Effects:
    def __init__(self, hub: Hub, approvals: BothFamilies[Approval]) -> None:
        self._hub, self._approvals = hub, approvals

    async def carry_out(self, run: Run, step: Step) -> bool:
        """Returns False if the scheduler has meanwhile turned a binding away, so that the step must be taken again."""
        refusals = []

        async def bind(order: tuple[Binding, Release]) -> None:
            binding, release = order
            patch = binding.patch_to(release, step.progress.apply_strategy)
            patch["metadata"]["annotations"] = {UPDATED_BY: run.meta.name}
            if why := await gate.advance(self._hub, binding, patch):
                refusals.append(why)
            elif (bound := self._hub.bindings.get(binding.meta.key)) and bound.release == release:
                await self._announce(run, bound)

        await for_each(step.ask, lambda ask: self._ask(run, ask))
        await for_each(step.accept, self._accept)
        await for_each(step.bind, bind)
        await for_each(step.announce, lambda binding: self._announce(run, binding))
        await for_each(step.delete, self._hub.bindings.delete)
        return not refusals

    async def _ask(self, run: Run, ask: Ask) -> None:
        if ask.leftover is not None:
            await self._approvals.delete(ask.leftover, any_version=True)
        key = Key(run.meta.namespace, ask.name)
        await self._approvals.create(key, **request_fields(run.meta, ask.when, ask.stage))

    async def _accept(self, request: Approval) -> None:
        conditions = with_condition(request.conditions, _ACCEPTED, request.meta.generation, time.time())
        await self._approvals.write_status(request, {"conditions": write_conditions(conditions)})

    async def _announce(self, run: Run, binding: Binding) -> None:
        if binding.has("RolloutStarted"):
            return
        started = Condition("RolloutStarted", TRUE, "RolloutStarted", f"Started by the run {run.meta.name}")
        others = [each for each in binding.conditions if each.type != started.type]
        conditions = [*stamped([started], (), binding.meta.generation, time.time()), *others]
        status = {"conditions": write_conditions(conditions), **(binding.problems or {})}
        await self._hub.bindings.write_status(binding, status)
