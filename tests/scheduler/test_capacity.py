from dataclasses import replace

import pytest

from fleet.api.meta import Key
from fleet.scheduler.amounts import UNIT, show, to_amount
from fleet.scheduler.annotations import Retention
from fleet.scheduler.binding import SCHEDULED, UNSCHEDULED, Binding
from fleet.scheduler.booking import keeps_its_place, standing_of
from fleet.scheduler.late_check import why_not_bind, why_not_update
from fleet.scheduler.reservation import EXPIRED, PENDING, Reservation, retained_reservation
from fleet.scheduler.triggers import gains_room
from tests.scheduler.builders import (
    NOW,
    binding,
    cluster,
    fleet_of,
    labelled,
    on,
    placement,
    put,
    refusals,
    reservation,
    run,
)

DRAINING = binding("c", of="old", cpu=4, deleting=True)
CLAIMANT = binding("c", cpu=1, claimed="uid-booked")
SETTLED, FRESH = {"available_since": NOW - 1}, {"available_since": NOW}

FREE = {
    "a new charge comes off what is available": (7, [binding("c", cpu=4)], 3),
    "so does one that the last sample may have missed": (7, [binding("c", cpu=4, **FRESH)], 3),
    "a settled charge is in it already": (3, [binding("c", cpu=4, **SETTLED)], 3),
    "a workload that uses less is still charged in full": (9, [binding("c", cpu=4, **SETTLED)], 6),
    "a draining binding is charged until it is gone": (10, [DRAINING], 6),
    "a binding and its predecessor are one copy": (10, [DRAINING, binding("c", of="old", name="next", cpu=5)], 5),
    "a reservation holds room": (10, [reservation("c", 4)], 6),
    "a pending one holds none": (10, [reservation("c", 4, phase=PENDING)], 10),
    "a claim replaces its reservation": (10, [reservation("c", 4), CLAIMANT], 6),
    "and a smaller one frees the rest": (10, [reservation("c", 4, phase="Consumed"), CLAIMANT], 9),
    "a retained one replaces its draining binding": (10, [DRAINING, reservation("c", 4, retained_from=DRAINING)], 6),
    "and outlasts it": (10, [reservation("c", 4, retained_from=DRAINING)], 6),
}


@pytest.mark.parametrize(("available", "things", "free"), FREE.values(), ids=FREE.keys())
def test_free_capacity(available, things, free):
    assert fleet_of(cluster("c", cpu=10, free=available), *things).balance("c").free["cpu"] == free * UNIT


@pytest.mark.parametrize("pick", [None, 1, ["c"]])
def test_a_refusal_has_the_numbers_in_it(pick):
    things = binding("c", of="x", cpu=12), reservation("c", 2, key="trainer", name="trainer-x7k2")
    outcome = run(placement(pick, cpu=8), fleet_of(cluster("c", cpu="19500m"), *things))
    assert refusals(outcome)["c"].endswith("needs cpu 8, 5.5 free (12 placed, 2 reserved by trainer-x7k2)")


def test_a_cluster_that_lacks_only_room_is_reported_before_those_that_never_fit():
    fleet = fleet_of(
        cluster("a"), cluster("b", {"e": "p"}), cluster("c", {"e": "p"}, cpu=1), cluster("d", {"e": "p"}, cpu=3)
    )
    outcome = run(placement(1, cpu=4, require=[labelled(e="p")]), fleet)
    assert list(refusals(outcome)) == ["d", "c", "a", "b"]
    assert "does not report" in refusals(outcome)["b"]
    assert "d: needs cpu 4, 3 free (0 placed)" in outcome.message


def test_arithmetic_is_exact():
    fleet = fleet_of(cluster("c", cpu="0.3"))
    assert [run(placement(1, name=f"p{n}", cpu="0.1"), fleet).fulfilled for n in range(4)] == [True, True, True, False]


@pytest.mark.parametrize(
    ("resource", "text"), [("cpu", "5.5"), ("cpu", "2000"), ("memory", "1536Mi"), ("memory", "2G")]
)
def test_amounts_are_shown_as_people_write_them(resource, text):
    assert show(resource, to_amount(text)) == text


def test_a_policy_edit_on_a_full_cluster_is_not_refused_by_its_own_charge():
    fleet = fleet_of(cluster("c", cpu=8, free=0), binding("c", snapshot=0, cpu=8, **SETTLED))
    assert run(placement(1, cpu=8), fleet).fulfilled


def test_a_raise_that_does_not_fit_waits_in_place_and_is_granted_later():
    rival, wanted = binding("a", of="rival", cpu=4), placement(1, cpu=6)
    fleet = fleet_of(cluster("a", cpu=8), cluster("b", cpu=99), binding("a", snapshot=0, cpu=3), rival)
    outcome = run(wanted, fleet)
    assert (on(fleet), outcome.fulfilled, outcome.selected["a"].requests) == (["a"], False, {"cpu": 3 * UNIT})
    assert "needs cpu 6, 4 free" in outcome.message
    assert why_not_update(outcome.selected["a"], wanted.policy)
    fleet.set_binding(rival.placement, rival.name, None)
    outcome = run(wanted, fleet)
    assert outcome.fulfilled
    assert why_not_update(outcome.selected["a"], wanted.policy) is None


