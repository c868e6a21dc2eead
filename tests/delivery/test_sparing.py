import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key, ObjectId
from fleet.api.times import format_time
from tests.delivery.stored import Stored, maps
from tests.harness.builders import pick_n, selector
from tests.insight.builders import NOW, WEB, binding, member, stored

NEW = Key("", "other")
WAITING = {"state": "Scheduled", "revision": None}
UNANSWERED = {"stuck": ("Applied", "ApplyInProgress")}


def old(policy=None):
    return Stored().place("ab", policy, maps(3))


def rival(fleet, on, objects, **fields):
    return fleet.place(on, objects=objects, key=NEW).bind(on, key=NEW, **fields).wait(5)


def without_revision(fleet, key=WEB):
    return fleet.remove(kinds.CLUSTER_SCOPED.resource_snapshot, Key("", f"{key.name}-1-snapshot"))


def silent(fleet, cluster):
    fleet.put(member(cluster, {"env": "prod"}, period=1, age=60))
    return fleet


def staged_rival():
    fleet = old().delete().place("a", key=NEW, strategy={"type": "External"}).bind("a", key=NEW, **WAITING)
    fleet.awaiting_a_run[NEW] = [ObjectId.of(*maps(1, 2))]
    return without_revision(fleet, NEW).wait(5)


def renamed_onto(cluster, policy):
    fleet = old(pick_n(2)).delete().place(cluster, policy, maps(3), key=NEW, selectors=[selector("Namespace", "web")])
    return fleet.edit(NEW, creationTimestamp=format_time(fleet.now + 1)).wait(5)


def adopting(**metadata):
    fleet = old().empty("a").bind("a", **WAITING)
    labels = {names.PARENT_PLACEMENT: "web", names.PARENT_BINDING: "web-a"}
    fleet.put(
        stored(kinds.WORK.new(Key("fleet-member-a", "web-work"), metadata={"labels": labels}, spec={}), **metadata)
    )
    return fleet


def twice(**fields):
    fleet, again = old().delete().wait(5), binding("a", **fields)
    again["metadata"]["annotations"] = {names.SPARE: "earlier"}
    fleet.put(again)
    return fleet


CASES = {
    "a plain deletion": (lambda: old().delete().wait(5), {}),
    "the next owner has yet to be bound": (lambda: rival(old().delete(), "a", maps(2), **WAITING), {"a": "01"}),
    "or its member to see the Work": (lambda: rival(old().delete(), "b", maps(2), **UNANSWERED), {"b": "01"}),
    "or is silent": (lambda: silent(rival(old().delete(), "a", maps(2), **WAITING), "a"), {"a": "01"}),
    "or waits for a staged run": (staged_rival, {"a": "2"}),
    "an agent that has seen the Work needs no telling": (lambda: rival(old().delete(), "ab", maps(2)), {}),
    "other objects": (lambda: rival(old().delete(), "a", maps(1, 9), **WAITING), {}),
    "it does not depend on the brake": (
        lambda: rival(old().annotate(names.BRAKE, "off").delete(), "a", maps(1), **WAITING),
        {"a": "0"},
    ),
    "a cluster moves to another placement": (lambda: rival(old().drop("a"), "a", maps(3), **WAITING), {"a": "012"}),
    "two placements swap objects": (
        lambda: rival(old().revise(maps(2) + maps(1, 9)), "a", maps(1, 9)).revise(maps(1, 2), key=NEW).wait(5),
        {"a": "2"},
    ),
    "a rename that picks other clusters": (lambda: renamed_onto("cd", pick_n(2)), {"a": "012", "b": "012"}),
    "another policy is a move": (lambda: renamed_onto("c", pick_n(1)), {}),
    "a deletion in the foreground": (
        lambda: rival(without_revision(old().delete()), "a", maps(2), **WAITING),
        {"a": "01"},
    ),
    "an update from a revision that is gone": (lambda: without_revision(old().revise([])), {"a": "*", "b": "*"}),
    "a binding that adopts Works": (adopting, {"a": "*"}),
    "or follows Works that are being deleted": (lambda: adopting(deletionTimestamp=format_time(NOW)), {}),
    "marks that the member may not have seen": (lambda: twice(**UNANSWERED), {"a": "earlier"}),
    "and marks that it has": (twice, {}),
}


@pytest.mark.parametrize(("fleet", "spared"), CASES.values(), ids=CASES)
def test_what_a_granted_change_spares(fleet, spared):
    fleet = fleet()
    assert fleet.decide().granted
    assert fleet.spared() == spared
