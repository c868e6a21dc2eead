"""A staged run proposes the clusters whose turn has come, and records what became of that."""

from fleet.delivery.decide import Plan, Rules, decide
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.rules import RULES, windows
from fleet.delivery.runs.machine import Step, advance
from fleet.delivery.runs.surroundings import Surroundings
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies.rolling_update import removal_of
from fleet.model.views.run import Run
from fleet.model.views.run_status import RunProgress


def take_step(
    run: Run, progress: RunProgress, around: Surroundings, state: PlacementState, rules: Rules = RULES
) -> tuple[Step, Plan]:
    """The step's `progress` is the run's status once the plan has been carried out."""
    closed = {each.name: (each, hold) for each in state.copies if (hold := windows.closed_for(each, state))}
    reasons = {name: hold.message for name, (_, hold) in closed.items()} if windows.check in rules[Cause.RUN] else {}
    step = advance(run, progress, around, state.now, closed=reasons)
    plan = decide(state, _intents(step, state), rules)
    if held := {intent.copy.name: hold.message for intent, hold in plan.held}:
        # A cluster that is held keeps its slot, so the same step is taken again with nothing new to decide.
        step = advance(run, progress, around, state.now, held, reasons)
    put_off = (closed[each.meta.name] for each in step.put_off)
    plan.held += [(Intent(Action.UPDATE, copy, Cause.RUN), hold) for copy, hold in put_off]
    return step, plan


def _intents(step: Step, state: PlacementState) -> list[Intent]:
    copies, strategy = {each.name: each for each in state.copies}, step.progress.apply_strategy
    updates = [(copies[binding.meta.name], release) for binding, release in step.bind]
    return [
        *(Intent(Action.BIND if x.is_unbound else Action.UPDATE, x, Cause.RUN, to, strategy) for x, to in updates),
        *(removal_of(copies[binding.meta.name], Cause.RUN) for binding in step.delete),
    ]
