"""Decides which of one placement's bindings move. Pure: `case.fleet` is left as it was."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from fleet.descheduling.case import Case, Review, Verb
from fleet.descheduling.findings import Finding, Inspector
from fleet.descheduling.following import follow
from fleet.descheduling.moves import Move, Phase, stamp
from fleet.descheduling.policy import Trigger
from fleet.descheduling.trial import Trial, mends, try_move
from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.policy import PICK_ALL

_WAVERING_SECONDS = 0.25


def review(case: Case, findings: Collection[Finding], proposed_elsewhere: Collection[Change] = ()) -> Review:
    """Follow the moves that are under way, and start at most one: the next is judged in its light."""
    result = Review()
    follow(case, result)
    chooser = _Chooser(case, result, proposed_elsewhere)
    for finding in findings:
        chooser.consider(finding)
    return result


class _Chooser:
    def __init__(self, case: Case, result: Review, proposed_elsewhere: Collection[Change]) -> None:
        self._case, self._result, self._elsewhere = case, result, proposed_elsewhere
        self._since = {(move.uid, move.trigger): move.since for move in case.previous if not move.started}
        self._acted = any(action.verb is not Verb.RECONSIDER for action in result.actions)
        self._chosen: set[str] = set()
        self._listed: set[tuple[str, Trigger]] = set()

    def consider(self, finding: Finding) -> None:
        case, result, binding = self._case, self._result, finding.binding
        if binding.uid in self._chosen or (binding.uid, finding.trigger) in self._listed:
            return
        self._listed.add((binding.uid, finding.trigger))
        move = self._move_for(finding)
        if held := self._held(move):
            result.moves.append(held)
        elif case.governing[move.trigger].dry_run:
            result.moves.append(self._propose(binding, move))
        elif (trial := self._try(binding, move)).obstacle:
            result.moves.append(move.now_is(Phase.BLOCKED, trial.obstacle))
        else:
            self._acted = True
            self._chosen.add(binding.uid)
            started = move._replace(phase=Phase.MOVING, target=trial.target, started=case.now, standby=False)
            result.act(Verb.MARK, started)

    def _move_for(self, finding: Finding) -> Move:
        case, (binding, trigger, reason, standby) = self._case, finding
        if trigger is Trigger.UNREACHABLE:
            since = case.contact.pulses[binding.cluster].last_heard
        else:
            since = self._since.get((binding.uid, trigger), case.now)
        identity = binding.placement, binding.name, binding.uid, binding.cluster
        return Move(*identity, case.governing[trigger].name, trigger, reason, since, standby=standby)

    def _held(self, move: Move) -> Move | None:
        """The move as it waits, if it may not start yet wherever it would go."""
        case, result = self._case, self._result
        policy, failover = case.governing[move.trigger], move.trigger is Trigger.UNREACHABLE
        if case.contact.brake:
            return move.now_is(Phase.BLOCKED, case.contact.brake)
        due = max(move.since + policy.toleration, case.contact.spared_until(move.source) if failover else 0.0)
        if case.now < due or (failover and case.contact.wavering):
            result.look_at(due if case.now < due else case.now + _WAVERING_SECONDS)
            return move.now_is(Phase.PENDING, f"tolerated until {stamp(due)}")
        if policy.dry_run:
            return None
        if self._acted or (not failover and self._is_moving()):
            return move.now_is(Phase.PENDING, "another copy of the placement moves first")
        if policy.name in case.rate_limited:
            result.look_at(case.rate_limited[policy.name])
            return move.now_is(Phase.PENDING, f"maxMovesPerMinute is {policy.moves_per_minute}")
        return None

    def _is_moving(self) -> bool:
        # A copy that has been replaced may drain for long. Without a replacement, the next waits until it is gone.
        drains = self._case.placement.policy.type != PICK_ALL
        return any(each.marked and not (drains and each.released) for each in self._case.bindings)

    def _try(self, binding: Binding, move: Move) -> Trial:
        case = self._case
        self._result.waits = True
        if case.placement.policy.type == PICK_ALL:
            proposed = [each.before.name for each in self._result.proposed if each.before]
            hold = case.hold_on_removal([*proposed, binding.name])
            return Trial(changes=(Change(binding, None),), obstacle=hold.message if hold else "")
        trial = try_move(binding, case.placement, case.fleet, case.contact, case.now)
        shared_fault = move.trigger in (Trigger.GROUP, Trigger.SPREAD)
        if not trial.obstacle and shared_fault and not mends(trial, case.placement, case.fleet):
            return Trial(obstacle=f"the scheduler would pick {trial.target}, which mends nothing")
        return trial

    def _propose(self, binding: Binding, move: Move) -> Move:
        """A dry run supposes the moves that it has proposed, so that it lists no more than a real run would make."""
        case, result = self._case, self._result
        result.waits = True
        with self._supposing_proposals():
            findings = Inspector(case.fleet).findings(case.placement, [move.trigger], case.contact.lost)
            if not any(each.binding.uid == binding.uid for each in findings):
                return move._replace(standby=True)
            trial = self._try(binding, move)
        if trial.obstacle:
            return move.now_is(Phase.BLOCKED, trial.obstacle)
        self._chosen.add(binding.uid)
        result.proposed += trial.changes
        return move._replace(phase=Phase.PROPOSED, target=trial.target, standby=False)

    @contextmanager
    def _supposing_proposals(self) -> Iterator[None]:
        fleet = self._case.fleet
        with ExitStack() as supposed:
            for before, after in (*self._elsewhere, *self._result.proposed):
                # The binding may have changed since it was proposed, and must be put back as it is now.
                if (subject := before or after) and fleet.binding(subject.placement, subject.name) is before:
                    supposed.enter_context(fleet.supposing([Change(before, after)]))
            yield
