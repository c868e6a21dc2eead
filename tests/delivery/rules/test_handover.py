import pytest

from fleet.api.meta import Key
from tests.delivery.stored import Stored, maps
from tests.insight.builders import placed

NEW = Key("", "renamed")


def old(**spec):
    return Stored().place("ab", objects=maps(2), **spec)


def just_created(fleet):
    placement, *_ = placed(key=NEW)
    fleet.put(placement | {"status": {}})
    return fleet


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
    "a cluster that an edit of the policy drops": (
        lambda: old().edit(generation=2).drop("a").wait(1),
        {"Settling": "a"},
    ),
}


@pytest.mark.parametrize(("fleet", "held"), CASES.values(), ids=CASES)
def test_handover(fleet, held):
    assert fleet().held() == held
