"""One round: look at the placements that changed or are due, and act on their reviews one at a time."""

import math
from collections.abc import Iterable
from functools import cache

import structlog

from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.descheduling.case import Action, Case, Review, Verb
from fleet.descheduling.consent import hold_on_removal
from fleet.descheduling.contact import Contact, Pulse
from fleet.descheduling.dead import dead_among
from fleet.descheduling.findings import Finding, urgency_of
from fleet.descheduling.journal import Journal
from fleet.descheduling.moves import Mark, Phase
from fleet.descheduling.policy import Governing, Policy, Trigger, governing
from fleet.descheduling.review import review
from fleet.hub.context import Hub
from fleet.hub.descheduling.announcements import announce_phase, announce_start
from fleet.hub.descheduling.wakeups import Wakeups
from fleet.model.views.binding import Binding
from fleet.runtime import clock
from fleet.runtime.errors import Conflict, NotFound
from fleet.runtime.slices import sliced
from fleet.scheduler.annotations import REPLACE
from fleet.scheduler.binding import Change
from fleet.scheduler.policy import PICK_N, Placement

log = structlog.get_logger()

_CONTACT_SECONDS = 0.1
_RETRY_SECONDS = 2.0
# Room can appear anywhere, so moves that wait for it are tried again on a timer, and this many a second at most.
_RETRIES_PER_SECOND = 20


