import base64
from dataclasses import replace

from fleet.api import names
from fleet.api.meta import Key
from fleet.api.policy_hash import policy_hash
from fleet.api.times import format_time
from fleet.scheduler.annotations import Retention
from fleet.scheduler.binding import Change
from fleet.scheduler.offline import load_fleet, remove_binding, schedule_pass
from fleet.scheduler.tables import capacity_rows, gang_rows, group_rows, reservation_rows
from tests.scheduler.builders import NOW, binding, member


def obj(kind, name, **spec):
    return {"kind": kind, "metadata": {"name": name}, "spec": spec}


def job(name, cpu, **policy):
    policy |= {"placementType": "PickN", "numberOfClusters": 1, "requests": {"cpu": cpu}}
    return obj("ClusterResourcePlacement", name, policy=policy)


def running(placement, on, **fields):
    """The placement with its snapshot, and a binding whose charge has settled."""
    name, policy = placement["metadata"]["name"], placement["spec"]["policy"]
    digest = base64.b64encode(policy_hash(policy).encode()).decode()
    snapshot = obj("ClusterSchedulingPolicySnapshot", f"{name}-1", policyHash=digest)
    snapshot["metadata"]["labels"] = {names.PARENT_PLACEMENT: name, names.IS_LATEST: "true"}
    bound = binding(on, of=name, cpu=policy["requests"]["cpu"], **fields)
    return [placement, snapshot, replace(bound, available_since=NOW - 60)]


def plan(*objects, deleted=()):
    """By placement, the clusters that one pass adds and drops."""
    fleet = load_fleet([each for each in objects if isinstance(each, dict)], NOW)
    fleet.apply(Change(None, each) for each in objects if not isinstance(each, dict))

    def chosen():
        return {key: {each.cluster for each in fleet.bindings_of(key) if not each.released} for key in keys}

    keys = list(fleet.placements)
    before = chosen()
    for key in deleted:
        fleet.set_placement(key, None)
        for each in list(fleet.bindings_of(key)):
            remove_binding(each, fleet, NOW)
    schedule_pass(fleet, NOW, keys)
    return {
        k.name: (sorted(now - before[k]), sorted(before[k] - now)) for k, now in chosen().items() if now != before[k]
    }


def test_a_settled_fleet_has_no_changes_and_a_lost_cluster_is_replaced():
    web = running(job("web", 4), "a")
    assert plan(member("a", cpu=8), member("b", cpu=8), *web) == {}
    assert plan(member("b", cpu=8), *web) == {"web": (["b"], ["a"])}


def test_an_edited_policy_competes_afresh():
    _, *history = running(job("web", 4), "a")
    only_b = {"clusterSelectorTerms": [{"labelSelector": {"matchLabels": {"env": "prod"}}}]}
    edited = job("web", 4, affinity={"clusterAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": only_b}})
    assert plan(member("a", cpu=8), member("b", {"env": "prod"}, cpu=8), edited, *history) == {"web": (["b"], ["a"])}


def test_room_that_a_deletion_frees_goes_by_priority():
    objects = [member("a", cpu=8, free=0), *running(job("old", 8), "a"), job("low", 8), job("urgent", 8, priority=1)]
    assert plan(*objects) == {}
    assert plan(*objects, deleted=[Key("", "old")]) == {"old": ([], ["a"]), "urgent": (["a"], [])}


def test_retained_room_goes_to_the_successor():
    old = running(job("v1", 8), "a", retention=Retention("k", 60, "uid"))
    objects = [member("a", cpu=8), *old, job("rival", 8, priority=1), job("v2", 8, reservation={"key": "k"})]
    assert plan(*objects, deleted=[Key("", "v1")]) == {"v1": ([], ["a"]), "v2": (["a"], [])}


def test_the_tables_of_a_fleet_with_a_gang_a_group_and_bookings():
    fleet = load_fleet(
        [
            *(member(name, cpu=8) for name in "ab"),
            obj("PlacementGang", "g", minMembers=2),
            obj("PlacementGroup", "apart", limits=[{"max": 1}]),
            obj("CapacityReservation", "fits", clusterName="a", key="k", requests={"cpu": "1500m"}),
            obj("CapacityReservation", "huge", clusterName="a", key="k", requests={"cpu": 99}),
            *(job(name, 2, gang="g", groups=["apart"]) for name in "xy"),
        ],
        NOW,
    )
    while schedule_pass(fleet, NOW, fleet.placements)[1]:
        pass
    assert [list(row.values()) for row in capacity_rows(fleet)] == [
        ["a", "cpu", "8", "2", "1.5", "4.5"],
        ["b", "cpu", "8", "2", "0", "6"],
    ]
    fits, huge = reservation_rows(fleet, NOW)
    assert (fits["phase"], fits["expiresAt"]) == ("Available", format_time(NOW + 300))
    assert (huge["phase"], huge["message"]) == ("Pending", "needs cpu 99, 4.5 free (2 placed, 1.5 reserved by fits)")
    assert [(row["phase"], row["admitted"]) for row in gang_rows(fleet)] == [("Admitted", {"x": ["b"], "y": ["a"]})]
    assert group_rows(fleet) == [
        {"name": "apart", "rules": ["at most 1 per cluster"], "members": ["x", "y"], "bindings": 2, "violations": []}
    ]
