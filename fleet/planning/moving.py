"""The descheduler's reviews, as if its tolerations and rate limits had run out. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from fleet.api.meta import Key
from fleet.delivery.intents import Action, Cause, Hold
from fleet.delivery.reading import read_placement
from fleet.descheduling.case import Case, Verb
from fleet.descheduling.consent import hold_on_removal
from fleet.descheduling.contact import Contact, Pulse
from fleet.descheduling.findings import Finding, Inspector, urgency_of
from fleet.descheduling.moves import Mark, Move, Phase
from fleet.descheduling.policy import Governing, Policy, governing
from fleet.descheduling.review import review
from fleet.model.state import FleetState
from fleet.model.views.holds import HeldChange
from fleet.planning.supposed_bindings import SupposedBindings
from fleet.scheduler.annotations import REPLACE
from fleet.scheduler.policy import PICK_ALL, Placement


class Moving:
    """For one set of policies and clusters."""

    def __init__(self, state: FleetState, bindings: SupposedBindings, now: float) -> None:
        self._state, self._view, self._bindings, self._now = state, state.scheduler_view, bindings, now
        policies = [Policy.from_wire(x.body) for x in state.descheduling_policies.values() if not x.meta.terminating]
        self._governing = {key: self._governing_of(each, policies) for key, each in self._view.placements.items()}
        self._contact = _contact(state, now)
        self._tried: set[tuple[Key, str]] = set()
        self.moves: dict[Key, dict[str, Move]] = defaultdict(dict)
        """By placement and the cluster that it leaves, those that were started here."""
        self.descheduled: dict[Key, set[str]] = {}
        """The bindings that delivery is asked to remove."""
        self.stuck: dict[Key, dict[str, Move]] = {}
        """By placement and cluster, the moves that cannot start, for other reasons than a hold."""
        self.holds: dict[Key, list[HeldChange]] = {}
        """The descheduler asks for no removal that would be held, so delivery never hears of these."""

    def round(self) -> Iterator[Key]:
        """Review every placement once, in the hub's order. Yields those for which something was done.

        Let that take effect before going on, since the next move may want the same room.
        """
        inspector = Inspector(self._view)
        troubled = [
            (rank, key) for key, each in self._view.placements.items() if (rank := self._urgency(each, inspector))
        ]
        self.stuck, self.holds = {}, {}
        for _, key in sorted(troubled, reverse=True):
            if self._review(self._view.placements[key]):
                yield key

    def _governing_of(self, placement: Placement, policies: list[Policy]) -> Governing:
        # Tolerations are dropped only now, because they decide which policy governs.
        chosen = governing(policies, self._state.placement(placement.key).meta.labels, placement.policy.type)
        return {trigger: replace(each, toleration=0) for trigger, each in chosen.items() if not each.dry_run}

    def _findings(self, placement: Placement, inspector: Inspector) -> list[Finding]:
        triggers = self._governing[placement.key]
        found = inspector.findings(placement, triggers, self._contact.lost) if triggers else []
        # A plan must end, even if the scheduler keeps putting a copy back.
        return [each for each in found if (placement.key, each.binding.cluster) not in self._tried]

    def _urgency(self, placement: Placement, inspector: Inspector) -> tuple[object, ...] | None:
        if findings := self._findings(placement, inspector):
            return urgency_of(findings[0], placement)
        return (False,) if any(each.marked for each in self._view.bindings_of(placement.key)) else None

    def _review(self, placement: Placement) -> bool:
        key, held = placement.key, dict[str, Hold]()
        state = cache(lambda: read_placement(self._state, key, self._now))

        def ask(bindings: Sequence[str]) -> Hold | None:
            if hold := hold_on_removal(state(), bindings):
                held[bindings[-1]] = hold
            return hold

        marked = (each.meta for each in self._state.bindings_of[key] if each.is_marked)
        marks = {meta.name: mark for meta in marked if (mark := Mark.parse(meta.annotations[REPLACE]))}
        case = Case(placement, self._view, self._governing[key], self._contact, self._now, ask, marks=marks)
        result = review(case, self._findings(placement, Inspector(self._view)))
        blocked = [each for each in result.moves if each.phase is Phase.BLOCKED and not each.standby]
        self.stuck[key] = {each.source: each for each in blocked if each.binding not in held}
        self.holds[key] = _summarize([(each.source, held[each.binding]) for each in blocked if each.binding in held])
        return sum(self._carry_out(verb, move, placement) for verb, move in result.actions) > 0

    def _carry_out(self, verb: Verb, move: Move, placement: Placement) -> bool:
        key, binding = move.placement, Key(move.placement.namespace, move.binding)
        if verb is Verb.MARK:
            self._bindings.mark(binding, str(move.mark))
            self._tried.add((key, move.source))
            self.moves[key][move.source] = move
        elif verb is Verb.UNMARK:
            self._bindings.mark(binding, None)
            self.moves[key].pop(move.source, None)
            self.descheduled.get(key, set()).discard(move.binding)
            return True
        # The hub asks for the removal at its next review, for which nothing has changed.
        asks = verb is not Verb.RECONSIDER and placement.policy.type == PICK_ALL
        if asks and move.binding not in self.descheduled.setdefault(key, set()):
            self.descheduled[key].add(move.binding)
            return True
        return verb is Verb.MARK


def _summarize(held: list[tuple[str, Hold]]) -> list[HeldChange]:
    clusters: dict[tuple[str, str], set[str]] = defaultdict(set)
    for cluster, hold in held:
        clusters[hold.reason, hold.message].add(cluster)
    action, cause = Action.REMOVE.value, Cause.DESCHEDULING.value
    return [HeldChange(action, cause, *why, tuple(sorted(names))) for why, names in clusters.items()]


def _contact(state: FleetState, now: float) -> Contact:
    pulses = {
        each.meta.name: Pulse(each.heartbeat_period, heard, heard)
        for each in state.clusters.values()
        if (heard := state.liveness.last_heard(each.meta.name)) and not each.meta.terminating
    }
    # Clusters that are only a heartbeat late are supposed to send the next.
    return replace(Contact().followed_by(pulses, state.liveness.silent(now), now), wavering=False)
