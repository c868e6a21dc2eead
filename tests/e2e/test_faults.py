"""One fault at a time. Each `settle` also holds all that happened on the way against the soak's invariants."""

import random
from contextlib import nullcontext

import pytest

from fleet.api import kinds, names
from tests.faults import answers, backup
from tests.faults.rig import SHORT_LEASE, Rig
from tests.harness import assert_condition, consistently, eventually, pick_all, pick_fixed, pick_n
from tests.soak.checker import Violation
from tests.soak.scene import Scene

pytestmark = [pytest.mark.alone, pytest.mark.long]


@pytest.fixture(scope="module")
def proxied(sandbox):
    with Rig(sandbox) as rig:
        yield rig


@pytest.fixture
def rig(proxied):
    if not proxied.hubs[0].running:  # The last test may have given it other flags.
        proxied.start_hub()
    proxied.heal()
    yield proxied
    for link in proxied.links:
        link.heal()


@pytest.fixture
def scene(rig, sandbox, hub, members):
    with Scene(sandbox, hub, members) as scene:
        yield scene


@pytest.fixture
def unchecked(rig, sandbox, hub, members):
    with Scene(sandbox, hub, members, checked=False) as scene:
        yield scene


def live_a_life(scene, policy, meanwhile=lambda: None):
    app = scene.launch(policy)
    scene.settle(meanwhile, timeout=90)
    scene.edit(app)
    scene.settle(meanwhile, timeout=90)
    scene.delete(app)
    scene.settle(meanwhile, timeout=90)


def kill_after_each_write(scene, process, *links):
    """Returns the writes."""
    writes, trap = [], answers.OneWrite()
    for link in links:
        link.inject(lambda call: trap(call), lambda call: call.is_work and scene.name in call.path + call.text)

    def kill_if_it_wrote():
        nonlocal trap
        if trap.landed:
            process.kill()
            writes.append(trap.landed)
            trap = answers.OneWrite()
            process.start(wait=False)

    live_a_life(scene, pick_fixed("member-1"), kill_if_it_wrote)
    return {(call.method, call.resource) for call in writes}


def test_a_hub_that_is_killed_after_each_write_sees_a_placement_through_its_life(rig, scene):
    writes = kill_after_each_write(scene, rig.hubs[0], rig.hub_link)
    assert {(m, r) for m in ("POST", "PATCH", "DELETE") for r in ("resourcebindings", "works")} <= writes


def test_an_agent_that_is_killed_after_each_write_sees_a_work_through_its_life(rig, scene):
    writes = kill_after_each_write(scene, rig.agents["member-1"], rig.uplinks["member-1"], rig.local_links["member-1"])
    assert {"appliedworks", "configmaps", "works"} == {resource for _, resource in writes}


def first_time():
    tried = set()
    return lambda call: call.is_work and repr(call) not in tried and not tried.add(repr(call))


@pytest.mark.parametrize("answer", [answers.lose_response, answers.refuse(409)], ids=["lost answer", "409"])
def test_a_placement_lives_through_writes_that_fail_the_first_time(rig, scene, answer):
    rules = [link.inject(answer, first_time()) for link in rig.links]
    live_a_life(scene, pick_fixed("member-1"))
    assert len(rules[0].hits) >= 10


def test_throttled_writes_are_sent_again(rig, scene):
    links = rig.hub_link, rig.local_links["member-1"]
    rules = [link.inject(answers.refuse(429, retry_after=1), lambda call: call.is_work, times=1) for link in links]
    scene.launch(pick_fixed("member-1"))
    scene.settle()
    assert all(rule.hits for rule in rules)


def test_changes_made_while_every_watch_is_dead_arrive_after_410(rig, scene):
    kept, doomed = scene.launch(pick_all()), scene.launch(pick_n(2))
    scene.settle()
    for link in rig.links:
        link.stall_watches()
    scene.edit(kept)
    scene.delete(doomed)
    rules = [link.inject(answers.expire, answers.until_listed()) for link in rig.links]
    for link in rig.links:
        link.drop_watches()
    scene.settle()
    assert all(rule.hits for rule in rules)


