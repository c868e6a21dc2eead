import pytest

from fleet.api import names
from fleet.scheduler.annotations import REPLACE
from tests.delivery.stored import Stored
from tests.harness.builders import pick_all, pick_fixed, pick_n
from tests.insight.builders import binding, member

TEN = "abcdefghij"


def on(clusters, policy=None):
    return Stored(TEN + "klmnop").place(clusters, policy)


def after_losing(*batches, apart=1):
    """Each batch of the ten clusters is dropped, judged and emptied."""
    fleet = on(TEN)
    for batch in batches:
        assert fleet.drop(batch).held() == {}
        fleet.empty(batch).wait(apart)
    return fleet


# The fleet, and the clusters whose removal is held.
CASES = {
    "an affinity that matches nothing": (lambda: on("ab").drop("ab"), "ab"),
    "or nothing for PickN": (lambda: on("ab", pick_n(2)).drop("ab", fulfilled=False), "ab"),
    "over half, and more than three": (lambda: on(TEN).drop("abcdef"), "abcdef"),
    "half is not over half": (lambda: on(TEN).drop("abcde"), ""),
    "three are not more than three": (lambda: on("abcd").drop("abc"), ""),
    "PickN that finds too few": (lambda: on("abcde", pick_n(5)).drop("abcd", fulfilled=False), "abcd"),
    "a move with replacements": (lambda: on("abcdef").drop("abcdef", add="klmnop"), ""),
    "and once they are bound": (lambda: on("abcdef").drop("abcdef", add="klmno").wait(5).bind("klmno"), ""),
    "too few replacements": (lambda: on(TEN).drop(TEN, add="k"), TEN),
    "the first bindings replace nothing": (lambda: on(TEN).bind("abcdef", state="Unscheduled"), "abcdef"),
    "a lower number": (lambda: on(TEN, pick_n(1)).drop("abcdefghi"), ""),
    "even zero": (lambda: on(TEN, pick_n(0)).drop(TEN), ""),
    "names taken out of the list": (lambda: on(TEN, pick_fixed("j")).drop("abcdefghi"), ""),
    "a typo in the only name": (lambda: on("a", pick_fixed("aa")).drop("a", fulfilled=False), "a"),
    "losses add up": (lambda: after_losing("ab", "cd", "e").drop("f"), "f"),
    "over ten minutes": (lambda: after_losing("ab", "cd", "e", apart=250).drop("f"), ""),
    "unless the clusters are back": (lambda: after_losing("ab", "cd", "e").bind("abc").wait(1).drop("f"), ""),
    "a restored copy is no surplus": (lambda: on("ab", pick_n(2)).bind("c", generation=1).drop("a"), "a"),
    "until the restore is long past": (lambda: on("ab", pick_n(2)).bind("c", generation=1).wait(601).drop("a"), ""),
    "a placement without the brake": (lambda: on("ab").annotate(names.BRAKE, "off").drop("ab"), ""),
}


@pytest.mark.parametrize(("fleet", "held"), CASES.values(), ids=CASES)
def test_cluster_loss(fleet, held):
    assert fleet().held().get("RemovalHeld", "") == held


def test_the_hubs_flag_exempts_all():
    assert on("ab").drop("ab").held(brake=False) == {}


def test_nothing_goes_while_the_scheduler_is_still_dropping_clusters():
    assert on(TEN).drop("ab", fulfilled=None).held() == {"SchedulePending": "ab"}


def test_a_hold_does_not_run_out_and_undoing_the_change_leaves_no_hold_behind():
    fleet = after_losing("ab", "cd", "e").drop("f")
    assert fleet.held() == fleet.wait(1000).held() == {"RemovalHeld": "f"}
    assert fleet.bind("f").held() == {}
    assert names.RECENT_LOSSES not in fleet.fleet.placements.values()[0].meta.annotations


def test_a_token_lasts_until_its_list_is_done_and_covers_no_other():
    fleet = on(TEN).drop(TEN).confirm()
    assert fleet.held() == fleet.empty("abc").held() == {}
    fleet.empty("defghij").decide()
    assert fleet.bind(TEN).wait(1).drop(TEN).held() == {"RemovalHeld": TEN}

    fleet = on(TEN).drop("abcdef").confirm()
    assert fleet.drop("g").held() == {"RemovalHeld": "abcdefg"}


@pytest.mark.parametrize(("mislabelled", "held"), [("abcdef", {"RemovalHeld": "a"}), ("abc", {})])
def test_the_descheduler_is_judged_on_all_the_labels_that_have_changed(mislabelled, held):
    fleet, marked = on(TEN, pick_all({"env": "prod"})), binding("a")
    marked["metadata"] |= {"annotations": {REPLACE: "true"}, "creationTimestamp": "2020-01-01T00:00:00Z"}
    fleet.put(marked, *(member(name, {"env": "prdo"}, period=600) for name in mislabelled))
    assert fleet.held(descheduled={"web-a"}) == held


@pytest.mark.parametrize(
    ("wanted", "env", "held"), [(3, "prdo", "bc"), (3, "prod", "bc"), (1, "prdo", "bc"), (1, "prod", "")]
)
def test_a_copy_that_is_being_replaced_does_not_hide_a_typo(wanted, env, held):
    fleet, marked = on("abc", pick_n(wanted, {"env": "prod"})).drop("bc", fulfilled=wanted == 1), binding("a")
    marked["metadata"] |= {"annotations": {REPLACE: "true"}, "creationTimestamp": "2020-01-01T00:00:00Z"}
    fleet.put(marked, member("a", {"env": env}, period=600))
    assert fleet.held().get("RemovalHeld", "") == held


def test_a_healthy_placement_has_nothing_to_remember():
    fleet = on("ab").drop("a", add="c")
    fleet.decide()
    assert not fleet.fleet.placements.values()[0].meta.annotations
