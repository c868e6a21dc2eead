"""Budgets hold for copies that are degraded, silent or refusing, and whoever else wants to disturb them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import assert_condition, config_map, eventually, pick_all, pick_fixed, pick_n
from tests.harness.builders import selector
from tests.harness.cli import fleetctl
from tests.harness.descheduling import deschedule, wait_moves
from tests.harness.holds import answer, budget, revisions, wait_held, work_on
from tests.harness.in_process import against
from tests.harness.objects import override, rolling, rule
from tests.harness.staged import Staged, evict, stage, verdict

RETIRING = {"key": "retiring", "effect": "NoSchedule"}


@pytest.fixture
def ctl(sandbox):
    return against(sandbox.kubeconfig("hub"))


def serving(fleet, suffixes, policy=None, *, played=False, **spec):
    """A placement that is available on new simulated clusters. Unless `played`, they answer by themselves."""
    clusters = [fleet.simulate(suffix, answer_works=not played) for suffix in suffixes]
    fleet.app()
    fleet.place(policy(clusters) if policy else pick_all(fleet.simulated_labels), **spec)
    for cluster in clusters if played else ():
        answer(fleet, cluster)
    fleet.wait_ready()
    return clusters


def release(fleet, value):
    fleet.hub.patch(("ConfigMap", "settings", fleet.name), {"data": {"key": value}})


def test_a_degraded_copy_stays_until_its_replacement_serves_and_the_hold_shows_everywhere(hub_only, ctl, name):
    fleet = hub_only
    (a,) = serving(fleet, "a", lambda on: pick_fixed(on[0].name), played=True, strategy=rolling(0, surge=1))
    b = fleet.simulate("b")
    answer(fleet, a, available=False)
    fleet.hub.patch(fleet.placement(), {"spec": {"policy": pick_fixed(b.name)}})
    answer(fleet, b, available=False)
    hold = wait_held(fleet, "MaxUnavailable", a)
    assert (hold["action"], hold["cause"], revisions(a, b)) == ("Remove", "Unscheduled", [0, 0])

    (row,) = (each for each in ctl.json("status", name)["clusters"] if each["cluster"] == a.name)
    assert (row["state"], row["hold"]["reason"]) == ("Removing", "MaxUnavailable")
    for command in ("status", "explain"):
        assert hold["message"] in " ".join(ctl(command, name).stdout.split())

    answer(fleet, b)
    eventually(lambda: revisions(a, b) == [None, 0])
    a.release(*a.works())
    assert "holds" not in fleet.wait_ready()["status"]


@pytest.mark.controls_hub
def test_degraded_copies_take_a_broken_release_one_at_a_time_also_after_a_restart(hub_only, hub_process):
    clusters = serving(fleet := hub_only, "abc", played=True, strategy=rolling(1))
    for cluster in clusters:
        answer(fleet, cluster, available=False)
    hub_process.restart()
    release(fleet, "broken")
    answer(fleet, clusters[0], 1, available=False)
    wait_held(fleet, "MaxUnavailable", *clusters[1:])
    assert revisions(*clusters) == [1, 0, 0]

    release(fleet, "mended")
    for cluster in clusters:
        answer(fleet, cluster, 2)
    fleet.wait_ready()


def test_the_last_live_copy_is_not_evicted_and_the_dead_one_is(hub_only, hub):
    dead, _ = serving(hub_only, "ab")
    budget(hub_only, minAvailable=1)
    dead.fall_silent()
    refusal = verdict(hub, evict(hub_only, "b"))
    assert (refusal["status"], refusal["message"].endswith("1, totalPlacements: 2")) == ("False", True)
    assert verdict(hub, evict(hub_only, "a"))["status"] == "True"


def test_an_old_version_that_serves_after_a_refused_update_is_protected(fleet, hub, name):
    frozen = config_map("settings", name) | {"immutable": True}
    fleet.app(frozen)
    fleet.place(pick_n(2, {"env": "prod"}), strategy=rolling(2))
    budget(fleet, minAvailable=2)
    fleet.wait_ready()
    hub.create(override("edit", frozen, rule(("replace", "/data/key", "new"))))
    for member in fleet.bindings():
        eventually(
            lambda m=member: assert_condition(fleet.bindings()[m], "Applied", False, "NotAllWorkHaveBeenApplied")
        )
    spec = {"placementName": name, "clusterName": "member-2"}
    refusal = verdict(hub, hub.create(kinds.EVICTION.new(Key("", name), spec=spec)))
    assert (refusal["status"], refusal["message"].endswith("2, totalPlacements: 2")) == ("False", True)


def test_a_copy_that_its_release_broke_is_evicted_at_once_while_enough_others_serve(hub_only, hub):
    a, *others = serving(hub_only, "abc", played=True, strategy=rolling(1))
    budget(hub_only, minAvailable=2)
    release(hub_only, "broken")
    answer(hub_only, a, 1, available=False)
    assert verdict(hub, evict(hub_only, "b"))["status"] == "False"
    assert verdict(hub, evict(hub_only, "a"))["message"] == "Eviction is allowed, placement has failed"
    assert revisions(*others) == [0, 0]


@pytest.mark.controls_hub
def test_an_eviction_and_a_descheduler_removal_do_not_spend_the_same_slack(hub_only, hub, hub_process, name):
    a, b, c = serving(fleet := hub_only, "abc")
    budget(fleet, minAvailable=2)
    policy = deschedule(fleet, [name], "TaintNotTolerated")
    eventually(lambda: hub.refresh(policy)["status"])
    hub_process.pause()
    for cluster in (a, b):
        cluster.taint(RETIRING)
    eviction = evict(fleet, "a")
    hub_process.resume()
    verdict(hub, eviction)
    eventually(lambda: [x for x in hub.refresh(policy)["status"]["moves"] if x["phase"] == "Blocked"])
    eventually(lambda: len(fleet.children(kinds.CLUSTER_SCOPED.binding)) == 2)
    assert revisions(a, b, c) in ([None, 0, 0], [0, None, 0])


@pytest.mark.controls_hub
def test_silent_clusters_get_a_release_one_at_a_time_when_they_are_back(hub_only, name):
    clusters = serving(
        fleet := hub_only, "abc", lambda _: pick_n(3, hub_only.simulated_labels), played=True, strategy=rolling(1)
    )
    deschedule(fleet, [name], "ClusterUnreachable")
    a, b, c = clusters
    for cluster in (a, b):
        cluster.fall_silent()
    release(fleet, "new")
    wait_held(fleet, "ClusterUnreachable", a, b)
    assert revisions(*clusters) == [0, 0, 0]
    assert fleet.wait_for("Ready", False, "ClusterUnreachable")["status"]["summary"]["available"] == 1

    for cluster in (a, b):
        cluster.report()
    wait_held(fleet, "MaxUnavailable", b, c)
    assert revisions(*clusters) == [1, 0, 0]


def test_a_run_empties_the_old_cluster_only_while_the_new_ones_serve(hub_only):
    staged = Staged(fleet := hub_only)
    staged.join(a="all", b="all", c="all", silent="bc")
    a, b, c = staged.clusters.values()
    staged.set_up(stage("all"), policy=pick_fixed(a.name))
    staged.wait(staged.run("first"), "Succeeded")
    fleet.hub.patch(fleet.placement(), {"spec": {"policy": pick_fixed(b.name, c.name)}})
    run = staged.run("move")
    answer(fleet, b)
    work_on(c)
    answer(fleet, b, available=False)
    answer(fleet, c)
    staged.wait(run, "Progressing", f"not serving on {b.name}")
    wait_held(fleet, "AwaitingSuccessors", a)
    assert revisions(a) == [0]

    answer(fleet, b)
    staged.wait(run, "Succeeded")
    eventually(lambda: revisions(a) == [None])


@pytest.mark.controls_hub
def test_binding_and_failover_go_on_after_a_restart_while_a_revision_is_pending(hub_only, sandbox, name):
    fleet, slow = hub_only, ["--resource-snapshot-creation-minimum-interval=5m"]
    sandbox.start_hub(slow)
    (a,) = serving(fleet, "a", lambda _: pick_n(1, fleet.simulated_labels))
    release(fleet, "pending")
    fleet.wait_for("Ready", False, "ChangesPending")
    sandbox.start_hub(slow)
    b = fleet.simulate("b", answer_works=True)
    policy = deschedule(fleet, [name], "TaintNotTolerated")
    a.taint(RETIRING)
    wait_moves(fleet, policy, "Completed")
    eventually(lambda: revisions(a, b) == [None, 0])


@pytest.mark.parametrize("policy", [pick_all, lambda labels: pick_n(2, labels)], ids=["PickAll", "PickN"])
def test_two_drains_at_once_leave_a_resource_placement_one_copy(hub_only, name, policy):
    fleet = hub_only
    clusters = [fleet.simulate(suffix, answer_works=True) for suffix in "ab"]
    fleet.app()
    fleet.place(policy(fleet.simulated_labels), namespace=name, selectors=[selector("ConfigMap")])
    fleet.wait_ready(name, name)
    env = {"KUBECONFIG": str(fleet.sandbox.kubeconfig("hub"))}
    with ThreadPoolExecutor() as pool:
        results = list(
            pool.map(lambda x: fleetctl("drain", x.name, "--timeout", "5s", "-o", "json", env=env), clusters)
        )
    outcomes = [(each.returncode, json.loads(each.stdout)["items"][0]["state"]) for each in results]
    assert sorted(outcomes) == [(0, "Removed"), (3, "Blocked")]
    assert sorted(revisions(*clusters), key=str) == [0, None]
