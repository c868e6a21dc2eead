import pytest

from fleet.api.meta import Key
from tests.delivery.stored import Stored, maps

BASE, DATABASE = Key("", "base"), Key("", "database")
WAITS = "WaitingForDependency"


def needing(*keys):
    return {"dependsOn": [{"name": each.name} for each in keys]}


def web_on_ab(fleet):
    return fleet.place("ab", **needing(DATABASE)).revise(maps(2))


# The fleet, which of web's updates are held, and why.
CASES = {
    "available everywhere": (Stored().place("ab", key=DATABASE), "", ""),
    "judged for each cluster": (
        Stored().place("a", key=DATABASE),
        "b",
        "database, which is not placed on that cluster",
    ),
    "missing": (Stored(), "ab", "database, which does not exist"),
    "being deleted": (Stored().place("ab", key=DATABASE).delete(DATABASE), "ab", "which is being deleted"),
    "the first cause": (
        Stored().place("", key=DATABASE, **needing(BASE)),
        "ab",
        "database, which depends on base, which does not",
    ),
    "what serves hides no lack of its own": (Stored().place("ab", key=DATABASE, **needing(BASE)), "", ""),
    "a cycle": (Stored().place("ab", key=DATABASE, **needing(Key("", "web"))), "ab", "cycle, web -> database -> web"),
    "a cycle further on": (Stored().place("", key=DATABASE, **needing(DATABASE)), "ab", "cycle, database -> database"),
}


@pytest.mark.parametrize(("fleet", "held", "words"), CASES.values(), ids=CASES)
def test_a_release_waits_for_its_dependencies(fleet, held, words):
    plan = web_on_ab(fleet).decide()
    assert fleet.held() == ({WAITS: held} if held else {})
    assert all(words in hold.message for _, hold in plan.held)
    assert all(intent.action != "Remove" for intent in plan.granted)


def test_a_cluster_that_cannot_start_takes_none_of_the_others_budget():
    fleet = Stored().place("a", key=DATABASE)
    fleet.place("ab", strategy={"rollingUpdate": {"maxUnavailable": 1}}, **needing(DATABASE))
    assert fleet.bind("b", state="Scheduled", revision=None, generation=1).revise(maps(2)).held() == {WAITS: "b"}


@pytest.mark.parametrize(
    ("on", "own_needs", "held"), [("ab", (), "ab"), ("a", (), "a"), ("", (), ""), ("ab", (Key("", "web"),), "")]
)
def test_a_dependency_leaves_last_unless_they_form_a_cycle(on, own_needs, held):
    fleet = Stored().place("ab", key=DATABASE, **needing(*own_needs)).place(on, **needing(DATABASE))
    assert fleet.delete(DATABASE).wait(5).held(DATABASE) == ({"NeededByDependent": held} if held else {})
