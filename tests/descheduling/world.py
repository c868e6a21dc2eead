"""The descheduler and the scheduler on one view, with rollout and the members played in a few lines."""

from dataclasses import replace
from functools import partial

from fleet.descheduling.case import Case, Verb
from fleet.descheduling.consent import hold_on_removal
from fleet.descheduling.contact import Contact, Pulse
from fleet.descheduling.findings import Inspector
from fleet.descheduling.journal import Journal
from fleet.descheduling.policy import Policy, Trigger, governing
from fleet.descheduling.review import review
from fleet.scheduler.binding import BOUND, SCHEDULED
from fleet.scheduler.cycle import schedule
from fleet.scheduler.late_check import why_not_bind
from fleet.scheduler.policy import PICK_ALL
from tests.delivery.builders import budget, copy, state_of
from tests.scheduler.builders import NOW, binding, fleet_of, put, store

PERIOD = 10


def policy(*triggers, name="moves", **spec):
    spec = {"placementSelector": {}, "triggers": triggers or list(Trigger), "tolerationSeconds": 0} | spec
    return Policy.from_wire({"metadata": {"name": name}, "spec": {"maxMovesPerMinute": 1000} | spec})


def running(cluster, **fields):
    return binding(cluster, available_since=0, **fields)


class World:
    def __init__(self, *things, policies=None):
        self.fleet = fleet_of(*things)
        self.policies = [policy()] if policies is None else policies
        self.now, self.contact, self.journal = NOW, Contact(), Journal()
        self.cut_off, self.broken, self.min_available = {}, set(), {}
        """When each was last heard; the clusters where nothing comes up; budgets by placement name."""
        self._there_at_first = {x.uid for key in self.fleet.placements for x in self.fleet.bindings_of(key)}
        self.marks, self.started, self._proposed = {}, [], {}

    def disconnect(self, *clusters):
        self.cut_off |= dict.fromkeys(clusters, self.now)

    def wait(self, seconds):
        self.now += seconds
        self.listen()
        return self.settle()

    def settle(self):
        for _ in range(200):
            steps = (self.deschedule, self.schedule, self.roll_out)
            if not sum(step(each) for step in steps for each in self.placements):
                return self
        raise AssertionError(f"It does not come to rest: {self.started[-6:]}")

    @property
    def placements(self):
        """The one with the newest binding first, as in the hub."""

        def newest(placement):
            return max(((x.created, x.name) for x in self.fleet.bindings_of(placement.key)), default=())

        return sorted(self.fleet.placements.values(), key=newest, reverse=True)

    @property
    def open(self):
        return [move for moves in self.journal.open.values() for move in moves if not move.standby]

    def serving(self, placement):
        """A copy that has been replaced serves until it is deleted."""
        bindings = self.fleet.bindings_of(placement.key)
        up = [each for each in bindings if each.available_since is not None and (each.marked or not each.released)]
        return {each.cluster for each in up}.difference(self.contact.silent)

    def _delivery_state(self, placement):
        def as_copy(each):
            up = each.available_since is not None
            traits = [
                "serving" if up else "degraded" if each.uid in self._there_at_first else "neverserved",
                *["silent"] * (each.cluster in self.contact.silent),
            ]
            traits += ["new"] * (each.state == SCHEDULED) + ["marked"] * each.marked + ["dropped"] * each.released
            return copy(each.cluster, "-".join(traits), each.name)

        floor = self.min_available.get(placement.key.name)
        requested = None if placement.policy.type == PICK_ALL else placement.count
        copies = [as_copy(each) for each in self.fleet.bindings_of(placement.key)]
        return state_of(copies, requested, budget=None if floor is None else budget(min_available=floor))

    def _hold(self, placement, bindings):
        return hold_on_removal(self._delivery_state(placement), bindings)

    def listen(self):
        heard = {name: self.cut_off.get(name, self.now) for name in self.fleet.clusters}
        for name, at in heard.items():
            self.fleet.clusters[name].heartbeat = at
        pulses = {name: Pulse(PERIOD, at, at) for name, at in heard.items()}
        silent = {name for name, pulse in pulses.items() if self.now >= pulse.lost_from}
        self.contact = self.contact.followed_by(pulses, silent, self.now)

    def deschedule(self, placement):
        self.listen()
        key, bindings = placement.key, self.fleet.bindings_of(placement.key)
        case = Case(
            placement,
            self.fleet,
            governing(self.policies, {}, placement.policy.type),
            self.contact,
            self.now,
            partial(self._hold, placement),
        )
        case.previous = self.journal.open.get(key, [])
        case.marks = {each.name: self.marks[each.uid] for each in bindings if each.marked}
        case.rate_limited = self.journal.rate_limited(self.policies, self.now)
        self._proposed.pop(key, None)
        findings = Inspector(self.fleet).findings(placement, case.governing, self.contact.lost)
        result = review(case, findings, [change for each in self._proposed.values() for change in each])
        self._proposed[key] = result.proposed
        self.journal.record(key, result.moves)
        writes = [each for each in result.actions if each.verb is not Verb.RECONSIDER]
        for verb, move in writes:
            after = replace(self.fleet.binding(key, move.binding), marked=verb is Verb.MARK)
            self.fleet.set_binding(key, move.binding, None if verb is Verb.REMOVE else after)
            if verb is Verb.MARK:
                self.marks[move.uid] = move.mark
                self.started.append((move.source, move.target))
                self.journal.count_start(move.policy, self.now)
        return bool(writes)

    def schedule(self, placement):
        changes = schedule(placement, self.fleet, self.now, silent=self.contact.silent).changes
        store(self.fleet, changes)
        return bool(changes)

    def roll_out(self, placement):
        """One step for each binding: bind it, see it come up, or delete it."""
        before = list(self.fleet.bindings_of(placement.key))
        for each in before:
            if each.released:
                if not (each.marked and self._hold(placement, [each.name])):
                    self.fleet.set_binding(each.placement, each.name, None)
            elif each.state == SCHEDULED and not why_not_bind(each, placement, self.fleet):
                put(self.fleet, replace(each, state=BOUND, created=self.now))
            elif each.state == BOUND and each.cluster not in {*self.broken, *self.cut_off}:
                put(self.fleet, replace(each, available_since=0))
        return before != list(self.fleet.bindings_of(placement.key))
