from dataclasses import replace

import pytest

from fleet.api.meta import Key
from fleet.api.steps import at_once
from fleet.scheduler.admission import advancing
from fleet.scheduler.amounts import UNIT
from fleet.scheduler.binding import BOUND, SCHEDULED
from fleet.scheduler.cycle import schedule
from fleet.scheduler.gang import Admission, Gang
from fleet.scheduler.late_check import why_not_bind
from fleet.scheduler.violations import violations_of
from tests.scheduler.builders import (
    NOW,
    binding,
    cluster,
    fleet_of,
    group,
    labelled,
    on,
    placement,
    put,
    refusals,
    run,
    step,
)


@pytest.mark.parametrize("policy", [{"profile": "x"}, {"gang": "x"}, {"groups": ["x"]}])
def test_a_placement_that_names_something_missing_says_so_and_keeps_its_clusters(policy):
    fleet = fleet_of(cluster("a"), cluster("b"), binding("a", snapshot=0))
    outcome = run(placement(2, **policy), fleet)
    assert (outcome.changes, outcome.fulfilled, list(outcome.selected)) == ([], False, ["a"])
    assert '"x", which does not exist' in outcome.message


def members(*cpus, **policy):
    return [placement(1, name=f"m{n}", cpu=cpu, gang="g", **policy) for n, cpu in enumerate(cpus)]


def where(gang):
    return {each.placement.name: [pick.cluster for pick in each.picks] for each in gang.record}


def test_members_wait_for_the_quorum_whatever_their_profiles():
    first, last = placement(1, name="m0", gang="g", profile="pack"), placement(None, name="m1", gang="g")
    fleet = fleet_of(cluster("a"), Gang("g", 2), first)
    assert "1 of the 2 members" in step(fleet).message
    assert "1 of the 2 members" in run(first, fleet).message
    assert on(fleet, "m0") == []
    put(fleet, last)
    assert where(step(fleet)) == {"m0": ["a"], "m1": ["a"]}


def test_the_record_is_charged_until_its_bindings_exist_and_no_member_starts_before_all_do():
    fleet = fleet_of(cluster("a", cpu=8), Gang("g", 2), *(both := members(3, 4)))
    gang = step(fleet)
    assert [Admission.from_wire(each.to_wire()) for each in gang.record] == list(gang.record)
    assert not run(placement(1, cpu=2), fleet).fulfilled
    made = run(both[0], fleet).selected["a"]
    assert fleet.balance("a").placed == {"cpu": 7 * UNIT}
    assert not step(fleet).released
    assert "does not have all of its bindings" in why_not_bind(made, both[0], fleet)
    run(both[1], fleet)
    assert step(fleet).released
    assert why_not_bind(made, both[0], fleet) is None
    assert fleet.balance("a").placed == {"cpu": 7 * UNIT}


def test_backtracking_finds_what_the_greedy_order_misses():
    fleet = fleet_of(cluster("a", cpu=6), cluster("b", cpu=6), Gang("g", 5), *members(3, 3, 2, 2, 2, profile="spread"))
    clusters = where(step(fleet))
    assert clusters["m0"] == clusters["m1"] != clusters["m2"] == clusters["m3"] == clusters["m4"]


@pytest.mark.parametrize(("cpus", "message"), [((5, 5), "no room for 2 together"), ((1, 9), "m1: Found 0 of the 1")])
def test_a_gang_that_does_not_fit_says_why_and_holds_nothing(cpus, message):
    fleet = fleet_of(cluster("a", cpu=8), Gang("g", 2), *members(*cpus))
    gang = step(fleet)
    assert (gang.phase, fleet.balance("a").placed) == ("Waiting", {})
    assert message in gang.message
    assert "needs cpu" in gang.message


def test_a_quorum_is_enough_even_if_the_largest_member_must_stay_out():
    fleet = fleet_of(cluster("a", cpu=8), Gang("g", 2), *members(7, 4, 4))
    assert sorted(where(step(fleet))) == ["m1", "m2"]


