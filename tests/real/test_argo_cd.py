"""A real Argo CD syncs to the hub, with the manual's health check and as the manual advises."""

import pytest

from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from fleet.sandbox.status import describe
from tests.harness import Kube, eventually, namespace, pick_all, placement
from tests.harness.in_process import against
from tests.real import argo
from tests.real.web import answer_of, service, web

pytestmark = pytest.mark.timeout(900)
IMAGE = "localhost/fleet:1"


@pytest.fixture(scope="module")
def repositories(tmp_path_factory):
    return tmp_path_factory.mktemp("git")


@pytest.fixture(scope="module")
def clusters(builder, tmp_path_factory, repositories):
    options = Options(members=numbered_members(1), real_nodes=True, install=False)
    fleet, debian = builder.archive(builder.fleet, IMAGE), builder.archive(builder.base, builder.base)
    with Sandbox.start(tmp_path_factory.mktemp("argo"), options) as sandbox:
        for archive, cluster in ((fleet, "hub"), (fleet, "member-1"), (debian, "hub")):
            sandbox.load(archive, cluster)
        fleetctl, hub_server = (
            against(sandbox.folder.kubeconfig).must,
            describe(sandbox)["clusters"][0]["serverForPods"],
        )
        fleetctl("install", "--image", IMAGE)
        fleetctl("join", "member-1", "--hub-server", hub_server, "--heartbeat-seconds", "10")
        hub, member = map(Kube, map(sandbox.kubeconfig, sandbox.clusters.names))
        argo.install(hub, builder.base, repositories)
        yield hub, member


def annotated(obj, **annotations):
    obj["metadata"]["annotations"] = {f"argocd.argoproj.io/{k.replace('_', '-')}": v for k, v in annotations.items()}
    return obj


def release(name, tag, placement_wave="0"):
    workload = annotated(web(name, tag), ignore_healthcheck="true")
    return namespace(name), service(name), workload, annotated(placement(name, pick_all()), sync_wave=placement_wave)


def test_health_goes_from_progressing_to_healthy_and_to_degraded_on_a_bad_image(clusters, repositories):
    hub, member = clusters
    app = argo.Application(hub, repositories, "shop")
    with hub.watch("Application", argo.NAMESPACE) as changes:
        app.push(*release("shop", 1))
        eventually(lambda: answer_of(member, "shop") == "sandbox/web:1", 180)
        app.wait_for("Healthy")
    assert "Progressing" in [each.get("status", {}).get("health", {}).get("status") for _, each in changes]

    app.push(*release("shop", "no-such-tag"))
    app.wait_for("Degraded")
    assert answer_of(member, "shop") == "sandbox/web:1"

    app.push(*release("shop", 2))
    eventually(lambda: answer_of(member, "shop") == "sandbox/web:2", 180)
    app.wait_for("Healthy")


def test_a_workload_holds_up_later_waves_in_spite_of_ignore_healthcheck(clusters, repositories):
    """Which is why the manual puts workloads in the last wave."""
    hub, _ = clusters
    app = argo.Application(hub, repositories, "waves")
    app.push(*release("waves", 1, placement_wave="1"))
    waiting = "waiting for healthy state of apps/Deployment/web"
    eventually(lambda: hub.refresh(app.object)["status"]["operationState"]["message"] == waiting, 90)
    assert not hub.find("ClusterResourcePlacement", "waves")


def test_with_summed_status_the_deployment_itself_has_the_fleets_health(clusters, repositories):
    hub, _ = clusters
    app, strategy = argo.Application(hub, repositories, "summed"), {"reportBackStrategy": {"type": "Aggregate"}}
    placed = hub.create(placement("summed", pick_all(), strategy=strategy))
    for tag, health in ((1, "Healthy"), ("no-such-tag", "Degraded"), (2, "Healthy")):
        workload = web("summed", tag)
        workload["spec"]["progressDeadlineSeconds"] = 15
        app.push(namespace("summed"), workload)
        app.wait_for(health)
    hub.delete(placed)
