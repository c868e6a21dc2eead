"""Typos and failed fetches on the hub, which the brake holds."""

import json

import pytest
import yaml

from fleet.api import kinds, names
from tests.faults.rig import SHORT_LEASE
from tests.harness import config_map, eventually, namespace, pick_all, pick_fixed, pick_n
from tests.harness.builders import placement, selector
from tests.harness.cli import assert_explained
from tests.harness.descheduling import deschedule, metric
from tests.harness.holds import revisions, wait_held
from tests.harness.in_process import against
from tests.harness.kube import Refused
from tests.harness.objects import event_messages, is_going, override, rolling, rule

CRP = kinds.CLUSTER_SCOPED.placement
PROD = {"env": "prod"}


@pytest.fixture
def ctl(sandbox):
    return against(sandbox.kubeconfig("hub"))


def placed_versions(fleet, name=None):
    """Of the test's ConfigMap on each member. They change with any write."""
    found = {member: kube.find("ConfigMap", "settings", name or fleet.name) for member, kube in fleet.members.items()}
    return {
        member: (obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]) for member, obj in found.items() if obj
    }


def set_policy(fleet, policy):
    fleet.hub.patch(fleet.placement(), [{"op": "replace", "path": "/spec/policy", "value": policy}])


@pytest.mark.controls_hub
def test_a_typo_in_an_affinity_is_held_across_a_restart_and_undoing_it_writes_on_no_member(fleet, hub, ctl, name):
    fleet.app()
    placed = fleet.place(pick_all(PROD))
    fleet.wait_ready()
    before = placed_versions(fleet)
    set_policy(fleet, pick_all({"env": "prdo"}))
    fleet.wait_for(
        "Ready",
        False,
        "RemovalHeld",
        f"member-2, member-3 would be emptied. Undo the change to keep it all, or run `fleetctl confirm {name}`",
    )
    eventually(lambda: event_messages(hub, placed, "RemovalHeld"))
    for command in ("status", "explain"):
        assert "left on no cluster" in ctl(command, name).stdout

    fleet.sandbox.hub_process.restart()
    labels = {"placement_namespace": "", "placement": name}
    eventually(lambda: metric(fleet.sandbox, "fleet_placement_removal_held", **labels))
    set_policy(fleet, pick_all(PROD))
    eventually(lambda: names.RECENT_LOSSES not in fleet.wait_ready()["metadata"].get("annotations", {}))
    assert placed_versions(fleet) == before


@pytest.mark.controls_hub
def test_a_hub_without_the_brake_follows_a_typo(fleet, sandbox):
    fleet.app()
    fleet.place(pick_all(PROD), strategy=rolling("100%"))
    fleet.wait_ready()
    sandbox.start_hub(["--removal-brake=false"])
    set_policy(fleet, pick_all({"env": "prdo"}))
    eventually(lambda: not placed_versions(fleet))


def test_a_confirmed_loss_of_clusters_goes_ahead(fleet, ctl, name):
    fleet.app()
    fleet.place(pick_n(2, PROD), strategy=rolling("100%"))
    fleet.wait_ready()
    assert_explained(ctl("confirm", name, "--yes"), "No removal", "is held")
    set_policy(fleet, pick_n(2, {"env": "prdo"}))
    fleet.wait_for("Ready", False, "RemovalHeld")
    refused = ctl("confirm", name)
    assert (refused.returncode, "--yes" in refused.stderr, "member-2, member-3" in refused.stderr) == (1, True, True)
    assert_explained(ctl("confirm", name, "--keep", "--yes"), "has not been deleted")
    assert len(placed_versions(fleet)) == 2

    assert ctl("confirm", name, "--yes").returncode == 0
    eventually(lambda: not placed_versions(fleet))


@pytest.mark.long
def test_the_token_that_a_plan_prints_confirms_that_removal_once(fleet, hub, ctl, name, tmp_path):
    fleet.app(config_map("settings", name))
    settings, nothing = [selector("ConfigMap", "settings")], [selector("ConfigMap", "tpyo")]
    fleet.members["member-2"].create(namespace(name))

    def plan(selectors, policy):
        edited = placement(name, policy, namespace=name, selectors=selectors, strategy=rolling(1))
        (file := tmp_path / "placement.yaml").write_text(yaml.safe_dump(edited))
        (planned,) = json.loads(ctl("plan", "-f", file, "-o", "json").stdout)["placements"]
        (hold,) = planned["holds"]
        edited["metadata"]["annotations"] = {names.CONFIRM_REMOVAL: hold["token"]}
        return edited

    right = placement(name, pick_fixed("member-2"), namespace=name, selectors=settings, strategy=rolling(1))
    for accident in ((nothing, pick_fixed("member-2")), (settings, pick_fixed("mebmer-2"))):
        tokens = set()
        for _ in range(2):
            hub.apply(right)
            fleet.wait_ready(name, name)
            confirmed = plan(*accident)
            tokens.add(confirmed["metadata"]["annotations"][names.CONFIRM_REMOVAL])
            hub.apply(confirmed)
            eventually(lambda: not placed_versions(fleet))
        assert len(tokens) == 2