def test_a_running_placement_that_joins_a_waiting_gang_keeps_its_cluster():
    fleet = fleet_of(cluster("a"), Gang("g", 2), binding("a", snapshot=0))
    assert run(placement(1, gang="g", require=[labelled(no="where")]), fleet).changes == []


def test_an_admission_that_loses_a_member_before_its_release_is_withdrawn_whole():
    fleet = fleet_of(cluster("a", cpu=8), Gang("g", 2), *(both := members(3, 4)))
    step(fleet)
    run(both[0], fleet)
    fleet.set_placement(both[1].key, None)
    assert "m1 was deleted" in step(fleet).message
    run(both[0], fleet)
    assert (on(fleet, "m0"), fleet.balance("a").placed) == ([], {})


def released_gang():
    fleet = fleet_of(cluster("a", cpu=8), Gang("g", 2), *(both := members(3, 4)))
    step(fleet)
    made = [run(each, fleet).selected["a"] for each in both]
    assert step(fleet).released
    return fleet, both, made


def test_a_gangs_bindings_fail_the_late_check_together():
    fleet, both, made = released_gang()
    put(fleet, binding("a", of="rival", cpu=3))
    assert all(why_not_bind(each, member, fleet) for each, member in zip(made, both, strict=True))
    assert step(fleet).phase == "Waiting"
    assert [list(run(member, fleet).selected) for member in both] == [[], []]


def test_once_one_is_bound_the_rest_count_as_bound():
    fleet, both, _ = released_gang()
    put(fleet, replace(*fleet.bindings_of(both[0].key), state=BOUND))
    put(fleet, late := binding("a", SCHEDULED, cpu=3))
    assert why_not_bind(late, placement(1, cpu=3), fleet)


def test_later_members_go_singly_and_an_empty_gang_waits_again():
    fleet, both, _ = released_gang()
    late = placement(1, name="late", gang="g")
    assert run(late, fleet).fulfilled
    for member in both:
        fleet.set_placement(member.key, None)
    assert step(fleet).released
    fleet.set_placement(late.key, None)
    assert step(fleet).phase == "Waiting"


def test_members_that_are_all_made_again_need_a_new_admission_even_before_the_gang_has_noticed():
    fleet, both, _ = released_gang()
    for member in both:
        put(fleet, replace(*fleet.bindings_of(member.key), deleting=True))
        put(fleet, replace(member, uid="again"))
    assert run(replace(both[0], uid="again"), fleet).changes == []
    assert step(fleet).phase == "Waiting"


def test_a_binding_that_is_still_being_created_does_not_release_its_gang():
    fleet = fleet_of(cluster("a", cpu=8), Gang("g", 2), *(both := members(3, 4)))
    step(fleet)
    run(both[0], fleet)
    with fleet.supposing(schedule(both[1], fleet, NOW).changes):
        assert not step(fleet).released


SOFT = {"whenUnsatisfiable": "ScheduleAnyway"}
ZONE = {"topologyKey": "zone"}
GROUPS = {
    "one per cluster": (group("g", {"max": 1}), ["x"], 4, ["a1", "a2", "b1"]),
    "one per zone, and none without the label": (group("g", ZONE | {"max": 1}), ["b1"], 3, ["a2"]),
    "its own picks count": (group("g", ZONE | {"max": 1}), [], None, ["a1", "b1"]),
    "a soft limit is a preference": (group("g", ZONE | SOFT | {"max": 1}), ["b1"], 1, ["a2"]),
    "that gives way": (group("g", SOFT | {"max": 1}), ["b1"], 4, ["a1", "a2", "b1", "x"]),
    "the first member goes anywhere": (group("g", colocate={}), [], 1, ["x"]),
    "the others follow to its cluster": (group("g", colocate={}), ["a1"], 2, ["a1"]),
    "or to its zone": (group("g", colocate=ZONE), ["a1"], 3, ["a1", "a2"]),
    "soft colocation": (group("g", colocate=SOFT), ["a1"], 2, ["a1", "x"]),
    "same zone, other cluster": (group("g", {"max": 1}, colocate=ZONE), ["a1"], 1, ["a2"]),
    "PickFixed keeps limits too": (group("g", {"max": 1}), ["a1"], ["a1", "a2"], ["a2"]),
}


