"""Runs the scheduler, delivery and the descheduler in turn until the fleet rests, before and after the edits. Pure."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from fleet.api.meta import Key, Meta, ObjectId
from fleet.delivery.decide import summarize
from fleet.delivery.intents import Action
from fleet.delivery.shares.division import Division
from fleet.descheduling.moves import Move
from fleet.model.views.holds import HeldChange
from fleet.model.views.shares import Shares
from fleet.model.views.snapshots import index_in, parent_of
from fleet.planning.contents import Side
from fleet.planning.delivering import next_step
from fleet.planning.edits import Edit, Edits
from fleet.planning.hub_copy import HubCopy
from fleet.planning.inputs import id_of_placement
from fleet.planning.moving import Moving
from fleet.planning.preempting import Displacement, preempt
from fleet.planning.scheduling import Scheduling
from fleet.planning.stragglers import newest_indexes, stragglers
from fleet.planning.supposed_bindings import SupposedBindings, read_bindings
from fleet.planning.supposed_fleet import SupposedFleet
from fleet.scheduler.binding import SCHEDULED
from fleet.scheduler.offline import schedule_pass
from fleet.scheduler.outcome import Outcome

_MAX_PASSES = 100
"""Against a plugin that never makes up its mind."""


@dataclass(slots=True)
class Landing:
    """Where one placement ends up."""

    clusters: frozenset[str] = frozenset()
    """Those that are chosen, whether or not their changes are held."""
    shortfall: str = ""
    """Why the policy is not fulfilled."""
    holds: tuple[HeldChange, ...] = ()
    moves: Collection[Move] = ()
    stuck: Mapping[str, Move] = field(default_factory=dict)
    """By cluster, the moves that cannot start."""
    shares: Mapping[str, Shares] = field(default_factory=dict)
    """By cluster."""
    undividable: str = ""
    displacements: Collection[Displacement] = ()
    """Those that it causes or suffers."""


def landings(
    hub_copy: HubCopy, edits: Edits, before: Side, after: Side
) -> tuple[dict[Key, Landing], dict[Key, Landing]]:
    """Without the edits, and with them. While a placement's selectors are invalid, the hub does not take it up."""
    if hub_copy.only_namespace:
        return _where_they_are(hub_copy, before), _where_they_are(hub_copy, after)
    invalid, still_invalid = (set(map(id_of_placement, side.invalid_placements())) for side in (before, after))
    scheduled = {id_of_placement(parent_of(Meta.of(obj))) for obj in hub_copy.bookkeeping} if invalid else set()
    settling = _Settling(hub_copy, before, invalid - scheduled)
    was = settling.settle(before)
    changes = {id_: Edit(id_, hub_copy.objects[id_], hub_copy.objects[id_]) for id_ in invalid} | edits.changes
    settling.scheduling.edit(edit for id_, edit in changes.items() if id_ not in still_invalid)
    settling.fleet.deleted_namespaces = edits.deleted_namespaces
    settling.fleet.take_up(after, still_invalid)
    return was, settling.settle(after)


def _where_they_are(hub_copy: HubCopy, side: Side) -> dict[Key, Landing]:
    chosen = [each for each in read_bindings(hub_copy.bookkeeping) if each.is_selected]
    clusters = {key: [each.cluster for each in chosen if each.placement == key] for key in side.placements}
    return {key: Landing(frozenset(names or ["(its clusters)"])) for key, names in clusters.items()}


