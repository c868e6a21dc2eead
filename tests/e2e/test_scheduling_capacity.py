"""Requests, priority and reservations on a live hub."""

import pytest

from fleet.api import kinds
from tests.harness import Refused, config_map, eventually, pick_n, placement
from tests.harness.scheduling import (
    SCHEDULED,
    clusters_of,
    create,
    edit_policy,
    job,
    reservations_on,
    wait_on,
    wait_phase,
    wait_unplaced,
)

RESERVATION = kinds.CAPACITY_RESERVATION


@pytest.fixture
def fleet(hub_only):
    hub_only.app()
    return hub_only


def sized(fleet, suffix, cpu):
    return fleet.simulate(suffix, capacity={"cpu": str(cpu)}, answer_works=True)


def delete(fleet, name):
    fleet.hub.delete(("ClusterResourcePlacement", name))


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.controls_hub
@pytest.mark.long
def test_of_ten_placements_with_room_for_six_four_wait_and_a_deletion_admits_one(fleet, killed):
    sized(fleet, "a", 7), sized(fleet, "b", 7)
    hub = fleet.sandbox.hub_process
    with fleet.hub.watch("ClusterResourceBinding") as events:
        hub.pause()
        jobs = [job(fleet, f"j{n}", 2) for n in range(10)]
        hub.resume()
        if killed:
            eventually(lambda: any(each["spec"]["targetCluster"].startswith(fleet.name) for _, each in list(events)))
            hub.kill()
            hub.start()

        def six_placed():
            placed = {name: clusters for name in jobs if (clusters := clusters_of(fleet, name))}
            assert sorted(placed.values()) == [["a"]] * 3 + [["b"]] * 3
            return placed

        first = eventually(six_placed)
        for name in set(jobs) - set(first):
            wait_unplaced(fleet, name, "needs cpu 2, 1 free (6 placed)")
        jobs.remove(gone := min(first))
        delete(fleet, gone)
        second = eventually(six_placed)

        def made():
            added = [each["spec"]["targetCluster"] for change, each in list(events) if change == "ADDED"]
            return sum(cluster.startswith(fleet.name) for cluster in added)

        eventually(lambda: made() >= 7)
    assert (len(set(second) - set(first)), made()) == (1, 7)


def test_freed_room_goes_by_priority_then_age_and_nothing_is_preempted(fleet):
    a = sized(fleet, "a", 4)
    running = job(fleet, "running", 4)
    wait_on(fleet, "a", name=running)
    waiting = [job(fleet, "1-old", 4), job(fleet, "2-young", 4), job(fleet, "3-urgent", 4, priority=10)]
    for name in waiting:
        wait_unplaced(fleet, name, "needs cpu 4, 0 free")
    delete(fleet, running)
    wait_on(fleet, "a", name=waiting[2])
    a.report(capacity={"cpu": "8"})
    wait_on(fleet, "a", name=waiting[0])
    assert not fleet.bindings(waiting[1])


def test_a_charge_stops_counting_twice_once_the_members_usage_holds_it(fleet):
    a = fleet.simulate("a", capacity={"cpu": "8"}, answer_works=True, age=10)
    fleet.wait_ready(job(fleet, "first", 4))
    a.report(capacity={"cpu": "8"}, available={"cpu": "4"}, age=5)
    wait_unplaced(fleet, second := job(fleet, "second", 4), "needs cpu 4, 0 free")
    a.report(capacity={"cpu": "8"}, available={"cpu": "4"}, age=-2)
    wait_on(fleet, "a", name=second)


def test_a_raise_that_does_not_fit_keeps_running_as_it_was_and_grows_when_there_is_room(fleet):
    a = sized(fleet, "a", 8)
    web, rival = job(fleet, "web", 3), job(fleet, "rival", 4)
    fleet.wait_ready(web), fleet.wait_ready(rival)
    before = fleet.bindings(web)[a.name]

    edit_policy(fleet, web, requests={"cpu": "6"})
    fleet.wait_for(SCHEDULED, "False", message="needs cpu 6, 4 free", name=web)
    fleet.hub.create(config_map("for-the-larger-size", fleet.name))
    eventually(lambda: fleet.bindings(rival)[a.name]["spec"]["resourceSnapshotName"] == f"{rival}-1-snapshot")
    eventually(lambda: fleet.placement(web)["status"]["observedResourceIndex"] == "1")
    held = fleet.bindings(web)[a.name]
    assert held["metadata"]["uid"] == before["metadata"]["uid"]
    assert (held["spec"]["requests"], held["spec"]["resourceSnapshotName"]) == ({"cpu": "3"}, f"{web}-0-snapshot")

    delete(fleet, rival)
    fleet.wait_ready(web)
    grown = fleet.bindings(web)[a.name]["spec"]
    assert (grown["requests"], grown["resourceSnapshotName"]) == ({"cpu": "6"}, f"{web}-1-snapshot")


def test_a_booking_waits_for_room_keeps_rivals_out_and_is_claimed_by_its_key(fleet):
    a = sized(fleet, "a", 4)
    booked = create(fleet, RESERVATION, "r", clusterName=a.name, requests={"cpu": "8"}, key=fleet.name)
    assert "needs cpu 8, 4 free" in wait_phase(fleet, booked, "Pending")["message"]
    a.report(capacity={"cpu": "8"})
    wait_phase(fleet, booked, "Available")
    wait_unplaced(fleet, rival := job(fleet, "rival", 5), f"8 reserved by {fleet.name}-r")

    owner = job(fleet, "owner", 3, reservation={"key": fleet.name})
    (binding,) = wait_on(fleet, "a", name=owner).values()
    assert wait_phase(fleet, booked, "Consumed")["consumedBy"] == binding["metadata"]["name"]
    wait_on(fleet, "a", name=rival)

    fleet.hub.patch_status(booked, {"finishedAt": "2020-01-01T00:00:00Z"})
    eventually(lambda: not reservations_on(fleet, a))


