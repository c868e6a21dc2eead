"""Gangs, groups and the late check on a live hub."""

from collections import Counter
from itertools import takewhile

import pytest

from fleet.api import kinds, names
from tests.faults.rig import SHORT_LEASE
from tests.harness import assert_condition, eventually
from tests.harness.scheduling import clusters_of, create, job, wait_on, wait_phase, wait_unplaced


@pytest.fixture
def fleet(hub_only):
    hub_only.app()
    return hub_only


def ours(fleet, events):
    return [(change, each) for change, each in list(events) if each["metadata"]["name"].startswith(fleet.name[:26])]


def test_a_gang_of_mixed_profiles_is_admitted_when_its_last_member_arrives_and_not_before(fleet):
    for suffix, cpu in {"small": "4", "large": "16"}.items():
        fleet.simulate(suffix, capacity={"cpu": cpu}, answer_works=True)
    name = f"{fleet.name}-g"
    first = job(fleet, "first", 2, gang=name, profile="pack")
    wait_unplaced(fleet, first, f'PlacementGang "{name}", which does not exist')
    gang = create(fleet, kinds.GANG, "g", minMembers=3, timeoutSeconds=1)
    second = job(fleet, "second", 2, gang=name, profile="spread")
    for member in (first, second):
        wait_unplaced(fleet, member, "2 of the 3 members")
    assert [each["name"] for each in wait_phase(fleet, gang, "TimedOut")["members"]] == [first, second]

    with fleet.hub.watch("ClusterResourceBinding") as events:
        third = job(fleet, "third", 8, gang=name)
        for member in (first, second, third):
            fleet.wait_ready(member)
        eventually(lambda: any(each["spec"]["state"] == "Bound" for _, each in ours(fleet, events)))
    before_the_first_bind = takewhile(lambda event: event[1]["spec"]["state"] != "Bound", ours(fleet, events))
    assert [change for change, _ in before_the_first_bind].count("ADDED") == 3
    assert [clusters_of(fleet, each) for each in (first, second, third)] == [["small"], ["large"], ["large"]]
    assert len(wait_phase(fleet, gang, "Admitted")["members"]) == 3

    fleet.wait_ready(late := job(fleet, "late", 1, gang=name))
    for member in (first, second, third, late):
        fleet.hub.delete(("ClusterResourcePlacement", member))
    wait_phase(fleet, gang, "Waiting")


KILL_POINTS = {
    "at the admission": (kinds.GANG, lambda each: each.get("status", {}).get("phase") == "Admitted"),
    "at the first binding": ("ClusterResourceBinding", lambda each: True),
}


@pytest.mark.parametrize(("kind", "reached"), KILL_POINTS.values(), ids=KILL_POINTS.keys())
@pytest.mark.controls_hub
@pytest.mark.long
def test_of_two_gangs_with_room_for_one_the_other_holds_nothing_though_the_hub_is_killed(fleet, kind, reached):
    a = fleet.simulate("a", capacity={"cpu": "1"}, answer_works=True)
    gangs = {x: create(fleet, kinds.GANG, x, minMembers=3) for x in "xy"}
    members = {x: [job(fleet, f"{x}{n}", 2, gang=f"{fleet.name}-{x}") for n in range(3)] for x in "xy"}
    wait_unplaced(fleet, members["y"][-1], "needs cpu 2")
    hub = fleet.sandbox.hub_process

    def freeze(_, each):
        if each["metadata"]["name"].startswith(fleet.name[:26]) and reached(each) and not hub.paused:
            hub.pause()

    with fleet.hub.watch(kind, on_event=freeze):
        a.report(capacity={"cpu": "10"})
        eventually(lambda: hub.paused)
    hub.kill()
    hub.start()
    for member in members["x"]:
        fleet.wait_ready(member)
    assert "no room for 3 together" in eventually(lambda: waiting_message(fleet, gangs["y"], "together"))
    assert not any(fleet.children("ClusterResourceBinding", member) for member in members["y"])
    fleet.wait_ready(job(fleet, "single", 4))

    for member in members["x"]:
        fleet.hub.delete(("ClusterResourcePlacement", member))
    for member in members["y"]:
        fleet.wait_ready(member)