def zones(*more):
    return fleet_of(*(cluster(name, {"zone": name[0]}) for name in ("a1", "a2", "b1")), cluster("x"), *more)


@pytest.mark.parametrize(("rules", "taken", "pick", "clusters"), GROUPS.values(), ids=GROUPS.keys())
def test_groups(rules, taken, pick, clusters):
    fleet = zones(rules, placement(1, name="other", groups=["g"]), *(binding(each, of="other") for each in taken))
    run(placement(pick, groups=["g"]), fleet)
    assert on(fleet) == clusters


def test_groups_that_contradict_each_other_are_both_named():
    other = placement(1, name="other", groups=["apart", "together"])
    fleet = zones(group("apart", {"max": 1}), group("together", colocate={}), other, binding("a1", of="other"))
    outcome = run(placement(1, groups=["apart", "together"]), fleet)
    assert on(fleet) == []
    assert "apart, together" in outcome.message
    assert refusals(outcome)["a1"].endswith('group "apart" allows 1 in cluster a1 and has 1')
    assert '"together"' in refusals(outcome)["a2"]


def test_the_draining_copy_of_a_deleted_member_still_takes_its_place():
    fleet = fleet_of(cluster("a"), group("g", {"max": 1}), binding("a", of="gone", deleting=True, groups=("g",)))
    assert not run(placement(1, groups=["g"]), fleet).fulfilled
    fleet.set_binding(Key("", "gone"), "gone-a", None)
    assert run(placement(1, groups=["g"]), fleet).fulfilled


def test_lowering_a_limit_moves_nothing_but_turns_back_what_is_not_bound_yet():
    three = [placement(1, name=name, groups=["g"]) for name in "pqr"]
    bindings = binding("a1", of="p"), binding("a1", of="q"), binding("a1", SCHEDULED, of="r")
    fleet = zones(rules := group("g", {"max": 1}), *three, *bindings)
    assert [list(run(each, fleet).selected) for each in three] == [["a1"], ["a1"], ["x"]]
    assert list(map(str, violations_of(rules, fleet))) == ["cluster a1 has 2 members, and the limit is 1"]


def member_of_g(name, *clusters, state=BOUND, **fields):
    bindings = [binding(each, state, of=name, groups=("g",), **fields) for each in clusters]
    return placement(len(clusters), name=name, groups=["g"]), *bindings


EDITS = {
    "a lowered limit": (group("g", {"max": 1}), ["a1"], ["a1"]),
    "a limit that its own copies pass": (group("g", ZONE | {"max": 1}), ["b1"], ["a1", "a2"]),
    "a lost label": (group("g", ZONE | {"max": 1}), ["a1", "b1"], ["x"]),
    "a domain that no other member followed it to": (group("g", colocate=ZONE), ["a1"], ["a1", "b1"]),
}


@pytest.mark.parametrize(("rules", "taken", "running"), EDITS.values(), ids=EDITS.keys())
def test_a_policy_edit_takes_no_running_member_off_its_cluster_for(rules, taken, running):
    fleet = zones(rules, *member_of_g("other", *taken), *member_of_g("web", *running))
    assert run(placement(len(running), groups=["g"], priority=1, snapshot=2), fleet).fulfilled
    assert on(fleet) == running


def test_a_running_placement_that_joins_a_group_must_meet_its_rules():
    fleet = zones(group("g", ZONE | {"max": 1}), *member_of_g("other", "a1"), binding("a2"))
    run(placement(1, groups=["g"], snapshot=2), fleet)
    assert on(fleet) == ["b1"]


def test_a_policy_edit_does_not_add_a_copy_beside_a_running_one_past_the_limit():
    fleet = zones(group("g", ZONE | {"max": 1}), *member_of_g("web", "a1"))
    put(fleet, cluster("a2", {"zone": "a", "new": "yes"}))
    prefer = [{"weight": 50, "preference": labelled(new="yes")}]
    run(placement(3, groups=["g"], snapshot=2, prefer=prefer), fleet)
    assert on(fleet) == ["a2", "b1"]


