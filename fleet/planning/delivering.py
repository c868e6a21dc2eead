"""The hub's delivery decision, supposing that each release becomes available and that time passes. Pure."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fleet.api.meta import Key
from fleet.delivery.decide import Plan, Rule, Rules, decide
from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.reading import Circumstances, read_placement
from fleet.delivery.rules import RULES, cluster_loss, dependencies, object_loss, pause, windows
from fleet.delivery.rules.scheduler_consent import objection
from fleet.delivery.standing import brake_memory, plan_delivery
from fleet.delivery.state import PlacementState
from fleet.delivery.strategies.rolling_update import removal_of
from fleet.model.views.binding import UNSCHEDULED
from fleet.model.views.holds import OUTSIDE_WINDOW
from fleet.planning.supposed_fleet import SupposedFleet

_MAX_WAITS = 3
"""Some holds only ask to be looked at again and again."""
_WAIT_SECONDS = 60
"""Outlasts those that wait for the rest of a change, all of which a plan has from the start."""
_BRAKE_ON_RUNS: Rules = {
    Cause.CLEANUP: (),
    Cause.MOVE: (),
    Cause.RUN: (object_loss.check, cluster_loss.check, pause.check, dependencies.check, windows.check),
}


def next_step(fleet: SupposedFleet, key: Key, descheduled: Collection[str]) -> tuple[PlacementState, Plan]:
    """If it grants nothing or holds nothing, it is the last, and what it holds stays held."""
    # Only the decision's clock moves on. Clusters are in contact, or silent, as they are now.
    given = Circumstances(in_deleted_namespace=key.namespace in fleet.deleted_namespaces, descheduled=descheduled)
    state = read_placement(fleet.state, key, fleet.now, given)
    if state.placement and (memory := brake_memory(state)) != state.placement.recent_losses:
        fleet.remember(state.placement, memory)
        state = read_placement(fleet.state, key, fleet.now, given)
    plan = plan_delivery(state, _with_updates_in_turn(RULES))
    for _ in range(_MAX_WAITS):
        # A window that is closed now is news to the reader, and not something to wait out.
        soonest = Plan(held=[each for each in plan.held if each[1].reason != OUTSIDE_WINDOW]).look_again_at
        if plan.granted or soonest is None:
            break
        state = replace(state, now=max(soonest, state.now + _WAIT_SECONDS, *(x.counts_from for x in state.copies)))
        plan = plan_delivery(state, _with_updates_in_turn(RULES))
    if state.is_external and not state.deleted:
        taken = {each.copy.name for each in plan.granted}
        run = decide(state, (each for each in _by_a_run(state) if each.copy.name not in taken), _BRAKE_ON_RUNS)
        plan.granted += [each for each in run.granted if each.action is not Action.UPDATE]
        plan.held += run.held
    return state, plan


def _with_updates_in_turn(rules: Rules) -> Rules:
    """For one decision. An update that succeeds gives its budget back, so none is counted against the next.

    That ends where the hub does, in one decision. `maxUnavailable: 1` would otherwise take one for each cluster.
    """
    lasting = Granted()

    def in_turn(checks: Sequence[Rule]) -> Rule:
        def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
            for each in checks:
                if hold := each(intent, state, lasting):
                    return hold
            if intent.action is not Action.UPDATE:
                lasting.add(intent)
            return None

        return check

    return {cause: (in_turn(checks),) for cause, checks in rules.items()}


def _by_a_run(state: PlacementState) -> Iterator[Intent]:
    """Someone is supposed to start a staged run, which fills the chosen clusters and empties the others."""
    strategy = state.placement.apply_strategy if state.placement else None
    for copy in state.copies:
        if copy.state == UNSCHEDULED:
            yield removal_of(copy, Cause.RUN)
        elif copy.is_unbound and state.desired and not objection(copy, state):
            yield Intent(Action.BIND, copy, Cause.RUN, state.desired(copy.cluster), strategy)
        elif copy.has_run and state.desired:
            yield Intent(Action.UPDATE, copy, Cause.RUN, state.desired(copy.cluster), strategy)
