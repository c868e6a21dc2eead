"""A copy's health, after the hub has written the binding's status for each event of a story."""

from dataclasses import replace

import pytest

from fleet.api.conditions import TRUE, Condition
from fleet.api.strategy import ApplyStrategy
from fleet.delivery.copies import Copy
from fleet.model.health import counts_from
from fleet.model.views.binding import Binding, Release
from fleet.model.views.shares import Share
from fleet.model.works.status import Synced, binding_status
from tests.hub.builders import STAGES, binding, conditions, work

STARTED = Condition("RolloutStarted", TRUE, "RolloutStarted")


def manifest(name, state):
    return {"identifier": {"kind": "Thing", "name": name}, "conditions": conditions(state)}


REFUSAL, CRASH = manifest("immutable", "Applied=False/Invalid"), manifest("web", "Available=False/NotYet")
UP, DOWN = work("w", "Applied", "Available"), work("w", "Applied", "Available=False/No", manifests=[CRASH])
REPORTS = {
    "up": Synced([UP]),
    "down": Synced([DOWN]),
    "mute": Synced([work("w")]),
    "refuses": Synced([work("w", "Applied=False/No", manifests=[REFUSAL])]),
    "refuses+down": Synced([work("w", "Applied=False/No", manifests=[REFUSAL, CRASH])]),
    "compares": Synced([work("w", "DiffReported")]),
    "unsent+up": Synced([UP], override_error="no such field"),
    "unsent+mute": Synced([work("w")], override_error="no such field"),
    "unsent+down": Synced([DOWN], override_error="no such field"),
    "unsent+refuses": Synced([work("w", "Applied=False/No", manifests=[REFUSAL])], override_error="no such field"),
    "unsent+refuses+down": Synced([work("w", "Applied=False/No", manifests=[REFUSAL, CRASH])], override_error="no"),
    "unwritten+up": Synced([UP], sync_error="Cannot write the Works: 500"),
    "unwritten": Synced([], sync_error="Cannot write the Works: 500"),
    "unsent": Synced([], override_error="no such field"),
}


def after(story):
    """Starts from a binding that has just been bound."""
    current = binding("a", generation=2)
    for number, event in enumerate(story.split(), start=1):
        edited = replace(current, meta=replace(current.meta, generation=current.meta.generation + 1))
        if event == "update":
            current = replace(edited, release=Release(f"web-{number}-snapshot"))
        elif event in ("ReportDiff", "ServerSideApply"):
            current = replace(edited, apply_strategy=ApplyStrategy(type=event))
        elif event == "reschedule":
            current = edited
        elif event == "restore":
            current = binding("a", generation=1)
        elif event == "forget":  # As an earlier release, or KubeFleet, stored it.
            current = replace(current, history=None)
        else:
            status = binding_status(current, STARTED, REPORTS[event], now=0).to_wire()
            stored = binding("a", status=status)
            current = replace(current, conditions=stored.conditions, problems=stored.problems, history=stored.history)
    return current