def test_a_member_that_is_cut_off_keeps_what_it_runs_and_catches_up(rig, scene):
    kept, doomed = scene.launch(pick_all()), scene.launch(pick_all())
    scene.settle()
    before = {key: value for key, value in scene.member_objects().items() if key[0] == "member-1"}
    outage = rig.uplinks["member-1"].cut_off()
    scene.edit(kept)
    scene.delete(doomed)
    eventually(lambda: not scene.members["member-2"].find("ConfigMap", f"{doomed.name}-config", scene.name))
    eventually(lambda: assert_condition(scene.hub.get(*kept.placement), "Ready", False, message="member-1"))
    assert before.items() <= scene.member_objects().items()
    rig.uplinks["member-1"].remove(outage)
    scene.settle()


def test_a_rotated_token_is_taken_up_without_a_restart(rig, scene, sandbox):
    app, links = scene.launch(pick_fixed("member-1")), (rig.hub_link, rig.uplinks["member-1"])
    scene.settle()
    revoked = {link.calls[-1].token for link in links}
    sandbox.hub_kubeconfig(links[0].url)
    sandbox.agent_hub_kubeconfig("member-1", links[1].url)
    rules = [link.inject(answers.refuse(401), lambda call: call.token in revoked) for link in links]
    scene.edit(app)
    scene.settle()
    assert all(rule.hits for rule in rules)


def test_discovery_that_fails_in_part_deletes_nothing_and_stops_no_other_placement(rig, scene):
    app = scene.launch(pick_fixed("member-1"), namespaced=False, image="web:1")
    scene.settle()
    rule = rig.hub_link.inject(answers.stale_discovery("apps"), lambda call: call.path == "/apis")
    rig.hubs[0].restart()
    scene.edit(app)
    other = scene.launch(pick_fixed("member-1"), namespaced=False)
    eventually(lambda: assert_condition(scene.hub.get(*app.placement), "Ready", False, "SelectionUncertain", "apps"))
    eventually(lambda: assert_condition(scene.hub.get(*other.placement), "ClusterResourcePlacementAvailable"))
    rig.hub_link.remove(rule)
    scene.settle(timeout=60)


def test_restarts_over_a_settled_fleet_rewrite_nothing(rig, scene):
    scene.launch(pick_all(), namespaced=False, image="web:1")
    scene.launch(pick_n(2))
    scene.settle()

    def is_settled(applied):
        return applied.get("status") and names.UNSEEN_FINALIZER not in applied["metadata"]["finalizers"]

    for member in scene.members.values():  # An agent writes these last.
        eventually(lambda member=member: all(map(is_settled, scene.mine(member, kinds.APPLIED_WORK))))
    for process in rig.processes:
        process.kill()
    for link in rig.links:
        link.calls.clear()
    rig.revive()

    def beat_twice(link, resource):
        return sum(call.is_write and call.path.endswith(f"/{resource}/status") for call in link.calls) >= 2

    eventually(lambda: all(beat_twice(link, member) for member, link in rig.uplinks.items()))
    eventually(lambda: beat_twice(rig.hub_link, "member-1"))
    assert [c for link in rig.links for c in link.calls if c.is_work and scene.name in c.path + c.text] == []


@pytest.mark.parametrize("has_standby", [False, True], ids=["restart", "standby"])
def test_a_hub_that_takes_over_on_a_slow_api_server_rewrites_nothing(rig, scene, has_standby):
    def start(name):
        return rig.sandbox.start_hub(SHORT_LEASE, server=rig.hub_link.url, name=name)

    hubs = [start("fleet-hub")]
    try:
        for policy in (pick_all(), pick_n(2), pick_fixed("member-1")):
            scene.launch(policy, namespaced=False)
        scene.settle()
        if has_standby:
            hubs.append(start("fleet-hub-2"))
        consistently(lambda: scene.settle() or True, 2)  # A status can be held back for a second.
        pauses = random.Random(1)
        rig.hub_link.inject(
            lambda call: answers.delay(pauses.uniform(1, 3))(call), lambda x: not x.is_write and x.resource != "leases"
        )
        hubs[0].kill()
        rig.hub_link.calls.clear()
        if not has_standby:
            hubs.append(start("fleet-hub"))
        newcomer = scene.launch(pick_fixed("member-2"), namespaced=False)
        scene.settle(timeout=90)
    finally:
        for hub in hubs:
            hub.kill()
    writes = [call for call in rig.hub_link.calls if call.is_work and scene.name in call.path + call.text]
    assert [call for call in writes if newcomer.name not in call.path + call.text] == []


