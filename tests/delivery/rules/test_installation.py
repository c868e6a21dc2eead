"""A missing CRD, and the other ways in which a binding can be deleted without a decision."""

import pytest

from tests.delivery.stored import Stored, maps

CRD = {"missing_crd": "works.placement.kubernetes-fleet.io"}


def on(clusters):
    return Stored().place(clusters)


def deleted_by_hand(clusters, deleted):
    return on(clusters).bind(deleted, deleting=True)


def with_successor():
    fleet = deleted_by_hand("a", "a").bind("b", state="Scheduled", revision=None)
    successor = fleet.fleet.bindings.values()[-1]
    successor.cluster = "a"
    return fleet


# The fleet, the circumstances, the causes of the removals that are granted, and the holds.
CASES = {
    "a deleted placement is left alone": (lambda: on("a").delete().wait(5), CRD, [], {"CRDMissing": "a"}),
    "so is a new revision": (lambda: on("a").revise(maps(2)), CRD, [], {"CRDMissing": "a"}),
    "bindings that go with their CRD leave their Works": (lambda: deleted_by_hand("a", "a"), CRD, ["Cleanup"], {}),
    "so does one that has a successor": (with_successor, {}, ["Cleanup"], {"EarlierBindingRemains": "a"}),
    "one without is removed like a dropped one": (lambda: deleted_by_hand("ab", "a"), {}, ["Unscheduled"], {}),
    "under the brake": (lambda: deleted_by_hand("ab", "ab"), {}, [], {"RemovalHeld": "ab"}),
}


@pytest.mark.parametrize(("fleet", "given", "causes", "held"), CASES.values(), ids=CASES)
def test_only_a_decision_removes(fleet, given, causes, held):
    assert ([each.cause for each in fleet().decide(**given).granted], fleet().held(**given)) == (causes, held)