# The story, the health at its end, and whether the copy is on trial, so that it gets the next release without budget.
STORIES = {
    "just bound": ("", "Unknown", True),
    "not answered": ("mute", "Unknown", True),
    "available": ("up", "Serving", False),
    "a first release that never comes up": ("down", "NeverServed", True),
    "nor does the second": ("down update down", "NeverServed", True),
    "a first release that is refused": ("refuses", "NeverServed", True),
    "one pod short": ("up down", "Degraded", False),
    "and back": ("up down up", "Serving", False),
    "an edit by the scheduler is no new release": ("up reschedule down", "Degraded", False),
    "an update on its way": ("up update", "Unknown", True),
    "an update that breaks it": ("up update down", "Degraded", True),
    "an update of a degraded copy": ("up down update down", "Degraded", True),
    "a refused update leaves the old version serving": ("up update mute refuses", "Serving", True),
    "so do two": ("up update refuses update refuses", "Serving", True),
    "unless the old version was down": ("up down update refuses", "Degraded", True),
    "or the release before broke it": ("up update down update refuses", "Degraded", True),
    "or what was accepted breaks it": ("up update refuses+down", "Degraded", True),
    "for as long as that lasts": ("up update refuses+down refuses", "Serving", True),
    "a refusal with no update is damage": ("up refuses", "Degraded", False),
    "a new apply strategy is a new release": ("up ServerSideApply refuses", "Serving", True),
    "a failing override leaves the old Works serving": ("up update unsent+up", "Serving", False),
    "but not while they are unanswered": ("up update mute update unsent+mute", "Degraded", True),
    "until the answer comes": ("up update mute update unsent+mute unsent+up", "Serving", False),
    "whose health still counts": ("up update unsent+up unsent+down", "Degraded", False),
    "also after a refusal": ("up update refuses update unsent+refuses+down", "Degraded", True),
    "which alone leaves them serving, and on trial": ("up update refuses update unsent+refuses", "Serving", True),
    "and its mending is an update": ("up update unsent+up update down", "Degraded", True),
    "a failing override on a first release": ("unsent", "NeverServed", True),
    "reporting differences counts as serving": ("ReportDiff compares", "Serving", False),
    "a restored copy has served, for all we know": ("up restore down", "Degraded", False),
    "and is unknown until its member answers": ("up restore", "Unknown", False),
    "so has one with no history": ("up down forget", "Degraded", False),
    "a refusal with no history gets its fix at once": ("up update refuses forget", "Degraded", True),
    "a release whose Works cannot be written keeps its slot": ("up update unwritten+up", "Serving", True),
    "a failed write of the release that it serves takes no slot": ("up unwritten+up", "Serving", False),
    "nor does one that is to bring back a deleted Work": ("up unwritten", "Degraded", False),
    "a first release that cannot be written": ("unwritten", "NeverServed", True),
    "an update after a lost history is judged as any other": ("up forget update refuses", "Serving", True),
}


def copy_of(judged: Binding, *, silent=False):
    return Copy.of(judged, 0, silent=silent, cluster_left=False)


@pytest.mark.parametrize(("story", "health", "on_trial"), STORIES.values(), ids=STORIES)
def test_health(story, health, on_trial):
    copy = copy_of(after(story))
    assert (copy.health, copy.on_trial) == (health, on_trial)
    assert copy_of(after(story), silent=True).health == "Unknown"


def test_a_copy_that_only_compares_remembers_whether_it_was_ever_applied():
    assert not copy_of(after("ReportDiff compares")).has_served
    assert copy_of(after("up ReportDiff compares")).has_served


@pytest.mark.parametrize(
    ("problems", "recorded"),
    [
        ([REFUSAL], True),
        ([REFUSAL, CRASH], False),
        ([manifest("web", "Applied=False/Invalid")], False),
        ([REFUSAL | {"identifier": {"kind": "HorizontalPodAutoscaler", "name": "web"}}], False),
    ],
    ids=["another object", "and pods are down", "the workload", "an autoscaler"],
)
def test_a_share_has_served_if_only_another_object_was_refused(problems, recorded):
    grown = replace(after("up update"), shares=(Share("/Thing//web", 7),))
    status = binding_status(grown, STARTED, Synced([work("w", "Applied=False/No", manifests=problems)]), now=0)
    assert status.history.shares == (grown.shares if recorded else ())


@pytest.mark.parametrize(
    ("story", "silent", "runs"),
    [("up update", False, True), ("up update", True, False), ("up update down", False, False), ("", False, False)],
)
def test_a_copy_that_has_yet_to_answer_may_be_running_all_its_share(story, silent, runs):
    shares = (Share("/Thing//web", 7),)
    assert copy_of(replace(after(story), shares=shares), silent=silent).running_shares == (shares if runs else ())


def test_an_available_binding_is_not_rewritten_only_to_give_it_a_history():
    for story, rewritten in (("up forget", False), ("up down forget", True)):
        stored = after(story)
        assert binding_status(stored, STARTED, REPORTS[story.split()[-2]], now=0).differs_from(stored) == rewritten


def test_untrackable_content_counts_once_its_whole_period_has_passed():
    untrackable = binding("a", *STAGES[:-1], "Available=True/NotAllWorkAreAvailabilityTrackable", since=100)
    assert [counts_from(untrackable, period) for period in (30, 0)] == [131, 0]
    assert counts_from(binding("a", *STAGES, since=100), 30) == 0