def test_a_dropped_request_is_removed_from_the_binding():
    fleet = fleet_of(cluster("a", resourceUsage={"allocatable": {"memory": "2Gi"}}), binding("a", snapshot=0, cpu=3))
    ((before, after),) = run(placement(1, requests={"memory": "1Gi"}), fleet).changes
    assert after.patch_from(before)["spec"]["requests"] == {"cpu": None, "memory": "1Gi"}


@pytest.mark.parametrize(("profile", "chosen"), [("default", "c"), ("pack", "b"), ("spread", "a")])
def test_profiles_break_ties_but_never_move_a_running_placement(profile, chosen):
    sizes = [cluster(name, cpu=cpu) for name, cpu in {"a": 16, "b": 4, "c": 8, "bb": 1}.items()]
    assert list(run(placement(1, cpu=2, profile=profile), fleet_of(*sizes)).selected) == [chosen]
    assert list(run(placement(1, cpu=2, profile=profile), fleet_of(*sizes, binding("c", snapshot=0))).selected) == ["c"]


LIKES_B = {"prefer": [{"weight": 100, "preference": labelled(name="b")}]}
CLAIMS = {
    "a reserved cluster beats every score": ([reservation("a", 8)], {"cpu": 8}, "a", "uid-booked"),
    "a larger claim tops up": ([reservation("a", 4)], {"cpu": 8}, "a", "uid-booked"),
    "other clusters are the fallback": ([reservation("a", 4)], {"cpu": 9}, "b", ""),
    "hard filters still apply": ([reservation("a", 8)], {"cpu": 8, "require": [labelled(name="b")]}, "b", ""),
    "another key": ([reservation("a", 8, key="x")], {"cpu": 8}, "b", ""),
    "a key of its choosing": (
        [reservation("a", 8, key="x")],
        {"cpu": 8, "reservation": {"key": "x"}},
        "a",
        "uid-booked",
    ),
    "another namespace": ([reservation("a", 8, namespace="shop")], {"cpu": 8}, "b", ""),
    "its own namespace": ([reservation("a", 8, namespace="shop")], {"cpu": 8, "namespace": "shop"}, "a", "uid-booked"),
    "one that is due to expire": ([reservation("a", 8, ttl=0)], {"cpu": 8}, "b", ""),
    "the earliest expiry first": (
        [reservation("a", 4), reservation("a", 4, name="z", ttl=9)],
        {"cpu": 4},
        "a",
        "uid-z",
    ),
    "a placement without extensions claims nothing": ([reservation("a", 8)], {}, "b", ""),
    "a successor need not wait for the draining copy": (
        [old := binding("a", of="old", cpu=8, deleting=True), reservation("a", 8, retained_from=old)],
        {"cpu": 8},
        "a",
        "uid-booked",
    ),
    "a cluster that has shrunk": ([reservation("a", 12)], {"cpu": 12}, "b", ""),
}


@pytest.mark.parametrize(("things", "policy", "chosen", "claimed"), CLAIMS.values(), ids=CLAIMS.keys())
def test_claims(things, policy, chosen, claimed):
    fleet = fleet_of(cluster("a", cpu=8), cluster("b", {"name": "b"}, cpu=99), *things)
    (made,) = run(placement(1, **LIKES_B, **policy), fleet).selected.values()
    assert (made.cluster, made.claimed) == (chosen, claimed)


PHASES = {
    "it fits": (reservation("c", 8, phase=PENDING), [], "Available", ""),
    "it does not": (reservation("c", 8, phase=PENDING), [binding("c", cpu=1)], "Pending", "needs cpu 8, 7 free"),
    "an unknown cluster": (reservation("x", 8, phase=PENDING), [], "Pending", '"x" is not found'),
    "its time is up": (reservation("c", 8, ttl=0), [], "Expired", ""),
    "a claim beats expiry": (reservation("c", 8, ttl=0), [binding("c", claimed="uid-booked")], "Consumed", ""),
    "expiry is final": (reservation("c", 8, phase="Expired"), [], "Expired", ""),
}


@pytest.mark.parametrize(("booked", "things", "phase", "message"), PHASES.values(), ids=PHASES.keys())
def test_phases(booked, things, phase, message):
    standing = standing_of(booked, fleet_of(cluster("c", cpu=8), booked, *things), NOW)
    assert standing.phase == phase
    assert message in standing.message


