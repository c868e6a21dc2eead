"""`get`, `status`, `explain` and `wait`."""

import json
import signal
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from fleet.api import kinds
from fleet.api.meta import Key
from tests.faults.proxy import Proxy
from tests.harness import config_map, deployment, eventually, pick_all, pick_fixed, pick_n
from tests.harness.builders import manifest, selector
from tests.harness.cli import FLEETCTL, assert_explained, fleetctl
from tests.harness.in_process import against


@pytest.fixture
def ctl(sandbox):
    return against(sandbox.kubeconfig("hub"))


@contextmanager
def running(kubeconfig, *arguments):
    command = [FLEETCTL, *arguments, "--kubeconfig", kubeconfig]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_broken_image_is_traced_from_the_budget_to_the_object(fleet, ctl, name):
    fleet.app(deployment("web", name))
    fleet.place(pick_fixed("member-1", "member-2"), strategy={"rollingUpdate": {"maxUnavailable": 1}})
    assert "is ready at revision" in ctl("wait", name, "--timeout", "30s").stdout

    fleet.hub.apply(deployment("web", name, image="web:broken"))
    eventually(lambda: ctl.json("status", name)["states"] == {"Unavailable": 1, "Held": 1})
    assert f"└─ Deployment {name}/web  Unavailable" in ctl("status", name).stdout
    failing, held, *others = ctl.json("explain", name)["groups"]
    assert [each["name"] for each in failing["clusters"][0]["problems"]] == ["web"]
    assert "maxUnavailable is 1" in held["summary"]
    assert [each["cause"] for each in others] == ["NotNamed"]
    rows = ctl.json("get", "bindings", name)["items"]
    assert [(row["cluster"], row["state"]) for row in rows] == [("member-1", "Unavailable"), ("member-2", "Held")]

    late = ctl("wait", name, "--timeout", "0")
    assert late.returncode == 3
    assert f"member-1: Deployment {name}/web" in late.stderr.splitlines()[-1]


@pytest.mark.controls_hub
def test_wait_never_passes_on_the_state_from_before_an_apply(fleet, ctl, sandbox, name):
    fleet.app()
    fleet.place(pick_fixed("member-1"))
    fleet.wait_ready()
    patch = {"op": "add", "path": "/metadata/labels", "value": {"overridden": "yes"}}
    policy = {"overrideRules": [{"clusterSelector": {"clusterSelectorTerms": []}, "jsonPatchOverrides": [patch]}]}
    spec = {"resourceSelectors": [selector("ConfigMap", "settings")], "policy": policy}
    for change in (
        config_map("settings", name, {"key": "new"}),
        kinds.NAMESPACED.override.new(Key(name, "label"), spec=spec),
    ):
        sandbox.hub_process.pause()
        fleet.hub.apply(change)
        fleet.wait_ready()
        assert ctl("wait", name, "--timeout", "0").returncode == 3
        sandbox.hub_process.resume()
        assert ctl.json("wait", name, "--timeout", "30s")["ready"]
        placed = fleet.members["member-1"].get("ConfigMap", "settings", name)
        assert placed["data"] == {"key": "new"}
    assert placed["metadata"]["labels"]["overridden"] == "yes"


@pytest.mark.controls_hub
def test_wait_skips_the_kinds_that_the_hub_skips(hub_only, ctl, sandbox, name):
    sandbox.start_hub(["--skipped-propagating-apis=v1/Secret"])
    hub_only.simulate("a", answer_works=True)
    hub_only.app(config_map("settings", name), manifest("v1", "Secret", "local", name))
    hub_only.place(pick_all(hub_only.simulated_labels))
    assert ctl.json("wait", name, "--timeout", "20s")["ready"]


@pytest.mark.long
def test_a_namespaced_placement_with_a_revision_in_parts(hub_only, ctl, name):
    cluster = hub_only.simulate("a", answer_works=True)
    hub_only.app(*(config_map(f"large-{n}", name, {"key": str(n) * 600_000}) for n in range(2)))
    hub_only.place(pick_fixed(cluster.name), namespace=name, selectors=[selector("ConfigMap")])
    assert ctl.json("wait", name, "-n", name, "--timeout", "30s")["ready"]
    assert len(hub_only.children(kinds.NAMESPACED.resource_snapshot, namespace=name)) == 2
    assert ctl.json("status", name, "-n", name)["objects"] == 2
    assert name in ctl("get", "placements", "-A").stdout
    assert name not in ctl("get", "placements").stdout
    for command in ("status", "explain", "wait", "history", "diff", "confirm", "rebalance", "rollout undo"):
        assert_explained(ctl(*command.split(), name), "no ClusterResourcePlacement", f"`{name} -n {name}`?")


