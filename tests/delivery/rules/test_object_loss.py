import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.delivery.stored import Stored, maps
from tests.harness import builders
from tests.harness.objects import override, rule
from tests.insight.builders import WEB, placed, stored

NAMESPACE, OTHER = builders.namespace("web"), Key("", "other")


def revised(before, *revisions, apart=5):
    """All but the last revision have been rolled out."""
    fleet = Stored().place("ab", objects=before)
    for index, objects in enumerate(revisions, start=1):
        fleet.bind("ab", revision=index).revise(objects).wait(apart)
    return fleet


def withheld(fleet, target):
    made = stored(override("withhold", target, rule(labels={"env": "prod"})))
    labels = {names.PARENT_OVERRIDE: "withhold", names.OVERRIDE_INDEX: "0"}
    family = kinds.family_of(namespace := made["metadata"].get("namespace", ""))
    snapshot = family.override_snapshot.new(
        Key(namespace, "withhold-0"), metadata={"labels": labels}, spec={"overrideSpec": made["spec"]}
    )
    fleet.put(made, stored(snapshot))
    return fleet


# The fleet, and the clusters whose release is held.
CASES = {
    "nothing is left": (lambda: revised(maps(1), []), "ab"),
    "a Namespace goes": (lambda: revised([NAMESPACE, *maps(5)], maps(5)), "ab"),
    "over half, and more than ten": (lambda: revised(maps(21), maps(10)), "ab"),
    "half is not over half": (lambda: revised(maps(22), maps(11)), ""),
    "ten are not more than ten": (lambda: revised(maps(11), maps(1)), ""),
    "others in their place do not make up for them": (lambda: revised(maps(12), maps(12, start=20)), "ab"),
    "another version is the same object": (lambda: revised(maps(1), [maps(1)[0] | {"apiVersion": "v2"}]), ""),
    "losses add up": (lambda: revised(maps(20), maps(15), maps(10), maps(9)), "ab"),
    "over ten minutes": (lambda: revised(maps(20), maps(15), maps(10), maps(9), apart=310), ""),
    "and the hold does not run out": (lambda: revised(maps(20), maps(15), maps(10), maps(9)).wait(1000), "ab"),
    "generated names that change with each release do not": (lambda: revised(*(maps(6, 6 * n) for n in range(5))), ""),
    "nor does a loss that was confirmed": (lambda: revised(maps(30), maps(5), maps(4)), ""),
    "an override withholds the Namespace": (lambda: withheld(revised([NAMESPACE, *maps(2)]), NAMESPACE), "ab"),
    "or one object of several": (lambda: withheld(revised(maps(2)), maps(1)[0]), ""),
    "a new cluster waits, and so do those that it replaces": (lambda: revised(maps(1), []).drop("ab", add="c"), "abc"),
    "objects that move to another placement are not lost": (lambda: revised(maps(1), []).place("a", key=OTHER), "b"),
    "a placement without the brake": (lambda: revised(maps(1), []).annotate(names.BRAKE, "off"), ""),
}


@pytest.mark.parametrize(("fleet", "held"), CASES.values(), ids=CASES)
def test_object_loss(fleet, held):
    assert fleet().held().get("RemovalHeld", "") == held


def test_a_token_covers_its_own_list_on_every_cluster_and_no_other():
    fleet = revised(maps(30), maps(5)).confirm()
    assert fleet.held() == {}
    assert fleet.revise(maps(4)).wait(5).held() == {"RemovalHeld": "ab"}


def test_a_token_does_not_cover_the_same_accident_once_the_objects_are_back():
    fleet = revised(maps(1), []).confirm()
    assert fleet.held() == {}
    fleet.bind("ab", revision=2).decide()
    fleet.revise(maps(1)).bind("ab", revision=3).revise([]).wait(5)
    assert fleet.held() == {"RemovalHeld": "ab"}
    assert fleet.confirm().held() == {}


def test_a_token_from_a_plan_outlasts_ordinary_releases():
    assert revised(maps(2), []).token() == revised(maps(2), maps(3), maps(2), []).token()


def test_an_old_cluster_stays_until_it_is_known_what_new_selectors_give_its_replacement():
    fleet = revised(maps(1)).drop("a", add="c")
    fleet.put(placed(key=WEB, selectors=[builders.selector("Namespace", "wbe")])[0])
    assert fleet.held() == {"SnapshotPending": "a"}


def test_the_hold_names_what_would_go_and_how_to_confirm():
    (_, hold), _ = revised([NAMESPACE, *maps(1)], []).decide().held
    assert hold.objects == ("Namespace web", "ConfigMap web/map-0")
    assert "Namespace web" in hold.message
    assert "`fleetctl confirm web`" in hold.message
