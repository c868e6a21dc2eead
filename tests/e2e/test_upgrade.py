"""A fleet that an earlier release's own hub and agents made goes on under today's."""

import io
import subprocess
import tarfile

import pytest

from fleet.api import kinds, names
from tests.harness import config_map, deployment, eventually, pick_all, pick_fixed
from tests.harness.builders import manifest
from tests.harness.objects import job, rolling
from tests.harness.staged import APPROVAL, Staged, stage
from tests.harness.works import pending_claim
from tests.manual.pages import ROOT

COMMITS = {"0.1.0": "fc7ca41"}


@pytest.fixture(params=COMMITS)
def earlier(request, tmp_path):
    """The environment in which a process runs that release's code."""
    archive = subprocess.run(["git", "archive", COMMITS[request.param], "fleet"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("It needs a clone with the project's history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    return {"PYTHONPATH": str(tmp_path), "PYTHONSAFEPATH": "1"}


def versions(fleet, *namespaces):
    """Of the placed objects, and of the specs of their Works. A Deployment's status is its own controller's."""
    placed = {
        (member, kind, each["metadata"]["namespace"]): (each["metadata"]["uid"], each["metadata"][version])
        for member, kube in fleet.members.items()
        for kind, version in (("ConfigMap", "resourceVersion"), ("Deployment", "generation"))
        for name in namespaces
        for each in kube.list(kind, name)
        if each["metadata"]["name"] in ("settings", "web")
    }
    works = [each["metadata"] for name in namespaces for each in fleet.children(kinds.WORK, name)]
    return placed | {each["uid"]: each["generation"] for each in works}


@pytest.mark.alone
def test_a_rollout_and_a_staged_run_go_on_with_no_placed_object_rewritten(fleet, sandbox, hub, earlier, name):
    sandbox.start_hub(env=earlier)
    for member in fleet.members:
        sandbox.start_agent(member, env=earlier)
    rolled = f"{name}-rolled"
    door = manifest("v1", "Service", "web", rolled, spec={"ports": [{"port": 80}]})
    fleet.app(config_map("settings", rolled), deployment("web", rolled), door, job("once", rolled), name=rolled)
    # As the hub's StatefulSet controller made them.
    stateful = fleet.app(name=f"{name}-stateful")
    mistake = hub.create(pending_claim("data-db-0", stateful), fieldManager="kube-controller-manager")
    fleet.place(pick_fixed("member-1"), name=stateful, strategy=rolling(1))
    placed = eventually(lambda: fleet.members["member-1"].refresh(mistake))
    fleet.place(name=rolled, strategy=rolling(1))
    staged = Staged(fleet)
    stages = stage("staging", {"env": "staging"}, after=[APPROVAL]), stage("prod", {"env": "prod"})
    staged.set_up(*stages, policy=pick_all())
    run = staged.run()
    request = staged.request(run, "after-staging")
    fleet.wait_ready(rolled)
    hub.apply(deployment("web", rolled, image="web:broken"))
    fleet.wait_for("Ready", False, "ResourceNotAvailableYet", name=rolled)
    assert all("history" not in each["status"] for each in fleet.bindings(rolled).values()), "Today's hub made these"
    before = versions(fleet, name, rolled)

    sandbox.start_hub()
    for member in fleet.members:
        sandbox.start_agent(member)
    (hold,) = eventually(
        lambda: [x for x in fleet.placement(rolled)["status"]["holds"] if x["reason"] == "MaxUnavailable"]
    )
    assert len(hold["clusters"]) == 2
    staged.approve(request)
    staged.wait(run, "Succeeded")
    eventually(lambda: names.KEPT_FROM in fleet.members["member-1"].refresh(mistake)["metadata"]["labels"])
    assert fleet.members["member-1"].refresh(mistake)["metadata"]["uid"] == placed["metadata"]["uid"]
    assert before.items() <= versions(fleet, name, rolled).items()

    hub.apply(deployment("web", rolled, image="web:2"))
    eventually(lambda: fleet.wait_ready(rolled)["status"]["observedResourceIndex"] == "2")
    for member in fleet.members.values():
        assert member.get("Deployment", "web", rolled)["spec"]["template"]["spec"]["containers"][0]["image"] == "web:2"