def waiting_message(fleet, gang, part):
    return assert_condition(fleet.hub.refresh(gang), "Admitted", "False", message=part)["message"]


@pytest.mark.alone
@pytest.mark.long
def test_members_created_at_once_never_pass_a_hard_limit_even_across_a_change_of_leader(fleet):
    for suffix in "ab":
        fleet.simulate(suffix, answer_works=True)
    group = create(fleet, kinds.GROUP, "db", limits=[{"max": 2}])
    leader = fleet.sandbox.start_hub(SHORT_LEASE)
    eventually(lambda: fleet.hub.refresh(group)["status"])
    fleet.sandbox.start_hub(SHORT_LEASE, name="standby")

    with fleet.hub.watch("ClusterResourceBinding") as events:
        leader.pause()
        members = [job(fleet, f"m{n}", groups=[f"{fleet.name}-db"]) for n in range(6)]
        leader.resume()
        eventually(lambda: ours(fleet, events))
        leader.kill()
        eventually(lambda: sorted(c for each in members for c in clusters_of(fleet, each)) == ["a", "a", "b", "b"])
        for member in [each for each in members if not fleet.bindings(each)]:
            wait_unplaced(fleet, member, "allows 2 in cluster")
        eventually(lambda: sum(change == "ADDED" for change, _ in ours(fleet, events)) >= 4)
    made = Counter(each["spec"]["targetCluster"] for change, each in ours(fleet, events) if change == "ADDED")
    assert list(made.values()) == [2, 2]


def test_raising_a_limit_wakes_members_and_lowering_it_moves_nothing_but_says_violated(fleet):
    fleet.simulate("a", answer_works=True)
    members = [job(fleet, f"m{n}", groups=[f"{fleet.name}-db"]) for n in range(2)]
    wait_unplaced(fleet, members[1], f'PlacementGroup "{fleet.name}-db", which does not exist')
    group = create(fleet, kinds.GROUP, "db", limits=[{"max": 1}])
    wait_unplaced(fleet, members[1], "allows 1 in cluster")
    fleet.hub.patch(group, {"spec": {"limits": [{"max": 2}]}})
    for member in members:
        fleet.wait_ready(member)

    fleet.hub.patch(group, {"spec": {"limits": [{"max": 1}]}})
    domain = f"cluster {fleet.name}-a has 2 members"
    eventually(lambda: assert_condition(fleet.hub.refresh(group), "Violated", message=domain))
    assert [clusters_of(fleet, each) for each in members] == [["a"], ["a"]]
    fleet.hub.delete(("ClusterResourcePlacement", members[0]))
    eventually(lambda: assert_condition(fleet.hub.refresh(group), "Violated", "False"))


@pytest.mark.parametrize("contested", ["capacity", "group"])
def test_a_decision_written_late_by_a_deposed_leader_is_withdrawn_before_it_is_bound(fleet, contested):
    a = fleet.simulate("a", capacity={"cpu": "8"}, answer_works=True)
    create(fleet, kinds.GROUP, "db", limits=[{"max": 1}])
    policy = {"cpu": 6} if contested == "capacity" else {"groups": [f"{fleet.name}-db"]}
    fleet.wait_ready(winner := job(fleet, "winner", **policy))
    wait_unplaced(fleet, loser := job(fleet, "loser", **policy), "Found 0 of the 1")

    bound = fleet.bindings(winner)[a.name]
    spec = {
        field: bound["spec"][field]
        for field in ("targetCluster", "clusterDecision", "requests")
        if field in bound["spec"]
    }
    spec |= {"state": "Scheduled", "schedulingPolicySnapshotName": f"{loser}-0", "resourceSnapshotName": ""}
    metadata = {"name": f"{fleet.name}-late", "labels": {names.PARENT_PLACEMENT: loser}}
    with fleet.hub.watch("ClusterResourceBinding", labels=metadata["labels"]) as events:
        fleet.hub.create(bound | {"metadata": metadata, "spec": spec})
        eventually(lambda: events[-1][0] == "DELETED")
    assert {each["spec"]["state"] for _, each in events} == {"Scheduled"}
    fleet.simulate("b", capacity={"cpu": "8"}, answer_works=True)
    wait_on(fleet, "b", name=loser)
