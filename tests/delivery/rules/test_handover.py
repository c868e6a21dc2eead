import pytest

from fleet.api.meta import Key
from tests.delivery.stored import Stored, maps
from tests.insight.builders import placed

NEW = Key("", "renamed")
WAITING = {"state": "Scheduled", "revision": None}
UNANSWERED = {"stuck": ("Applied", "ApplyInProgress")}


def old(**spec):
    return Stored().place("ab", objects=maps(2), **spec)


def just_created(fleet):
    placement, *_ = placed(key=NEW)
    fleet.put(placement | {"status": {}})
    return fleet


def renamed(on, **binding):
    return old().delete().place(on, objects=maps(2), key=NEW).bind(on, key=NEW, **binding).wait(5)


CASES = {
    "a deletion waits a moment": (lambda: old().delete().wait(1), {"Settling": "ab"}),
    "and then goes ahead": (lambda: old().delete().wait(3), {}),
    "an abandonment deletes nothing": (
        lambda: old(strategy={"deleteStrategy": {"propagationPolicy": "Abandon"}}).delete(),
        {},
    ),
    "a revision that drops an object waits too": (lambda: old().revise(maps(1)).wait(1), {"Settling": "ab"}),
    "but not again for the next revision": (lambda: old().revise(maps(1)).wait(3).revise(maps(1)), {}),
    "unless that brings one back": (
        lambda: Stored().place("ab", objects=maps(3)).revise(maps(1)).wait(3).revise(maps(2)),
        {"Settling": "ab"},
    ),
    "one that only adds does not": (lambda: old().revise(maps(3)), {}),
    "a new placement has yet to show what it selects": (
        lambda: just_created(old().delete().wait(1)).wait(9),
        {"Settling": "ab"},
    ),
    "for so long": (lambda: just_created(old().delete().wait(1)).wait(30), {}),
    "the new owner has yet to be bound": (lambda: renamed("a", **WAITING), {"AwaitingHandover": "a"}),
    "or its member to see the Work": (lambda: renamed("ab", **UNANSWERED), {"AwaitingHandover": "ab"}),
    "it has, though it cannot own them yet": (
        lambda: renamed("ab", stuck=("Applied", "NotAllWorkHaveBeenApplied")),
        {},
    ),
    "the other placement has yet to roll out the revision that has them": (
        lambda: old().place("a", objects=maps(1, 9), key=NEW).revise(maps(1)).revise(maps(1, 1), key=NEW).wait(5),
        {"AwaitingHandover": "a"},
    ),
    "other objects are no reason to wait": (
        lambda: old().delete().place("a", objects=maps(1, 9), key=NEW).bind("a", key=NEW, **WAITING).wait(5),
        {},
    ),
}


@pytest.mark.parametrize(("fleet", "held"), CASES.values(), ids=CASES)
def test_handover(fleet, held):
    assert fleet().held() == held