RETAINS = {"cpu": 4, "reservation": {"retain": True, "ttlSeconds": 60}}
RELEASES = {
    "a scale-down": (placement(0, **RETAINS), "uid-web", True),
    "the placement's deletion": (None, None, True),
    "its deletion and re-creation": (None, "uid-successor", True),
    "an eviction": (None, "uid-web", False),
    "a move": (placement(1, snapshot=2, require=[labelled(e="p")], **RETAINS), "uid-web", False),
}


@pytest.mark.parametrize(("edit", "owner", "retained"), RELEASES.values(), ids=RELEASES.keys())
def test_what_leaves_a_reservation_behind(edit, owner, retained):
    fleet = fleet_of(cluster("a", {"e": "p"}, cpu=8), cluster("b", cpu=8))
    name = run(placement(1, **RETAINS), fleet).selected["b"].name
    if edit:
        run(edit, fleet)
    assert keeps_its_place(fleet.binding(Key("", "web"), name), fleet, owner) == retained


def test_a_cluster_that_leaves_is_not_reserved():
    gone = binding("c", UNSCHEDULED, cpu=4, retention=Retention("web", 60, "uid-web"))
    assert not keeps_its_place(gone, fleet_of(cluster("c", cpu=8, leaving=True)), None)


def test_a_retained_reservation_holds_from_its_creation():
    kept = Reservation.from_wire(retained_reservation(DRAINING, Retention("trainer", 60, "")))
    assert (kept.phase, kept.key, kept.expires, kept.requests) == ("Available", "trainer", 60, DRAINING.requests)


def test_the_place_given_up_on_scaling_down_does_not_draw_the_placement_back_at_an_edit():
    kept = reservation("b", 4, retained_from=binding("b"))
    fleet = fleet_of(cluster("a", cpu=8), cluster("b", cpu=8), binding("a", snapshot=0, cpu=4), kept)
    assert list(run(placement(1, **RETAINS), fleet).selected) == ["a"]


def test_of_two_decisions_for_the_same_room_the_second_to_bind_is_scheduled_again():
    first, second, wanted = binding("a", SCHEDULED, of="x", cpu=6), binding("a", SCHEDULED, cpu=6), placement(1, cpu=6)
    fleet = fleet_of(cluster("a", cpu=8), cluster("b", cpu=8), first, second)
    assert why_not_bind(second, wanted, fleet) is None
    put(fleet, replace(first, state="Bound"))
    assert why_not_bind(second, wanted, fleet) == "needs cpu 6, and bound placements leave 2"
    run(wanted, fleet)
    assert on(fleet) == ["b"]


@pytest.mark.parametrize(
    ("available_since", "sampled", "available", "free"),
    [(-100, 60, 5, 1), (90, 60, 5, -1), (90, 120, 1, 1), (-100, 3601, 5, 5)],
    ids=["not grown yet", "grown since the sample", "sampled after it grew", "no growth within an hour"],
)
def test_a_granted_raise_is_not_settled_until_the_workload_has_grown(available_since, sampled, available, free):
    fleet = fleet_of(cluster("c", cpu=16, free=5), binding("c", cpu=2, available_since=NOW - 100))
    granted = run(placement(1, cpu=6, snapshot=2), fleet).selected["c"]
    stored = Binding.from_wire(granted.to_wire())
    put(fleet, replace(stored, available_since=NOW + available_since))
    put(fleet, cluster("c", cpu=16, free=available, age=-sampled))
    assert fleet.balance("c").free == {"cpu": free * UNIT}


def test_a_second_raise_keeps_the_first_unsettled():
    fleet = fleet_of(cluster("c", cpu=16, free=5), binding("c", cpu=2, available_since=NOW - 100))
    for snapshot, cpu in ((2, 4), (3, 6)):
        granted = run(placement(1, cpu=cpu, snapshot=snapshot), fleet).selected["c"]
        put(fleet, replace(granted, available_since=NOW - 100))
    assert fleet.balance("c").free == {"cpu": UNIT}


def test_a_placement_that_came_too_late_for_its_own_reservation_is_woken_when_that_expires():
    fleet = fleet_of(cluster("c", cpu=8), late := reservation("c", 8, ttl=-1))
    assert not run(web := placement(1, cpu=8), fleet).fulfilled
    before = fleet.balance("c")
    put(fleet, replace(late, phase=EXPIRED))
    assert gains_room(web, before, fleet.balance("c"), fleet)


def test_a_move_that_is_called_off_retains_nothing():
    web = placement(1, cpu=4, reservation={"retain": True})
    fleet = fleet_of(cluster("a", cpu=8), cluster("b", cpu=8), old := binding("a", cpu=4, available_since=0.0))
    put(fleet, replace(old, marked=True))
    run(web, fleet)
    put(fleet, old)
    ((_, dropped),) = run(web, fleet).changes
    assert (dropped.cluster, dropped.state) == ("b", UNSCHEDULED)
    assert not keeps_its_place(dropped, fleet, web.uid)
