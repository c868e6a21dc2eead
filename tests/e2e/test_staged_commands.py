"""The manual's canary example on real members, and the commands' errors."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.harness import eventually, pick_all
from tests.harness.cli import FLEETCTL, assert_explained
from tests.harness.in_process import invoke
from tests.harness.staged import APPROVAL, Staged, stage

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def cli(sandbox, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(sandbox.kubeconfig()))

    def run(*arguments):
        result = invoke(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout) if "json" in arguments else result.stdout

    return run


def test_the_canary_example(fleet, hub, cli, request):
    for file in sorted(DOCS.glob("examples/canary/*.yaml")):
        for obj in yaml.safe_load_all(file.read_text()):
            hub.apply(obj)
    # The example selects every cluster, and earlier tests' may still be going.
    eventually(lambda: fleet.bindings("checkout").keys() == fleet.members.keys())

    def images():
        found = {name: kube.find("apps/v1/Deployment", "web", "checkout") for name, kube in fleet.members.items()}
        return [each and each["spec"]["template"]["spec"]["containers"][0]["image"] for each in found.values()]

    def start(name, *flags):
        request.addfinalizer(lambda: hub.delete(("ClusterStagedUpdateRun", name), missing_ok=True))
        return cli("run", "start", "checkout", "--strategy", "canary", "--name", name, *flags)

    start("v1")
    with subprocess.Popen([FLEETCTL, "run", "status", "v1", "--watch"], stdout=subprocess.PIPE, text=True) as watch:
        try:
            shown = next(line for line in watch.stdout if "approval" in line)
            assert shown.split()[:3] == ["canary", "Waiting", "1/1"]
            assert images() == ["nginx:1.27", None, None]
            assert cli("approve", "v1") == "Approved v1-after-canary.\n"
            rest, _ = watch.communicate(timeout=60)
        finally:
            watch.kill()
    assert (watch.returncode, rest.splitlines()[-1]) == (
        0,
        "v1 (checkout, revision 0): Succeeded. Revision 0 is rolled out",
    )
    assert images() == ["nginx:1.27"] * 3

    image = {"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "nginx:broken"}
    hub.patch(("apps/v1/Deployment", "web", "checkout"), [image])
    start("v2")
    eventually(lambda: "member-1: Deployment checkout/web" in cli("run", "status", "v2"))
    history = [(each["revision"], each["runs"], each["clusters"]) for each in cli("history", "checkout", "-o", "json")]
    assert history == [(0, ["v1"], ["member-2", "member-3"]), (1, ["v2"], ["member-1"])]
    assert "1 (latest)" in cli("history", "checkout")

    start("back", "--revision", "0")
    eventually(lambda: images() == ["nginx:1.27"] * 3)
    preempted = invoke("run", "status", "v2", "--watch")
    assert_explained(preempted, "v2 has failed")
    assert "the run back has pre-empted it on member-1" in preempted.stdout
    assert "Failed" in cli("run", "status")


@pytest.mark.parametrize("page", ["staged-updates.md", "eviction.md"])
def test_the_hub_accepts_the_manifests_in_the_manual(hub, page):
    (block,) = re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    for obj in yaml.safe_load_all(block):
        assert hub.create(obj, dry_run=True, fieldValidation="Strict")["spec"] == obj["spec"]


def test_planning_stopping_and_approving_by_command(hub_only, hub, cli, name, request):
    staged = Staged(hub_only)
    staged.join(a="all")
    staged.set_up(stage("all", before=[APPROVAL]))
    hub_only.place(pick_all({"no": "cluster"}), name=f"{name}-rolling")
    assert_explained(invoke("run", "start", "absent", "--strategy", name), "no ClusterResourcePlacement absent")
    assert_explained(invoke("run", "start", name, "--strategy", "absent"), "no ClusterStagedUpdateStrategy absent")
    assert_explained(invoke("run", "start", f"{name}-rolling", "--strategy", name), "External")
    assert_explained(invoke("run", "start", name, "--strategy", name, "--revision", "9"), "has no revision 9")
    assert_explained(invoke("run", "start", name, "--strategy", name, "--name", "V_1"), "cannot be named 'V_1'")
    assert_explained(invoke("run", "status", "absent"), "no ClusterStagedUpdateRun absent", "-n")
    assert_explained(invoke("history", "absent", "-n", name), f"no ResourcePlacement {name}/absent")
    early = staged.run("early", stagedRolloutStrategyName="absent")["metadata"]["name"]

    planned = cli("run", "start", name, "--strategy", name, "--plan-only", "-o", "json")
    run = planned["name"]
    request.addfinalizer(lambda: hub.delete(("ClusterStagedUpdateRun", run)))
    assert (planned["phase"], planned["stages"][0]["clusters"][0]["name"]) == ("Planned", f"{name}-a")
    assert_explained(invoke("run", "start", name, "--strategy", name, "--name", run), "exists")
    assert_explained(invoke("run", "stop", run), "has not been started")
    assert_explained(invoke("approve", run), "not waiting for an approval")
    assert cli("run", "resume", run, "-o", "json")["stages"][0]["waitingFor"] == [f"approval: `fleetctl approve {run}`"]
    assert cli("run", "stop", run, "-o", "json")["phase"] == "Stopped"
    assert_explained(invoke("approve", run, "--stage", "other"), "of stage all")
    assert cli("approve", f"{run}-before-all", "-o", "json")["runState"] == "Stop"
    cli("run", "resume", run)
    assert json.loads(cli("run", "status", run, "--watch", "-ojson").splitlines()[-1])["phase"] == "Succeeded"
    assert_explained(invoke("run", "resume", run), "has ended")
    eventually(lambda: "the strategy absent does not exist" in cli("run", "status", early))
