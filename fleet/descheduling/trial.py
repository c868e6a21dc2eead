"""Asks the scheduler where a binding would go, without moving it. Pure."""

from dataclasses import replace
from typing import NamedTuple

from fleet.descheduling.contact import Contact
from fleet.descheduling.findings import Inspector
from fleet.scheduler.binding import Binding, Change
from fleet.scheduler.cycle import schedule
from fleet.scheduler.outcome import summarize_refusals
from fleet.scheduler.policy import Placement
from fleet.scheduler.view import FleetView


class Trial(NamedTuple):
    target: str = ""
    changes: tuple[Change, ...] = ()
    """The mark and the replacement."""
    obstacle: str = ""


def try_move(binding: Binding, placement: Placement, fleet: FleetView, contact: Contact, now: float) -> Trial:
    mark = Change(binding, replace(binding, marked=True))
    with fleet.supposing([mark]):
        outcome = schedule(placement, fleet, now, silent=contact.silent)
    outcome.abandon()
    gains = {
        change.after.replaces: (change.before, change.after)
        for change in outcome.changes
        if change.after and not change.after.released and (change.before is None or change.before.released)
    }
    # With several marks the scheduler may credit the new binding to another, which is as good if none goes short.
    complete = sum(not each.marked for each in outcome.selected.values()) >= placement.count
    if gain := gains.get(binding.name) or (next(iter(gains.values()), None) if complete else None):
        before, after = gain
        return Trial(after.cluster, (mark, Change(before, replace(after, uid=after.uid or "supposed"))))
    if outcome.framework is None:
        return Trial(obstacle=f"no destination: {outcome.message}")
    refusals = summarize_refusals(outcome.framework) if outcome.framework.rejected else ""
    return Trial(obstacle=f"no destination: {refusals or 'the placement is on every other cluster'}")


def mends(trial: Trial, placement: Placement, fleet: FleetView) -> bool:
    before = Inspector(fleet).disorder(placement)
    with fleet.supposing(trial.changes):
        return Inspector(fleet).disorder(placement) < before