COLOCATION = {
    "apart from a bound member": (member_of_g("other", "a1"), ["b1"], ["a2"]),
    "on a cluster that has lost the label": ((), ["x"], ["b1"]),
    "of two unbound members, the first to bind wins": (member_of_g("other", "a1", state=SCHEDULED), ["b1"], ["b1"]),
    "a follower was bound before it": (member_of_g("other", "a1"), ["a1", "b1"], ["a1", "b1"]),
    "its company is not bound yet": (
        (*member_of_g("other", "a1"), binding("b1", SCHEDULED, of="other")),
        ["b1"],
        ["b1"],
    ),
    "the other is draining": (member_of_g("other", "a1", deleting=True), ["b1"], ["b1"]),
}


@pytest.mark.parametrize(("others", "decided", "after"), COLOCATION.values(), ids=COLOCATION.keys())
def test_the_late_check_of_colocation(others, decided, after):
    web, *bindings = member_of_g("web", *decided, state=SCHEDULED)
    fleet = zones(group("g", colocate=ZONE), *others, web, *bindings)
    assert any(why_not_bind(each, web, fleet) for each in bindings) == (after != decided)
    run(web, fleet)
    assert on(fleet) == after
    assert run(web, fleet).changes == []


def test_the_late_check_lets_the_first_colocated_member_leave_a_dead_cluster():
    web, old = member_of_g("web", "a1", marked=True)
    fleet = zones(group("g", colocate={}), *member_of_g("other", "a1"), old)
    new = run(web, fleet, silent={"a1"}).selected["x"]
    assert why_not_bind(new, web, fleet) is None


def test_a_draining_copy_of_a_member_does_not_spare_its_gang_the_late_check():
    fleet, both, made = released_gang()
    put(fleet, binding("elsewhere", of="m0", snapshot=0, deleting=True))
    put(fleet, binding("a", of="rival", cpu=3))
    assert why_not_bind(made[0], both[0], fleet)


def test_between_the_steps_of_a_gangs_search_the_view_shows_none_of_its_picks():
    members = [placement(1, name=name, cpu="3", gang="g") for name in "xyz"]
    fleet = fleet_of(cluster("a", cpu="4"), cluster("b", cpu="4"), Gang("g", 3), *members)
    charged = [len(fleet.charged_on("a")) + len(fleet.charged_on("b")) for _ in advancing(fleet.gangs["g"], fleet, NOW)]
    assert len(charged) > 2 * len(members)
    assert set(charged) == {0}


def test_a_gangs_search_survives_the_loss_of_a_cluster_that_it_has_picked():
    members = [placement(1, name=name, cpu="3", gang="g") for name in "xy"]
    for steps_before in range(5):
        fleet = fleet_of(*(cluster(name, cpu="4") for name in "abc"), Gang("g", 2), *members)
        steps = advancing(fleet.gangs["g"], fleet, NOW)
        for _ in range(steps_before):
            next(steps)
        fleet.set_cluster("c", None)
        put(fleet, at_once(steps).gang)
        for _ in range(2):
            put(fleet, at_once(advancing(fleet.gangs["g"], fleet, NOW)).gang)
        assert {pick.cluster for each in fleet.gangs["g"].record for pick in each.picks} == {"a", "b"}


def test_a_gang_is_not_admitted_to_a_cluster_that_was_cordoned_during_its_search():
    members = [placement(1, name=name, cpu="3", gang="g") for name in "xy"]
    fleet = fleet_of(cluster("a", cpu="4"), cluster("b", cpu="4"), Gang("g", 2), *members)
    count = len(list(advancing(fleet.gangs["g"], fleet, NOW)))
    steps = advancing(fleet.gangs["g"], fleet, NOW)
    for _ in range(count):
        next(steps)
    put(fleet, cluster("b", cpu="4", taints=[{"key": "cordon"}]))
    assert at_once(steps).gang.record == ()
