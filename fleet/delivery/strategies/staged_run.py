"""A staged run proposes the clusters whose turn has come, and records what became of that."""

from fleet.delivery.decide import Decision, Plan, Rules
from fleet.delivery.intents import Action, Cause, Hold, Intent
from fleet.delivery.rules import RULES
from fleet.delivery.runs.machine import advance
from fleet.delivery.runs.step import Step
from fleet.delivery.runs.surroundings import Surroundings
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies.rolling_update import removal_of
from fleet.model.views.binding import Binding, Release
from fleet.model.views.run import Run
from fleet.model.views.run_status import RunProgress


def take_step(
    run: Run, progress: RunProgress, around: Surroundings, state: PlacementState, rules: Rules = RULES
) -> tuple[Step, Plan]:
    """The step's `progress` is the run's status once the plan has been carried out."""
    copies, decision = {each.name: each for each in state.copies}, Decision(state, rules)

    def ask(binding: Binding, release: Release | None) -> Hold | None:
        copy = copies[binding.meta.name]
        if release is None:
            return decision.ask(removal_of(copy, Cause.RUN))
        action = Action.BIND if copy.is_unbound else Action.UPDATE
        return decision.ask(Intent(action, copy, Cause.RUN, release, progress.apply_strategy))

    step = advance(run, progress, around, state.now, ask)
    # A run that fails takes back what it had asked for in the same step.
    return step, Plan() if step.progress.finished else decision.plan
