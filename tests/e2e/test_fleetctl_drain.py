"""`cordon`, `uncordon` and `drain`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.faults import answers
from tests.faults.proxy import Proxy
from tests.harness import eventually, pick_all, pick_fixed, pick_n
from tests.harness.builders import selector
from tests.harness.cli import assert_explained
from tests.harness.holds import wait_held
from tests.harness.in_process import against

OTHER = {"key": "other", "effect": "NoSchedule"}
CORDON = {"key": "cordon-key", "value": "cordon-value", "effect": "NoSchedule"}


@pytest.fixture
def ctl(sandbox):
    return against(sandbox.kubeconfig("hub"))


def states(result):
    return {str(Key(row["namespace"], row["name"])): row["state"] for row in json.loads(result.stdout)["items"]}


def is_asked_to_drain(fleet, cluster):
    return names.DRAIN_UNTIL in fleet.hub.refresh(cluster.object)["metadata"].get("annotations", {})


def test_cordon_and_uncordon_can_be_repeated_and_keep_other_taints(hub_only, ctl):
    cluster = hub_only.simulate("a", taints=[OTHER])
    for command, taints in (("cordon", [OTHER, CORDON]), ("uncordon", [OTHER])):
        for _ in range(2):
            assert ctl(command, cluster.name).returncode == 0
            assert hub_only.hub.refresh(cluster.object)["spec"]["taints"] == taints
        assert ctl.json("get", "clusters", cluster.name)["items"][0]["cordoned"] == (command == "cordon")
    assert_explained(ctl("drain", "absent"), "no member cluster absent")


def test_drain_empties_the_cluster_of_both_kinds_and_is_not_stopped_by_a_fixed_placement(hub_only, ctl, name):
    old, new = (hub_only.simulate(suffix, answer_works=True) for suffix in "ab")
    ours, fixed = hub_only.simulated_labels, hub_only.app(name=f"{name}-fixed")
    hub_only.app()
    hub_only.place(pick_all(ours))
    hub_only.place(pick_all(ours), namespace=name, selectors=[selector("ConfigMap")])
    hub_only.place(pick_fixed(old.name), name=fixed)
    for key in (Key("", name), Key(name, name), Key("", fixed)):
        hub_only.wait_ready(key.name, key.namespace)

    forecast = ctl("drain", old.name, "--dry-run", "-o", "json")
    assert states(forecast) == {name: "WouldLeave", f"{name}/{name}": "WouldLeave", fixed: "Stays"}
    assert "taints" not in hub_only.hub.refresh(old.object)["spec"]

    partial = ctl("drain", old.name, "--timeout", "30s", "-o", "json")
    assert (partial.returncode, states(partial)) == (3, {name: "Removed", f"{name}/{name}": "Removed", fixed: "Stays"})
    assert "PickFixed" in partial.stderr.splitlines()[-1]
    assert len(old.works()) == 1

    hub_only.hub.patch(hub_only.placement(fixed), {"spec": {"policy": {"clusterNames": [new.name]}}})
    assert ctl("drain", old.name, "--timeout", "30s").stdout == f"{old.name} drained\n"
    assert not old.works()
    eventually(lambda: len(new.works()) == 3)


def test_drain_respects_a_budget_and_goes_on_once_that_allows(hub_only, ctl, name):
    clusters = [hub_only.simulate(suffix, answer_works=True) for suffix in "abc"]
    hub_only.app()
    hub_only.place(pick_n(2, hub_only.simulated_labels))
    budget = hub_only.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", name), spec={"minAvailable": 2}))
    hub_only.wait_ready()
    target = next(each for each in clusters if each.name in hub_only.bindings())

    blocked = ctl("drain", target.name, "--timeout", "5s", "-o", "json")
    assert (blocked.returncode, states(blocked)) == (3, {name: "Blocked"})
    assert "DisruptionBudget" in blocked.stderr.splitlines()[-1]
    assert target.works()

    with ThreadPoolExecutor() as pool:
        drain = pool.submit(ctl.json, "drain", target.name, "--timeout", "30s")
        eventually(lambda: is_asked_to_drain(hub_only, target))
        wait_held(hub_only, "DisruptionBudget", target)
        hub_only.hub.patch(budget, {"spec": {"minAvailable": 1}})
    assert drain.result()["drained"]
    assert not target.works()
    hub_only.wait_ready()


@pytest.fixture
def unanswering(hub_only):
    """A cluster that runs the test's app, and whose agent has stopped answering Works."""
    cluster = hub_only.simulate("a")
    hub_only.app()
    with cluster.answering():
        hub_only.place(pick_all(hub_only.simulated_labels))
        hub_only.wait_ready()
    return cluster


def test_a_cluster_is_not_drained_until_its_agent_has_removed_the_objects(hub_only, unanswering, ctl, name):
    hub_only.hub.delete(hub_only.placement())
    eventually(lambda: not hub_only.children(kinds.CLUSTER_SCOPED.binding))
    unanswered = ctl("drain", unanswering.name, "--timeout", "1s", "-o", "json")
    assert (unanswered.returncode, states(unanswered)) == (3, {name: "Removing"})

    unanswering.release(*unanswering.works())
    assert ctl.json("drain", unanswering.name, "--timeout", "30s")["drained"]


def test_works_count_though_their_binding_is_seen_to_go_before_they_are_seen_to_be_deleted(
    hub_only, unanswering, sandbox, name
):
    with Proxy(sandbox) as link, ThreadPoolExecutor() as pool:
        watch = link.inject(answers.hang, lambda call: call.is_watch and call.resource == "works")
        link.inject(bindings := answers.Held(), lambda call: call.resource == "clusterresourcebindings")
        ctl = against(sandbox.hub_kubeconfig(link.url, process="drain"))

        def delete_between_the_lists():
            try:
                eventually(lambda: watch.hits)
                hub_only.hub.delete(hub_only.placement())
                eventually(lambda: not hub_only.children(kinds.CLUSTER_SCOPED.binding))
            finally:
                bindings.release()

        deleting = pool.submit(delete_between_the_lists)
        result = ctl("drain", unanswering.name, "--timeout", "1s", "-o", "json")
        deleting.result()
    assert (result.returncode, states(result)) == (3, {name: "Removing"})


@pytest.mark.controls_hub
def test_a_drain_that_was_never_judged_is_withdrawn(hub_only, ctl, sandbox, name):
    cluster = hub_only.simulate("a", answer_works=True)
    hub_only.app()
    hub_only.place(pick_all(hub_only.simulated_labels))
    hub_only.wait_ready()
    sandbox.hub_process.pause()
    result = ctl("drain", cluster.name, "--timeout", "1s")
    assert result.returncode == 3
    assert "yet to judge" in result.stderr.splitlines()[-1]
    assert not is_asked_to_drain(hub_only, cluster)


def test_drain_stops_when_someone_uncordons_the_cluster(hub_only, ctl, name):
    cluster = hub_only.simulate("a", answer_works=True)
    hub_only.app()
    hub_only.place(pick_all(hub_only.simulated_labels))
    hub_only.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", name), spec={"minAvailable": 1}))
    hub_only.wait_ready()

    with ThreadPoolExecutor() as pool:
        drain = pool.submit(ctl, "drain", cluster.name, "--timeout", "30s")
        wait_held(hub_only, "DisruptionBudget", cluster)
        cluster.taint()
    assert_explained(drain.result(), "uncordoned")
    assert cluster.works()