@pytest.mark.controls_hub
def test_expiry_survives_a_restart_unchanged_and_wakes_those_who_wait(fleet):
    a = sized(fleet, "a", 8)
    spec = {"clusterName": a.name, "requests": {"cpu": "4"}, "key": "nobody"}
    lasting, brief = (
        create(fleet, RESERVATION, "lasting", **spec),
        create(fleet, RESERVATION, "brief", **spec, ttlSeconds=3),
    )
    expires = wait_phase(fleet, lasting, "Available")["expiresAt"]
    eventually(lambda: fleet.hub.refresh(brief)["status"]["expiresAt"])
    waiting = job(fleet, "waiting", 4)
    fleet.sandbox.start_hub(["--reservation-ttl=1s"])
    wait_on(fleet, "a", name=waiting)
    assert fleet.hub.refresh(brief)["status"]["phase"] == "Expired"
    assert wait_phase(fleet, lasting, "Available")["expiresAt"] == expires


@pytest.mark.controls_hub
def test_room_retained_on_a_deletion_while_the_hub_is_down_goes_to_the_successor_and_not_the_rival(fleet):
    a = sized(fleet, "a", 8)
    retains = {"key": fleet.name, "retain": True}
    fleet.wait_ready(first := job(fleet, "v1", 8, reservation=retains))
    wait_unplaced(fleet, rival := job(fleet, "rival", 8, priority=100), "needs cpu 8")

    fleet.sandbox.hub_process.kill()
    delete(fleet, first)
    fleet.sandbox.hub_process.start()
    eventually(lambda: not fleet.children("ClusterResourceBinding", first))
    (kept,) = reservations_on(fleet, a)
    wait_phase(fleet, kept, "Available")

    fleet.wait_ready(job(fleet, "v2", 8, reservation={"key": fleet.name}))
    wait_phase(fleet, kept, "Consumed")
    assert not fleet.bindings(rival)


def test_a_scale_down_retains_and_an_eviction_does_not(fleet):
    a = sized(fleet, "a", 8)
    fleet.wait_ready(web := job(fleet, "web", 8, reservation={"retain": True, "ttlSeconds": 60}))
    fleet.hub.delete(old := fleet.bindings(web)[a.name])
    eventually(lambda: not fleet.hub.find("ClusterResourceBinding", old["metadata"]["name"]))
    fleet.wait_ready(web)
    assert not reservations_on(fleet, a)

    edit_policy(fleet, web, numberOfClusters=0)
    (kept,) = eventually(lambda: reservations_on(fleet, a))
    assert (kept["spec"]["key"], kept["spec"]["ttlSeconds"], kept["spec"]["requests"]) == (web, 60, {"cpu": "8"})
    edit_policy(fleet, web, numberOfClusters=1, reservation={"retain": False})
    wait_phase(fleet, kept, "Consumed")


def test_a_booking_on_an_unknown_cluster_names_it(fleet):
    booked = create(fleet, RESERVATION, "r", clusterName=f"{fleet.name}-a", requests={"nvidia.com/gpu": 2}, key="k")
    assert f'"{fleet.name}-a" is not found' in wait_phase(fleet, booked, "Pending")["message"]
    fleet.simulate("a", capacity={"nvidia.com/gpu": "2"})
    wait_phase(fleet, booked, "Available")
    with pytest.raises(Refused, match="cannot be changed"):
        fleet.hub.patch(booked, {"spec": {"requests": {"nvidia.com/gpu": 8}}})


BAD_POLICIES = [
    *({"requests": {"cpu": bad}} for bad in ("-1", -1, "lots", "1e999999", "1 Gi")),
    *({"reservation": {"ttlSeconds": bad}} for bad in (0, -5)),
]
BAD_SPECS = [
    (RESERVATION, {"clusterName": "a", "key": "k", "requests": {"cpu": "-1"}}, "requests"),
    (RESERVATION, {"clusterName": "a", "key": "k", "requests": {}}, "requests"),
    (RESERVATION, {"clusterName": "a", "key": "k", "requests": {"cpu": 1}, "ttlSeconds": 0}, "ttlSeconds"),
    (kinds.SCHEDULER_PROFILE, {"reservationTTLSeconds": 0}, "reservationTTLSeconds"),
    (kinds.GANG, {"minMembers": 0}, "minMembers"),
    (kinds.GROUP, {"limits": [{"max": 0}]}, "max"),
    (kinds.GROUP, {"colocate": {"topologyKey": "not a label"}}, "topologyKey"),
]


def test_bad_quantities_times_and_limits_are_refused_at_admission(hub, name):
    for fields in BAD_POLICIES:
        with pytest.raises(Refused, match=f"spec.policy.{next(iter(fields))}"):
            hub.create(placement(name, pick_n(1, **fields)), dry_run=True)
    for resource, spec, field in BAD_SPECS:
        body = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": name}, "spec": spec}
        with pytest.raises(Refused, match=field):
            hub.create(body, dry_run=True)