def caught_if(sabotage, invariant):
    return pytest.raises(Violation, match=invariant) if sabotage else nullcontext()


@pytest.mark.parametrize("sabotage", [None, "skip-cache-sync"])
def test_a_hub_that_cannot_list_a_kind_does_not_take_it_for_empty(rig, scene, sabotage):
    app = scene.launch(pick_fixed("member-1"), namespaced=False)
    scene.settle()
    rule = rig.hub_link.inject(answers.refuse(503), lambda call: call.resource == "configmaps")
    rig.start_hub(sabotage=sabotage)
    if sabotage:
        eventually(lambda: not scene.members["member-1"].find("ConfigMap", f"{app.name}-config", app.name))
    else:
        eventually(lambda: assert_condition(scene.hub.get(*app.placement), "Ready", False, "SelectionUncertain"))
    rig.hub_link.remove(rule)
    with caught_if(sabotage, "wanted_objects_stay"):
        scene.settle()


@pytest.mark.parametrize("sabotage", [None, "drop-precondition"])
def test_a_late_delete_spares_a_binding_that_is_wanted_again(rig, scene, sabotage):
    if sabotage:
        rig.start_hub(sabotage=sabotage)
    app, late = scene.launch(both := pick_fixed("member-1", "member-2")), answers.Held()
    scene.settle()
    rule = rig.hub_link.inject(late, lambda call: call.method == "DELETE" and app.name in call.path, times=1)
    scene.set_policy(app, pick_fixed("member-1"))
    eventually(lambda: rule.hits)
    scene.set_policy(app, both)
    scene.settle()
    late.release()
    eventually(lambda: late.answers)
    with caught_if(sabotage, "clusters_are_left_only_for_a_reason"):
        scene.settle()


def test_the_checker_catches_a_rollout_that_ignores_its_budget(rig, scene):
    rig.start_hub(sabotage="ignore-budget")
    app = scene.launch(pick_all())
    scene.settle()
    scene.edit(app)
    with pytest.raises(Violation, match="max_unavailable_holds"):
        scene.settle()


def test_a_restore_in_any_order_changes_nothing_on_the_members(rig, unchecked):
    scene, hub = unchecked, unchecked.hub
    halted, _ = scene.launch(pick_all(), namespaced=False, image="web:1"), scene.launch(pick_n(2))
    scene.launch(pick_fixed("member-2", "member-3"))
    scene.settle()
    scene.set_image(halted, "web:broken")
    eventually(lambda: assert_condition(hub.get(*halted.placement), "Ready", False, "ResourceNotAvailableYet"))
    before = scene.member_objects()

    rig.hubs[0].kill()
    outages = {member: link.cut_off() for member, link in rig.uplinks.items()}
    saved = backup.take(hub, {scene.name, halted.name, *map(names.member_namespace, scene.members)}, scene.name)
    backup.lose(hub, saved)
    for link in rig.uplinks.values():
        link.inject(answers.expire, answers.until_listed())
    # One agent sees the hub fill up, and the others come back after the hub has started.
    rig.uplinks["member-1"].remove(outages["member-1"])
    backup.restore(hub, saved, random.Random(1))
    rig.hubs[0].start()
    eventually(lambda: all(each.get("status") for each in scene.mine(hub, kinds.CLUSTER_SCOPED.binding)))
    eventually(lambda: assert_condition(hub.get(*halted.placement), "Ready", False))
    for member, outage in outages.items():
        rig.uplinks[member].remove(outage)
    eventually(lambda: all(each.get("status") for each in scene.mine(hub, kinds.WORK)))
    consistently(lambda: scene.member_objects() == before)

    scene.set_image(halted, "web:2")
    scene.settle()
    assert {key: uid for key, (uid, *_) in scene.member_objects().items()} == {k: v[0] for k, v in before.items()}


def test_members_keep_everything_while_the_hubs_api_server_restarts(rig, unchecked, sandbox):
    scene, app = unchecked, unchecked.launch(pick_all())
    scene.settle()
    before, pids = scene.member_objects(), [process.pid for process in rig.processes]
    sandbox.api_server().kill()
    sandbox.api_server().start()
    assert scene.member_objects() == before
    scene.set_config(app)
    scene.settle()
    assert before.items() < scene.member_objects().items()
    assert [process.pid for process in rig.processes if process.running] == pids
