from dataclasses import replace

import pytest

from fleet.scheduler.profiles import BUILT_IN_PROFILES
from fleet.scheduler.violations import violations_of
from tests.descheduling.world import World, policy, running
from tests.scheduler.builders import binding, cluster, group, having, labelled, on, placement, put, spread

TAINTS = [{"key": "retiring"}]
PROD = {"require": [labelled(env="prod")]}


def zoned(**zones):
    return [cluster(name, {"zone": zone}) for name, zone in zones.items()]


def members(*clusters, **rules):
    """One member of the group `db` on each of these clusters, the oldest first."""
    for n, name in enumerate(clusters):
        yield placement(1, name=f"m{n}", groups=["db"], **rules)
        yield running(name, of=f"m{n}", created=n)


def phases(world):
    return [move.phase for move in world.open]


def tainted(count=1, *, spare="b", **spec):
    sources = [f"a{n}" for n in range(count)]
    things = [*(cluster(name, taints=TAINTS) for name in sources), *map(cluster, spare), *map(running, sources)]
    return World(placement(count), *things, policies=[policy(**spec)])


CASES = {
    "off a cluster that lost its label": (
        placement(1, **PROD),
        [cluster("a"), cluster("b", {"env": "prod"})],
        "a",
        "b",
    ),
    "off a tainted cluster": (placement(1), [cluster("a", taints=TAINTS), cluster("b")], "a", "b"),
    "not off a tolerated taint": (
        placement(1, tolerations=[{"operator": "Exists"}]),
        [cluster("a", taints=TAINTS), cluster("b")],
        "a",
        "a",
    ),
    "off a cluster that lost a property": (
        placement(1, require=[having("nodes", "Ge", "3")]),
        [cluster("a", properties={"nodes": 2}), cluster("b", properties={"nodes": 3})],
        "a",
        "b",
    ),
    "not for the free capacity that it uses up itself": (
        placement(1, require=[having("resources.kubernetes-fleet.io/available-cpu", "Ge", "4")]),
        [cluster("a", cpu=8, free=1), cluster("b", cpu=8)],
        "a",
        "a",
    ),
    "not for a preference": (
        placement(1, prefer=[{"weight": 100, "preference": labelled(env="prod")}]),
        [cluster("a"), cluster("b", {"env": "prod"})],
        "a",
        "a",
    ),
    "not to a cluster without room": (
        placement(1, cpu=4),
        [cluster("a", cpu=8, taints=TAINTS), cluster("b", cpu=2)],
        "a",
        "a",
    ),
    "until a wide skew is closed": (
        placement(4, **spread()),
        zoned(a="x", b="x", c="x", d="x", e="y", f="y", g="y"),
        "abcd",
        "abfg",
    ),
    "not for a soft spread": (placement(2, **spread(hard=False)), zoned(a="x", b="x", c="y"), "ab", "ab"),
    "never when fixed": (placement(["a"]), [cluster("a", taints=TAINTS), cluster("b")], "a", "a"),
    "away, for PickAll": (placement(**PROD), [cluster("a"), cluster("b", {"env": "prod"})], "ab", "b"),
    "not the last copy of a PickAll": (placement(**PROD), [cluster("a"), cluster("b")], "ab", "a"),
}


@pytest.mark.parametrize(("wanted", "clusters", "before", "after"), CASES.values(), ids=CASES.keys())
def test_a_placement_moves(wanted, clusters, before, after):
    things = wanted, *clusters, *map(running, before)
    assert on(World(*things, policies=[]).settle().fleet) == list(before)
    assert on(World(*things, policies=[policy(dryRun=True)]).settle().fleet) == list(before)
    world = World(*things).settle()
    assert on(world.fleet) == list(after)
    assert len(world.started) == len(set(before) - set(after))


def test_pick_all_keeps_its_only_copy_while_that_is_being_updated():
    world = World(placement(**PROD), cluster("a"), binding("a"))
    world.broken = {"a"}
    assert (on(world.settle().fleet), phases(world)) == (["a"], ["Blocked"])
    put(world.fleet, cluster("b", {"env": "prod"}))
    assert on(world.settle().fleet) == ["b"]


def test_a_plugin_that_the_profile_disables_moves_nothing():
    world = tainted()
    world.fleet.set_profile("default", BUILT_IN_PROFILES["default"].without("TaintToleration"))
    assert world.settle().open == world.started == []


def test_a_trigger_must_hold_for_the_whole_toleration():
    world = tainted(tolerationSeconds=60).settle().wait(59)
    put(world.fleet, cluster("a0"))
    world.settle()
    put(world.fleet, cluster("a0", taints=TAINTS))
    assert phases(world.settle().wait(59)) == ["Pending"]
    assert on(world.wait(1).fleet) == ["b"]


def test_no_more_moves_start_in_a_minute_than_the_limit():
    world = tainted(3, spare="bcd", maxMovesPerMinute=2).settle().wait(59)
    assert (len(world.started), phases(world)) == (2, ["Pending"])
    assert len(world.wait(1).started) == 3


def test_a_replacement_that_never_comes_up_is_reported_and_holds_the_next_move():
    world = tainted(2, spare="bc")
    world.broken = {"b", "c"}
    world.settle().wait(10**6)
    assert (on(world.fleet), phases(world)) == (["a0", "a1", "c"], ["Stalled", "Pending"])


