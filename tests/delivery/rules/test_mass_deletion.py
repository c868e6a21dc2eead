import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.delivery.stored import Stored, maps
from tests.insight.builders import WEB

KEYS = [WEB, *(Key("", f"app-{number}") for number in range(29))]
TENANT, HELD = Key("team", "web"), {"RemovalHeld": "a"}


def hub_of(count):
    fleet = Stored("a")
    for number, key in enumerate(KEYS[:count]):
        fleet.place("a", objects=maps(1, number), key=key)
    return fleet


def after_a_trickle(seconds):
    fleet = hub_of(15)
    for key in KEYS[1:11]:
        fleet.delete(key).wait(seconds).remove(kinds.CLUSTER_SCOPED.placement, key)
    return fleet.delete()


CASES = {
    "one deleted placement": (lambda: hub_of(1).delete(), {}),
    "fifteen of fifteen": (lambda: hub_of(15).delete(*KEYS[:15]), HELD),
    "ten are not more than ten": (lambda: hub_of(10).delete(*KEYS[:10]), {}),
    "half is not over half": (lambda: hub_of(22).delete(*KEYS[:11]), {}),
    "one more is": (lambda: hub_of(21).delete(*KEYS[:11]), HELD),
    "those that have gone count": (lambda: after_a_trickle(5), HELD),
    "for a minute": (lambda: after_a_trickle(7), {}),
    "a placement without the brake": (lambda: hub_of(15).annotate(names.BRAKE, "off").delete(*KEYS[:15]), {}),
    "one that is told to keep its objects": (lambda: hub_of(15).delete(*KEYS[:15]).annotate(names.ABANDON, "true"), {}),
    "one that is confirmed": (lambda: hub_of(15).delete(*KEYS[:15]).confirm(), {}),
}


@pytest.mark.parametrize(("fleet", "held"), CASES.values(), ids=CASES)
def test_mass_deletion(fleet, held):
    assert fleet().wait(5).held() == held


def test_the_first_of_a_burst_waits_for_the_rest():
    fleet = hub_of(15).delete()
    for key in KEYS[1:10]:
        assert fleet.wait(1).delete(key).held() == {"DeletionsUnderWay": "a"}
    assert fleet.delete(*KEYS[10:15]).held() == HELD


def test_a_hold_outlasts_the_rest_of_its_burst():
    fleet = hub_of(15).delete(*KEYS[:15])
    assert fleet.held() == HELD
    for key in KEYS[1:15]:
        fleet.wait(400).remove(kinds.CLUSTER_SCOPED.placement, key)
    assert fleet.held() == HELD


def test_a_deleted_namespace_is_always_held_whatever_it_takes_first():
    fleet = Stored("a").place("a", key=TENANT).bind("a", key=TENANT, deleting=True)
    assert fleet.held(TENANT, in_deleted_namespace=True) == {"NamespaceDeleted": "a"}
    assert fleet.delete(TENANT).wait(5).held(TENANT, in_deleted_namespace=True) == HELD
    (removal,) = fleet.confirm(TENANT, in_deleted_namespace=True).decide(TENANT, in_deleted_namespace=True).granted
    assert (removal.action, removal.cause) == ("Remove", "Deletion")