def test_a_removed_label_is_reported_at_once_and_a_later_edit_is_held_if_it_is_much(hub_only, hub, ctl, name):
    fleet, labels = hub_only, hub_only.simulated_labels | PROD
    clusters = [fleet.simulate(suffix, PROD, answer_works=True) for suffix in "abcde"]
    fleet.app()
    placed = fleet.place(pick_all(labels))
    fleet.wait_ready()
    for cluster in clusters[:4]:
        cluster.label({"env": None})
    mislabelled = [each.name for each in clusters[:4]]
    eventually(lambda: fleet.placement()["status"]["misplacedClusters"] == mislabelled)
    assert clusters[0].name in " ".join(eventually(lambda: event_messages(hub, placed, "AffinityNoLongerMet")))
    assert "no longer meet its affinity" in ctl("status", name).stdout

    set_policy(fleet, pick_all(labels, tolerations=[{"key": "unrelated", "operator": "Exists"}]))
    assert "4 of its 5 clusters" in wait_held(fleet, "RemovalHeld", *clusters[:4])["message"]
    assert revisions(*clusters) == [0] * 5


def test_labels_that_are_removed_one_at_a_time_add_up_under_the_descheduler(hub_only, name):
    fleet = hub_only
    clusters = [fleet.simulate(suffix, PROD, answer_works=True) for suffix in "abcde"]
    fleet.app()
    fleet.place(pick_all(fleet.simulated_labels | PROD))
    fleet.wait_ready()
    deschedule(fleet, [name], "AffinityViolated")
    for cluster in clusters[:3]:
        cluster.label({"env": None})
        eventually(lambda cluster=cluster: not cluster.works())
    clusters[3].label({"env": None})
    wait_held(fleet, "RemovalHeld", clusters[3])
    clusters[3].label(PROD)
    fleet.wait_ready()
    assert revisions(*clusters) == [None, None, None, 0, 0]


ACCIDENTS = {
    "a typo in the selector": lambda fleet: fleet.hub.patch(
        fleet.placement(), {"spec": {"resourceSelectors": [selector("Namespace", "tpyo")]}}
    ),
    "the namespace is deleted": lambda fleet: fleet.hub.delete(("Namespace", fleet.name)),
    "an override withholds it": lambda fleet: fleet.hub.create(override(fleet.name, namespace(fleet.name), rule())),
}


@pytest.mark.parametrize("accident", ACCIDENTS.values(), ids=ACCIDENTS)
def test_a_release_without_the_namespace_is_held_until_it_is_confirmed(fleet, ctl, name, accident):
    fleet.app()
    fleet.place(pick_all(PROD), strategy=rolling(2))
    fleet.wait_ready()
    before = placed_versions(fleet)
    accident(fleet)
    fleet.wait_for("Ready", False, "RemovalHeld", f"Namespace {name}")
    assert placed_versions(fleet) == before
    assert f"ConfigMap {name}/settings" in ctl("confirm", name, "--yes").stderr
    eventually(lambda: all(is_going(each.find("Namespace", name)) for each in fleet.members.values()))


def test_a_deleted_hub_namespace_holds_its_resource_placements_until_they_are_told_to_keep(fleet, hub, ctl, name):
    fleet.app()
    for member in fleet.members.values():
        member.create(namespace(name))
    fleet.place(pick_all(PROD), namespace=name, selectors=[selector("ConfigMap")])
    eventually(lambda: fleet.wait_ready(name, name)["status"]["summary"]["available"] == 2)
    before = {member: uid for member, (uid, _) in placed_versions(fleet).items()}
    hub.delete(("Namespace", name))
    fleet.wait_for("Ready", False, "RemovalHeld", "with its namespace", name=name, namespace=name)
    assert ctl("confirm", "--keep", "-n", name, "--yes").returncode == 0
    eventually(lambda: not hub.find(kinds.NAMESPACED.placement, name, name) and not fleet.children(kinds.WORK))
    assert {member: uid for member, (uid, _) in placed_versions(fleet).items()} == before


@pytest.mark.alone
def test_fifteen_pruned_placements_are_held_as_one_burst_across_a_change_of_leader(fleet, hub, sandbox, ctl, name):
    eventually(lambda: len(hub.list(CRP) + hub.list(kinds.NAMESPACED.placement)) < 10)
    sandbox.start_hub(SHORT_LEASE)
    member, apps = fleet.members["member-1"], [f"{name}-{number}" for number in range(15)]
    for kube in (hub, member):
        kube.create(namespace(name))
    for app in apps:
        hub.create(config_map(app, name))
    for app in apps:
        fleet.place(pick_fixed("member-1"), name=app, namespace=name, selectors=[selector("ConfigMap", app)])
    for app in apps:
        fleet.wait_ready(app, name)
    sandbox.start_hub(SHORT_LEASE, name="fleet-hub-2")

    def on_member():
        return {each["metadata"]["name"] for each in member.list("ConfigMap", name)} & set(apps)

    for app in apps:
        hub.delete((kinds.NAMESPACED.placement, app, name))
    for app in apps:
        fleet.wait_for("Ready", False, "RemovalHeld", "most other placements", name=app, namespace=name)
    sandbox.hub_process.kill()
    assert ctl("confirm", apps[0], "-n", name, "--yes").returncode == 0
    assert ctl("confirm", apps[1], "-n", name, "--keep", "--yes").returncode == 0
    eventually(lambda: len(hub.list(kinds.NAMESPACED.placement, name)) == 13)
    assert on_member() == set(apps[1:])

    assert len(ctl.json("confirm", "--all", "--yes")["items"]) == 13
    eventually(lambda: not hub.list(kinds.NAMESPACED.placement, name))
    assert on_member() == {apps[1]}


def test_a_protected_placement_cannot_be_deleted(hub_only, hub, name):
    placement = hub_only.place(pick_n(0))
    hub.patch(placement, {"metadata": {"annotations": {names.PROTECT: "true"}}})
    with pytest.raises(Refused, match="the placement is protected"):
        hub.delete(placement)
    hub.patch(placement, {"metadata": {"annotations": {names.PROTECT: None}}})
    hub.delete(placement)
    eventually(lambda: not hub.find(CRP, name))