@pytest.mark.parametrize("ending", ["the trigger ends", "the policy goes", "the policy becomes a dry run"])
def test_a_move_is_called_off(ending):
    world = tainted()
    world.broken = {"b"}
    assert on(world.settle().fleet) == ["a0", "b"]
    if "trigger" in ending:
        put(world.fleet, cluster("a0"))
    else:
        world.policies = [policy(dryRun=True)] * ("dry" in ending)
    assert on(world.settle().fleet) == ["a0"]


def test_a_cluster_that_the_placement_has_left_before_is_not_left_again_without_a_replacement():
    world = World(placement(2), cluster("a"), cluster("b"), cluster("c", taints=TAINTS)).settle()
    for bad, broken in ("a-", "b-", "ab"):
        for name in "abc":
            put(world.fleet, cluster(name, taints=TAINTS * (name == bad)))
        world.broken = {broken}
        world.settle()
    assert world.started == [("a", "c"), ("b", "a"), ("a", "b")]
    assert world.serving(placement(2)) == {"a", "c"}


class TestGroups:
    def crowded(self, *policies):
        things = *map(cluster, "abc"), group("db", {"max": 2}), *members(*"cccbb")
        return World(*things, policies=list(policies) or None)

    def test_only_the_newest_of_a_crowd_moves(self):
        world = self.crowded().settle()
        assert (world.started, on(world.fleet, "m2"), world.open) == ([("c", "a")], ["a"], [])

    def test_a_dry_run_proposes_no_more_than_that(self):
        (move,) = self.crowded(policy(dryRun=True)).settle().settle().open
        assert (move.placement.name, move.phase, move.target) == ("m2", "Proposed", "a")

    def test_an_older_member_moves_if_the_newest_cannot(self):
        world = self.crowded()
        put(world.fleet, placement(["c"], name="m2", groups=["db"]))
        assert on(world.settle().fleet, "m1") == ["a"]

    def test_a_member_that_a_label_has_stranded_rejoins_the_others(self):
        rule = group("db", colocate={"topologyKey": "zone"})
        world = World(*zoned(a="x", b="y"), rule, *members(*"baa"))
        assert list(map(str, violations_of(rule, world.fleet))) == ["m0 is in zone=y, with no other member"]
        assert world.settle().started == [("b", "a")]

    def test_a_spread_is_not_mended_by_stranding_another_member(self):
        wanted = placement(2, groups=["db"], **spread())
        things = *zoned(a="x", b="x", c="y"), group("db", colocate={}), *members(*"bcc")
        assert World(wanted, running("a"), running("b", created=9), *things).settle().started == [("a", "c")]

    def test_colocated_members_leave_a_dead_cluster_together(self):
        world = World(*map(cluster, "abc"), group("db", colocate={}), *members(*"aa"))
        world.disconnect("a")
        assert on(world.wait(30).fleet, "m0") == on(world.fleet, "m1") == ["c"]


class TestFailover:
    def world(self, on="a", toleration=60):
        things = placement(len(on)), *map(cluster, "abcde"), *map(running, on)
        return World(*things, policies=[policy(tolerationSeconds=toleration)])

    def test_the_toleration_runs_from_the_last_heartbeat(self):
        world = self.world()
        world.disconnect("a")
        assert phases(world.wait(59)) == ["Pending"]
        assert on(world.wait(1).fleet) == ["e"]
        world.cut_off.clear()
        assert on(world.wait(1000).fleet) == ["e"]

    def test_copies_on_dead_clusters_move_at_once_and_not_to_a_silent_one(self):
        world = self.world("ab")
        world.broken = set("cde")
        world.disconnect(*"ab")
        assert on(world.wait(60).fleet) == list("abde")
        world = self.world()
        world.disconnect(*"ae")
        assert on(world.wait(60).fleet) == ["d"]

    def test_a_dead_copy_costs_no_budget(self):
        world = self.world()
        world.min_available["web"] = 1
        world.disconnect("a")
        assert on(world.wait(60).fleet) == ["e"]

    def test_the_brake_holds_though_the_clusters_fall_silent_and_return_one_by_one(self):
        world = self.world(toleration=0)
        world.disconnect("a")
        world.wait(9).disconnect(*"bc")
        assert phases(world.wait(14)) == ["Pending"]
        assert "3 of 5 clusters are silent (a, b, c)" in world.wait(1000).open[0].message
        del world.cut_off["b"]
        assert world.settle().wait(20).started == []
        assert on(world.wait(3).fleet) == ["e"]

    def test_a_replacement_whose_cluster_dies_does_not_cost_the_good_copy(self):
        world = tainted(spare="bcd")
        world.broken = set("bcd")
        world.settle().disconnect("d")
        assert on(world.wait(30).fleet) == ["a0", "c"]
        world.policies = []
        assert on(world.settle().fleet) == ["a0"]

    def test_a_failover_that_is_called_off_just_as_its_replacement_comes_up_keeps_the_replacement(self):
        world = World(placement(1), *map(cluster, "abc"), running("c"), running("a", replaces="web-c"), policies=[])
        world.disconnect("c")
        assert on(world.wait(30).fleet) == ["a"]

    def test_a_replacement_that_came_up_and_then_died_does_not_release_the_old_copy(self):
        world = tainted(spare="bc")
        world.policies = [policy("TaintNotTolerated")]
        world.broken = {"c"}
        world.settle().disconnect("c")
        world.wait(30)
        (new,) = (each for each in world.fleet.bindings_of(placement().key) if each.replaces)
        put(world.fleet, replace(new, available_since=0))
        assert on(world.settle().fleet) == ["a0", "c"]
