"""Follows the moves that are under way: reports on them, calls them off, and notes their end. Pure."""

from dataclasses import replace

from fleet.delivery.intents import Hold
from fleet.delivery.rules import disruption_budget
from fleet.descheduling.case import Case, Review, Verb
from fleet.descheduling.findings import Inspector
from fleet.descheduling.moves import Mark, Move, Phase
from fleet.descheduling.policy import Trigger
from fleet.descheduling.trial import try_move
from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.policy import PICK_ALL


def follow(case: Case, review: Review) -> None:
    marked = {x.uid: x for x in case.bindings if x.name in case.marks and not x.released}
    started = {move.uid: move for move in case.previous if move.started}
    review.moves += [_ended(case, move) for uid, move in started.items() if uid not in marked]
    review.waits |= any(not move.finished for move in review.moves)
    for uid, binding in marked.items():
        move = _from_mark(binding, case.marks[binding.name], started[uid].target if uid in started else "")
        review.waits = True
        (_follow_removal if case.placement.policy.type == PICK_ALL else _follow_move)(case, review, binding, move)
        # Whether the next move is still needed depends on this one.
        if review.actions and review.actions[-1].verb in (Verb.UNMARK, Verb.REMOVE):
            seen = {each.uid for each in review.moves}
            review.moves += [each for uid, each in started.items() if uid not in seen]
            return


def _from_mark(binding: Binding, mark: Mark, target: str) -> Move:
    identity = binding.placement, binding.name, binding.uid, binding.cluster
    return Move(*identity, mark.policy, mark.trigger, mark.reason, mark.since, Phase.MOVING, "", target, mark.started)


def _ended(case: Case, move: Move) -> Move:
    binding = case.fleet.binding(move.placement, move.binding)
    remains = binding is not None and binding.uid == move.uid and not binding.deleting
    if remains and binding and not binding.released:
        return _cancelled(case, move, "its mark was removed")
    replacement = _replacement_of(case, move.binding)
    target = replacement.cluster if replacement else move.target
    if remains and (hold := case.hold_on_removal([move.binding])):
        return _held(move._replace(target=target), hold)
    return move.now_is(Phase.COMPLETED)._replace(finished=case.now, target=target)


def _held(move: Move, hold: Hold) -> Move:
    """The other holds end by themselves, and a disruption budget may need an edit."""
    needs_edit = hold.reason in (disruption_budget.REASON, disruption_budget.INVALID)
    return move.now_is(Phase.STALLED if needs_edit else Phase.MOVING, hold.message)


def _cancelled(case: Case, move: Move, why: str) -> Move:
    return move.now_is(Phase.CANCELLED, why)._replace(finished=case.now)


def _replacement_of(case: Case, name: str) -> Binding | None:
    return next((each for each in case.bindings if each.replaces == name and not each.released), None)


def _follow_removal(case: Case, review: Review, binding: Binding, move: Move) -> None:
    hold = case.hold_on_removal([binding.name])
    if why := _why_needless(case, binding, move, None) or case.contact.brake or (hold and hold.message):
        review.act(Verb.UNMARK, _cancelled(case, move, why))
    else:
        review.act(Verb.REMOVE, move)


def _follow_move(case: Case, review: Review, binding: Binding, move: Move) -> None:
    replacement = _replacement_of(case, binding.name)
    if replacement is not None:
        move = move._replace(target=replacement.cluster)
    if replacement is not None and case.serves(replacement):
        review.act(Verb.RECONSIDER, move)
    elif why := _why_needless(case, binding, move, replacement):
        review.act(Verb.UNMARK, _cancelled(case, move, why))
    elif replacement is not None or _has_enough_without_marks(case):
        review.moves.append(_waiting(case, review, move, replacement))
    elif obstacle := try_move(binding, case.placement, case.fleet, case.contact, case.now).obstacle:
        review.act(Verb.UNMARK, _cancelled(case, move, obstacle))
    else:
        review.act(Verb.RECONSIDER, _waiting(case, review, move, None))


def _has_enough_without_marks(case: Case) -> bool:
    return sum(not each.marked and not each.released for each in case.bindings) >= case.placement.count


def _waiting(case: Case, review: Review, move: Move, replacement: Binding | None) -> Move:
    policy = case.governing.get(move.trigger) or next(iter(case.governing.values()))
    deadline = move.started + policy.progress_deadline
    if case.now < deadline:
        review.look_at(deadline)
        return move.now_is(Phase.MOVING, "waiting for the replacement to become available")
    failure = case.failures.get(replacement.name) if replacement else None
    message = f"the replacement is not available after {policy.progress_deadline} s, so the old copy stays"
    return move.now_is(Phase.STALLED, f"{message}: {failure}" if failure else message)


def _why_needless(case: Case, binding: Binding, move: Move, replacement: Binding | None) -> str:
    live = [trigger for trigger, policy in case.governing.items() if not policy.dry_run]
    # Silence starts afresh after a restart, so only a heartbeat proves that the cluster is back.
    lost = move.trigger is Trigger.UNREACHABLE and not case.contact.has_returned(binding.cluster, move.started)
    undone = [Change(binding, replace(binding, marked=False, snapshot=case.placement.snapshot))]
    undone += [Change(replacement, None)] if replacement else []
    with case.fleet.supposing(undone):
        silent = [binding.cluster] if lost else case.contact.lost
        findings = Inspector(case.fleet).findings(case.placement, live, silent)
    if any(each.binding.uid == binding.uid for each in findings):
        return ""
    return "the trigger no longer holds" if move.trigger in live else "no policy asks for it any more"