class Rounds:
    def __init__(self, hub: Hub, wakeups: Wakeups, journal: Journal) -> None:
        self.policies: dict[str, Policy] = {}
        self.contact = Contact()
        self._hub, self._view, self._wakeups, self._journal = hub, hub.state.scheduler_view, wakeups, journal
        self._listened = 0.0
        self._due: dict[Key, float] = {}
        self._shares_due: dict[Key, float] = {}
        self._proposed: dict[Key, list[Change]] = {}

    @property
    def next_due(self) -> float:
        return min([self.contact.changes_at, *self._due.values(), *self._shares_due.values()])

    @property
    def is_idle(self) -> bool:
        return not (self.policies or self._due or self._journal.open)

    def governing(self, placement: Placement) -> Governing:
        cached = self._hub.placements.get(placement.key)
        return governing(self.policies.values(), cached.meta.labels, placement.policy.type) if cached else {}

    async def run(self) -> None:
        self._listen()
        began = clock.now()
        keys = self._wakeups.take() | {key for key, due in self._due.items() if due <= began}
        for key in keys | {key for key, due in self._shares_due.items() if due <= began}:
            self._fail_shares_over(key, began)
        troubled = [(rank, key) async for key in sliced(keys) if (rank := self._urgency(key))]
        async for _, key in sliced(sorted(troubled, reverse=True)):
            try:
                while await self._settle(key, began):
                    pass
            except Exception as error:
                self._failed(key, error)

    def _fail_shares_over(self, key: Key, now: float) -> None:
        self._shares_due.pop(key, None)
        if (placement := self._hub.placements.get(key)) is None or placement.division is None:
            return
        policy = governing(self.policies.values(), placement.meta.labels, PICK_N).get(Trigger.UNREACHABLE)
        dead, due = dead_among((each.cluster for each in self._view.bindings_of(key)), policy, self.contact, now)
        self._hub.dead.set(key, frozenset(dead))
        if due < math.inf:
            self._shares_due[key] = due

    def _listen(self) -> None:
        liveness, now, before = self._hub.state.liveness, clock.now(), self.contact
        listening_since = self._hub.contact.listening_since(now)
        pulses = {
            each.meta.name: Pulse(each.heartbeat_period, max(heard, listening_since, each.meta.created), heard)
            for each in self._hub.clusters.values()
            if (heard := liveness.last_heard(each.meta.name)) and not each.meta.terminating
        }
        self.contact, self._listened = before.followed_by(pulses, liveness.silent(now), now), now
        self._wakeups.silent = self.contact.lost
        if changed := before.lost ^ self.contact.lost:
            self._wakeups.touch_clusters(changed)
        if before.brake != self.contact.brake:
            self._journal.changed.update(self.policies)
            self._wakeups.touch(self._journal.open)

    def _findings(self, placement: Placement, governing: Governing) -> list[Finding]:
        return self._wakeups.inspector.findings(placement, governing, self.contact.lost) if governing else []

    def _urgency(self, key: Key) -> tuple[object, ...] | None:
        """None if there is nothing to review."""
        placement = self._view.placements.get(key)
        if placement and (findings := self._findings(placement, self.governing(placement))):
            return urgency_of(findings[0], placement)
        if key in self._journal.open or any(each.marked for each in self._view.bindings_of(key)):
            return (False,)
        self._due.pop(key, None)
        return None

    async def _settle(self, key: Key, began: float) -> bool:
        """Returns whether it began a failover, which more of the placement's copies may follow at once."""
        if clock.now() - self._listened > _CONTACT_SECONDS:
            self._listen()
        self._due.pop(key, None)
        self._proposed.pop(key, None)
        cached = {each.meta.uid: each for each in self._hub.state.bindings_of[key]}
        result = self._review(key, cached.values(), began)
        removals = frozenset(move.binding for verb, move in result.actions if verb is Verb.REMOVE)
        if removals or self._hub.descheduled.get(key):
            self._hub.descheduled.set(key, removals)
        for action in result.actions:
            await self._carry_out(action, cached[action.move.uid])
        for move in self._journal.record(key, result.moves):
            announce_phase(self._hub, move)
        if result.waits:
            result.look_at(clock.now() + max(_RETRY_SECONDS, len(self._journal.open) / _RETRIES_PER_SECOND))
        if result.due < math.inf:
            self._due[key] = result.due
        return any(verb is Verb.MARK and move.trigger is Trigger.UNREACHABLE for verb, move in result.actions)

    def _review(self, key: Key, bindings: Iterable[Binding], now: float) -> Review:
        previous = self._journal.open.get(key, [])
        if (placement := self._view.placements.get(key)) is None:
            dropped = [move.now_is(Phase.CANCELLED, "the placement was deleted") for move in previous if move.started]
            return Review([move._replace(finished=now) for move in dropped])
        marks = {each.meta.name: mark for each in bindings if (mark := mark_on(each))}
        state = cache(lambda: self._hub.read_placement(key))
        case = Case(
            placement,
            self._view,
            self.governing(placement),
            self.contact,
            now,
            lambda names: hold_on_removal(state(), names),
            previous,
            marks,
        )
        case.rate_limited = self._journal.rate_limited(self.policies.values(), now)
        case.failures = {each.meta.name: _failure_of(each) for each in self._hub.state.bindings_of[key] if marks}
        # Only placements with groups or requests get in each other's way.
        shares = placement.policy.extended and any(policy.dry_run for policy in case.governing.values())
        elsewhere = [change for changes in self._proposed.values() for change in changes] if shares else []
        result = review(case, self._findings(placement, case.governing), elsewhere)
        if shares and result.proposed:
            self._proposed[key] = result.proposed
        return result

    async def _carry_out(self, action: Action, binding: Binding) -> None:
        """Each write is guarded by the version of the binding that was judged."""
        hub, (verb, move) = self._hub, action
        if verb is Verb.RECONSIDER:
            hub.reschedule.send(move.placement)
        elif verb is Verb.UNMARK:
            await hub.bindings.annotate(binding, {REPLACE: None})
        elif verb is Verb.MARK:
            move = move._replace(started=clock.now())
            try:
                await hub.bindings.annotate(binding, {REPLACE: str(move.mark)})
            finally:
                # A write can land although its answer is lost.
                if (stored := hub.state.bindings.get(binding.meta.key)) and mark_on(stored) == move.mark:
                    self._journal.count_start(move.policy, move.started)
                    announce_start(hub, move)

    def _failed(self, key: Key, error: Exception) -> None:
        """One placement's trouble must not hold up another's failover."""
        lost_race = isinstance(error, Conflict | NotFound)
        self._due[key] = clock.now() + (0.0 if lost_race else _RETRY_SECONDS)
        if not isinstance(error, FleetError):
            log.exception("A review crashed", placement=str(key))
        elif not lost_race:
            log.warning("Cannot move a binding", placement=str(key), error=str(error))


def mark_on(binding: Binding) -> Mark | None:
    return Mark.parse(binding.meta.annotations[REPLACE]) if binding.is_marked else None


def _failure_of(binding: Binding) -> str:
    failed = (each for each in binding.conditions if each.is_false and each.generation == binding.meta.generation)
    return next(
        (each.message or each.reason for each in failed), "" if binding.release.snapshot else "it is not rolled out"
    )