class _Settling:
    def __init__(self, hub_copy: HubCopy, side: Side, unscheduled: Collection[ObjectId]) -> None:
        self.scheduling = Scheduling(hub_copy, unscheduled)
        bindings = read_bindings(hub_copy.bookkeeping)
        behind, indexes = stragglers(bindings), newest_indexes(bindings)
        for each in behind:
            indexes[each.placement] = max(indexes[each.placement], index_in(each.release.snapshot) + 1)
        for key in indexes.keys() & side.invalid_placements():
            indexes[key] += 1  # Mended selectors make a revision that no copy runs.
        self.fleet = SupposedFleet(hub_copy, self.scheduling.view, indexes)
        self.fleet.take_up(side)
        self._bindings = SupposedBindings(self.fleet)
        self._bindings.load(bindings, behind)
        self._state, self._view, self._now = self.fleet.state, self.scheduling.view, hub_copy.time
        self._outcomes: dict[Key, Outcome] = {}
        self._holds: dict[Key, tuple[HeldChange, ...]] = {}
        self._undividable: dict[Key, str] = {}
        self._unbound: set[Key] = set()
        """The placements with a binding that delivery has left Scheduled, and that may have to be withdrawn."""

    def settle(self, side: Side) -> dict[Key, Landing]:
        moving = Moving(self._state, self._bindings, self._now)
        keys = [each.meta.key for each in self._state.placements.values()]
        due = set(keys)
        # What was deleted frees its room before anyone is scheduled.
        for key in sorted(due - self._view.placements.keys()):
            self._deliver(key, moving)
        self._come_to_rest(due, moving)
        namespaced, acted = {key for key in self._view.placements if key.namespace}, True
        displacements: list[Displacement] = []
        while acted:
            if acted := bool(namespaced) and self.scheduling.report_namespaces(side.namespaces_of):
                self._come_to_rest(set(namespaced), moving)
            for key in moving.round():
                self._come_to_rest({key}, moving)
                acted = True
            if new := [x for x in preempt(self.fleet, self._bindings, self._outcomes) if x not in displacements]:
                self._come_to_rest({key for each in new for key in (each.preemptor, each.victim)}, moving)
                displacements, acted = displacements + new, True
        return {key: self._landing(key, moving, displacements) for key in keys}

    def _come_to_rest(self, due: set[Key], moving: Moving) -> None:
        silent = self._state.liveness.silent(self._now)
        for _ in range(_MAX_PASSES):
            outcomes, changed = schedule_pass(self._view, self._now, due | self._dependent(), silent)
            self._outcomes |= outcomes
            for key, outcome in outcomes.items():
                self._bindings.follow_scheduler(outcome.changes)
                if self.fleet.record_verdict(key, outcome.fulfilled) or outcome.changes:
                    due.add(key)
            # A hold can end through another placement, as when that frees room or completes a gang.
            waiting = {key for key, holds in self._holds.items() if holds} | self._unbound
            delivered = {key: self._deliver(key, moving) for key in sorted(due | waiting)}
            due = {key for key, actions in delivered.items() if actions and self._awaits_cycle(key, actions)}
            if not changed and not any(delivered.values()):
                return

    def _dependent(self) -> set[Key]:
        """The placements for which another's change can give the scheduler something to do."""
        return {
            key
            for key, each in self._view.placements.items()
            if each.policy.extended
            and (outcome := self._outcomes.get(key))
            and (outcome.open or each.policy.gang or key in self._unbound)
        }

    def _deliver(self, key: Key, moving: Moving) -> set[Action]:
        """Returns what was done."""
        done: set[Action] = set()
        while True:
            state, plan = next_step(self.fleet, key, moving.descheduled.get(key, ()))
            divides = state.placement is not None and state.placement.division is not None
            self._undividable[key] = state.derived(Division).problem if divides else ""
            self._bindings.carry_out(state, plan.granted)
            done |= {each.action for each in plan.granted}
            if not (plan.granted and (plan.held or divides)):
                self._holds[key] = summarize(plan.held)
                unbound = any(each.state == SCHEDULED for each in self._view.bindings_of(key))
                (self._unbound.add if unbound else self._unbound.discard)(key)
                return done

    def _awaits_cycle(self, key: Key, done: set[Action]) -> bool:
        """A drained copy is to be replaced, and one that is being moved is dropped once its replacement serves."""
        return Action.REMOVE in done or any(each.marked for each in self._view.bindings_of(key))

    def _landing(self, key: Key, moving: Moving, displacements: list[Displacement]) -> Landing:
        holds = tuple(sorted([*self._holds.get(key, ()), *moving.holds.get(key, ())]))
        if key not in self._view.placements:
            return Landing(holds=holds)
        shortfall = self.scheduling.shortfall(key, self._outcomes[key])
        moves = list(moving.moves[key].values())
        return Landing(
            self.scheduling.clusters_of(key),
            shortfall,
            holds,
            moves,
            moving.stuck.get(key, {}),
            {each.cluster: each.shares for each in self._state.bindings_of[key] if each.shares},
            self._undividable.get(key, ""),
            [each for each in displacements if key in (each.preemptor, each.victim)],
        )
