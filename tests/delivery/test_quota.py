"""A move works at a full quota, and is no way round it."""

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.model.editions import edition_of
from fleet.model.views.rollout import Attempt, Outcome, RolloutRecord
from fleet.scheduler.amounts import UNIT
from fleet.scheduler.annotations import REPLACE, REPLACES
from fleet.scheduler.cycle import schedule
from tests.delivery.stored import Stored
from tests.harness.builders import deployment, pick_n
from tests.insight.builders import stored

WEB = Key("team", "web")


class Team(Stored):
    def __init__(self, on, cpu, *, quota, proven=True):
        super().__init__("abc")
        self.put(stored(kinds.TENANT.new(Key("", "t"), spec={"namespaceSelector": {}, "quota": {"cpu": str(quota)}})))
        self.fleet.scheduler_view.set_namespace("team", {})
        self.place(on, pick_n(len(on)), app(cpu), key=WEB, strategy={})
        self.bind(on, key=WEB, revision=1)
        edition = edition_of(self.fleet.placement(WEB), self.fleet.latest_revision(WEB), [])
        self.record = RolloutRecord((Attempt(edition, "", Outcome.SUCCEEDED, self.now - 100),) * proven)
        self.amend(kinds.NAMESPACED.placement, WEB, "status", rollout=self.record.to_wire())

    def note(self, cluster, name, value):
        self.amend(kinds.NAMESPACED.binding, Key("team", f"web-{cluster}"), "metadata", annotations={name: value})

    def move(self, source):
        """To `c`, which the scheduler must be willing to pick."""
        self.note(source, REPLACE, "x")
        view = self.fleet.scheduler_view
        assert [after.cluster for _, after in schedule(view.placements[WEB], view, self.now).changes] == ["c"]
        self.bind("c", key=WEB, state="Scheduled", revision=None, generation=1)
        self.note("c", REPLACES, f"web-{source}")

    def granted(self):
        return {each.copy.cluster: each.release.snapshot for each in self.decide(WEB).granted if each.release}

    def used(self):
        view = self.fleet.scheduler_view
        return view.charges.used_by(view.tenants["t"])["cpu"] / UNIT


def app(cpu):
    return [deployment("web", "team", requests={"cpu": str(cpu)})]


@pytest.mark.parametrize("proven", [True, False])
def test_neither_copy_of_a_move_gets_a_release_that_does_not_fit(proven):
    team = Team("a", 1, quota=1, proven=proven)
    team.revise(app(100), key=WEB)
    team.move("a")
    assert (team.granted(), team.used()) == ({"c": "web-1-snapshot"}, 1)
    team.bind("c", key=WEB, revision=1, stuck=("Available", "NotAvailable", ""))
    team.note("c", REPLACES, "web-a")
    assert team.granted() == {}


def test_a_release_that_comes_after_the_schedulers_choice_is_judged_too():
    team = Team("a", 1, quota=1, proven=False)
    team.move("a")
    team.revise(app(100), key=WEB)
    assert team.granted() == {"c": "web-1-snapshot"}


def test_a_replacement_gets_the_latest_release_if_that_fits():
    team = Team("a", 1, quota=2)
    team.revise(app(2), key=WEB)
    team.bind("a", key=WEB, revision=2, generation=3)
    team.move("a")
    assert team.granted()["c"] == "web-2-snapshot"


def test_a_replacement_gets_what_ran_if_the_proven_release_is_larger():
    team = Team("a", 4, quota=1)
    team.revise(app(1), key=WEB)
    team.bind("a", key=WEB, revision=2, generation=3)
    team.revise(app(100), key=WEB)
    team.move("a")
    assert team.granted() == {"c": "web-2-snapshot"}


def test_a_paused_rollout_does_not_fail_over_to_a_proven_release_that_is_too_large():
    team = Team("ab", 4, quota=5)
    team.revise(app(1), key=WEB)
    team.bind("b", key=WEB, revision=2, generation=3)
    team.amend(kinds.NAMESPACED.placement, WEB, "status", rollout=team.record._replace(paused=True).to_wire())
    team.move("b")
    assert team.granted() == {"c": "web-2-snapshot"}
