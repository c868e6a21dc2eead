"""The hub and an agent run as pods of Fleet's own image, under the shipped RBAC, probes and security context."""

from contextlib import suppress

import psutil
import pytest

from fleet.api import kinds
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from fleet.sandbox.status import describe
from tests.harness import Fleet, Kube, config_map, eventually, pick_all
from tests.harness.in_process import against
from tests.real.web import PATIENCE, answer_of, service, web

pytestmark = pytest.mark.timeout(900)
FIRST, SECOND = "localhost/fleet:1", "localhost/fleet:2"


@pytest.fixture(scope="module")
def fleet(builder, tmp_path_factory):
    archives = [builder.archive(builder.fleet, name) for name in (FIRST, SECOND)]
    options = Options(members=numbered_members(1), real_nodes=True, install=False)
    with Sandbox.start(tmp_path_factory.mktemp("image"), options) as sandbox:
        for archive in archives:
            for cluster in sandbox.clusters.names:
                sandbox.load(archive, cluster)
        fleetctl, hub_server = (
            against(sandbox.folder.kubeconfig).must,
            describe(sandbox)["clusters"][0]["serverForPods"],
        )
        fleetctl("install", "--image", FIRST)
        fleetctl("join", "member-1", "--hub-server", hub_server, "--heartbeat-seconds", "10")
        fleet = Fleet(sandbox, Kube(sandbox.kubeconfig()), {"member-1": Kube(sandbox.kubeconfig("member-1"))}, "shop")
        fleet.app(web("shop", 1), service("shop"), config_map("settings", "shop"))
        fleet.place(pick_all())
        eventually(lambda: answer_of(fleet.members["member-1"], "shop") == "sandbox/web:1", PATIENCE)
        yield fleet


@pytest.fixture(autouse=True)
def _the_workload_is_undisturbed_and_changes_still_arrive(fleet, request):
    member = fleet.members["member-1"]

    def running():
        return [(x["metadata"]["uid"], x["status"]["containerStatuses"]) for x in member.list("Pod", "shop")]

    before = running()
    yield
    fleet.hub.patch(("ConfigMap", "settings", "shop"), {"data": {"key": request.node.name}})
    eventually(lambda: member.get("ConfigMap", "settings", "shop")["data"]["key"] == request.node.name, PATIENCE)
    fleet.wait_ready()
    assert running() == before


def pods(cluster):
    return [each for each in cluster.list("Pod", "fleet-system") if "deletionTimestamp" not in each["metadata"]]


def leader(cluster, lease):
    return cluster.get(kinds.LEASE, lease, "fleet-system")["spec"].get("holderIdentity", "")


def assert_two_sound_pods(cluster, image):
    found = pods(cluster)
    assert [each["spec"]["containers"][0]["image"] for each in found] == [image] * 2
    for pod in found:
        (container,) = pod["status"]["containerStatuses"]
        assert (container["ready"], container["restartCount"]) == (True, 0)
        assert "Traceback" not in cluster.text(f"{cluster.path('Pod', pod['metadata']['name'], 'fleet-system')}/log")


def test_the_standby_takes_over_when_the_leaders_pod_dies(fleet):
    hub = fleet.hub
    doomed, standby = sorted(
        pods(hub), key=lambda each: not leader(hub, "fleet-hub").startswith(each["metadata"]["name"])
    )
    # Deleting the pod alone would send SIGTERM, on which the leader hands over.
    for process in fleet.sandbox.processes["hub-node"].family():
        with suppress(psutil.Error):
            if process.environ().get("HOSTNAME") == doomed["metadata"]["name"]:
                process.kill()
    eventually(
        lambda: hub.refresh(doomed)["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 137,
        PATIENCE,
    )
    # With no second pod to compete, the Lease can only pass to the standby.
    node = ("Node", doomed["spec"]["nodeName"])
    hub.patch(node, {"spec": {"unschedulable": True}})
    hub.delete(doomed, gracePeriodSeconds=0)
    eventually(lambda: leader(hub, "fleet-hub").startswith(standby["metadata"]["name"]), PATIENCE)
    hub.patch(node, {"spec": {"unschedulable": False}})
    eventually(lambda: assert_two_sound_pods(hub, FIRST) is None, PATIENCE)


def test_the_hub_is_upgraded_with_a_ready_pod_throughout(fleet):
    with fleet.hub.watch("Deployment", "fleet-system") as changes:
        against(fleet.sandbox.folder.kubeconfig).must("install", "--image", SECOND)
    assert min(each["status"].get("readyReplicas", 0) for _, each in changes) >= 1
    assert_two_sound_pods(fleet.hub, SECOND)


def test_an_agent_is_upgraded(fleet):
    against(fleet.sandbox.folder.kubeconfig).must("join", "member-1", "--image", SECOND)
    assert_two_sound_pods(fleet.members["member-1"], SECOND)