@pytest.mark.controls_hub
def test_capacity_and_its_refusals_agree_with_the_hub(hub_only, ctl, name):
    hub, ours = hub_only.hub, hub_only.simulated_labels
    big = hub_only.simulate("big", capacity={"cpu": "10"}, answer_works=True)
    hub_only.simulate("small", capacity={"cpu": "2"})
    hub_only.simulate("tainted", capacity={"cpu": "10"}, taints=[{"key": "gpu", "effect": "NoSchedule"}])
    booking = {"clusterName": big.name, "requests": {"cpu": "3"}, "key": "later"}
    hub.create(kinds.CAPACITY_RESERVATION.new(Key("", name), spec=booking))
    hub.create(kinds.GROUP.new(Key("", name), spec={"limits": [{"max": 1}]}))
    hub.create(kinds.GANG.new(Key("", name), spec={"minMembers": 2}))
    hub_only.app()
    hub_only.place(pick_n(2, ours, requests={"cpu": "4"}, groups=[name]))
    hub_only.wait_for("Ready", False, "SchedulingPolicyUnfulfilled")

    groups = {each["cause"]: each for each in ctl.json("explain", name)["groups"]}
    (snapshot,) = hub_only.children(kinds.CLUSTER_SCOPED.policy_snapshot)
    recorded = {each["clusterName"]: each["reason"] for each in snapshot["status"]["targetClusters"]}
    for cause, words in (("Capacity", "needs cpu 4, 2 free"), ("TaintToleration", "taint gpu")):
        (cluster,) = [each for each in groups[cause]["clusters"] if each["name"].startswith(name)]
        assert words in cluster["reason"]
        assert cluster["reason"] in recorded[cluster["name"]]

    eventually(lambda: ctl.json("get", "reservations", name)["items"][0]["phase"] == "Available")
    assert ctl("get", "capacity", big.name).stdout.split()[6:] == [big.name, "cpu", "10", "4", "3", "3"]
    assert len(ctl.json("get", "capacity", "-l", f"simulated-by={name}")["items"]) == 3
    assert yaml.safe_load(ctl("get", "groups", name, "-o", "yaml").stdout)["items"][0]["members"] == [name]
    assert "0/2" in ctl("get", "gangs", name).stdout
    for table in ("clusters", "placements", "bindings", "reservations", "groups"):
        assert name in ctl("get", table, "-o", "wide").stdout


def test_watch_prints_changes_and_ends_cleanly_on_ctrl_c(hub_only, sandbox, name):
    cluster = hub_only.simulate("a")
    with running(
        sandbox.kubeconfig("hub"), "get", "clusters", "-l", f"simulated-by={name}", "--watch", "-o", "json"
    ) as watch:
        events = map(json.loads, watch.stdout)
        assert next(events)["type"] == "ADDED"
        cluster.label({"env": "prod"})
        assert next(events)["item"]["labels"]["env"] == "prod"
        cluster.label({"simulated-by": None})
        assert next(events)["type"] == "DELETED"
        watch.send_signal(signal.SIGINT)
        assert (watch.wait(), watch.stderr.read().strip()) == (130, "")


@pytest.mark.long
def test_wait_and_watch_announce_a_lost_hub_and_outlast_it(hub_only, sandbox, name):
    cluster = hub_only.simulate("a")
    hub_only.app()
    hub_only.place(pick_fixed(cluster.name))
    hub_only.wait_for("Ready", False, "RolloutInProgress")
    with Proxy(sandbox) as proxy:
        kubeconfig = sandbox.hub_kubeconfig(proxy.url, process="fleetctl")
        with (
            running(kubeconfig, "wait", name, "--timeout", "60s") as wait,
            running(kubeconfig, "status", name, "--watch", "-o", "json") as watch,
        ):
            statuses = map(json.loads, watch.stdout)
            assert not next(statuses)["ready"]
            assert cluster.name in wait.stderr.readline()
            proxy.cut_off()
            assert "Cannot reach" in wait.stderr.readline()
            assert "Nothing is known after" in watch.stderr.readline()
            cluster.answer(*cluster.works())
            proxy.heal()
            assert wait.wait() == 0
            assert any(each["ready"] for each in statuses)


@pytest.mark.controls_hub
def test_get_moves_shows_what_a_dry_run_would_move(hub_only, ctl, name):
    clusters = {each.name: each for each in (hub_only.simulate(suffix, answer_works=True) for suffix in "ab")}
    hub_only.app()
    hub_only.hub.patch(hub_only.place(pick_n(1, hub_only.simulated_labels)), {"metadata": {"labels": {"app": name}}})
    hub_only.wait_ready()
    (old,) = hub_only.bindings()
    clusters.pop(old).taint({"key": "repair", "effect": "NoSchedule"})
    spec = {"placementSelector": {"matchLabels": {"app": name}}, "triggers": ["TaintNotTolerated"]}
    hub_only.hub.create(
        kinds.DESCHEDULING_POLICY.new(Key("", name), spec=spec | {"tolerationSeconds": 0, "dryRun": True})
    )
    eventually(lambda: [name, old, *clusters, "Proposed"] == ctl("get", "moves", name).stdout.split()[8:12])
    assert "repair" in ctl.json("get", "moves", name)["items"][0]["reason"]


def test_bad_credentials_and_a_wrong_cluster_never_look_like_an_empty_fleet(ctl, sandbox, tmp_path):
    config = yaml.safe_load(sandbox.kubeconfig("hub").read_text())
    config["users"][0]["user"] = {"token": "not-a-token"}
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    assert_explained(against(tmp_path / "config")("get", "placements"), "rejects the credentials")
    assert_explained(against(sandbox.kubeconfig("member-1"))("get", "clusters"), "does not serve Fleet's API")
    assert_explained(ctl("get", "clusters", "-l", "a b c"), "-l 'a b c'", "unable to parse")
    assert_explained(ctl("get", "clusters", "absent"), "no MemberCluster absent")


@pytest.mark.long
def test_the_shell_completes_names_from_the_hub(hub_only, sandbox, name):
    cluster = hub_only.simulate("a")
    words = f"fleetctl drain --kubeconfig {sandbox.kubeconfig('hub')} {name}"
    result = fleetctl(env={"_FLEETCTL_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": "4"})
    assert result.stdout.split() == [cluster.name]
