"""What the agent reports about its cluster."""

import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from fleet.api import names
from fleet.api.quantity import parse_quantity
from fleet.api.release import installed_version
from fleet.api.times import parse_time
from tests.faults.rig import clock_off_by
from tests.harness import condition, deployment, eventually, namespace, states
from tests.harness.builders import manifest
from tests.harness.works import MEMBER, Works

PROVIDER = """
class Provider:
    async def start(self, member):
        self.calls = 0

    async def collect(self):
        self.calls += 1
        if self.calls > 1:
            raise RuntimeError("the meter is offline")
        return {"example.com/carbon": "42"}
"""


@contextmanager
def relay(server):
    """Yield another address for `server`. It stops working, open connections included, at the end of the block."""
    target, closed = urlsplit(server), threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((target.hostname, target.port)) as upstream, suppress(OSError):
                peers = {self.request: upstream, upstream: self.request}
                while not closed.is_set():
                    for ready in select.select(peers, (), (), 0.1)[0]:
                        if not (data := ready.recv(65536)):
                            return
                        peers[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.1]).start()
        try:
            yield f"https://127.0.0.1:{listener.server_address[1]}"
        finally:
            closed.set()
            listener.shutdown()


@pytest.fixture
def reported(fleet):
    return lambda: fleet.hub.get("InternalMemberCluster", MEMBER, names.member_namespace(MEMBER))["status"]


@pytest.fixture
def rare_heartbeats(fleet):
    cluster = fleet.hub.get("MemberCluster", MEMBER)
    fleet.hub.patch(cluster, {"spec": {"heartbeatPeriodSeconds": 600}})

    def in_force():
        internal = fleet.hub.get("InternalMemberCluster", MEMBER, names.member_namespace(MEMBER))
        joined = condition(internal["status"]["agentStatus"][0], "Joined")
        assert internal["spec"]["heartbeatPeriodSeconds"] == 600
        assert joined["observedGeneration"] == internal["metadata"]["generation"]

    eventually(in_force)
    yield
    fleet.hub.patch(cluster, {"spec": {"heartbeatPeriodSeconds": cluster["spec"]["heartbeatPeriodSeconds"]}})


def test_every_member_reports_its_health_version_authority_and_nodes(fleet, reported):
    eventually(lambda: condition(reported()["agentStatus"][0], "Healthy")["status"] == "True")
    status, member = reported(), fleet.members[MEMBER]
    (agent,) = status["agentStatus"]
    assert states(agent) == {
        "Joined": "True/InternalMemberClusterJoined",
        "Healthy": "True/InternalMemberClusterHealthy",
    }
    assert list(states(status).items()) == [
        ("ClusterPropertyProviderStarted", "True/Started"),
        ("ClusterPropertyCollectionSucceeded", "True/PropertiesCollected"),
        ("NamespaceCollectionSucceeded", "True/Succeeded"),
    ]
    values = {name: each["value"] for name, each in status["properties"].items()}
    assert values.pop("k8s.io/cluster-certificate-authority-data").startswith("-----BEGIN CERTIFICATE-----")
    assert values.pop("fleetctl.dev/agent-version") == installed_version()
    version, nodes = member.request("GET", "/version")["gitVersion"], str(len(member.list("Node")))
    assert values == {"k8s.io/k8s-version": version, "kubernetes-fleet.io/node-count": nodes}


@pytest.mark.controls_agent
def test_namespaces_and_gpus_reach_the_hub_without_waiting_for_a_heartbeat(fleet, reported, rare_heartbeats, name):
    works = Works(fleet)
    works.applied(namespace(name))
    eventually(lambda: reported()["namespaces"][name] == f"{name}-a")
    works.delete(wait=False)
    eventually(lambda: name not in reported()["namespaces"])

    gpus = {"nvidia.com/gpu": "4"}
    node = manifest("v1", "Node", name, spec={"unschedulable": True}, status={"capacity": gpus, "allocatable": gpus})
    works.member.create(node)
    eventually(lambda: reported()["resourceUsage"]["allocatable"]["nvidia.com/gpu"] == "4")
    assert reported()["resourceUsage"]["available"]["nvidia.com/gpu"] == "0", "The node is cordoned"
    works.member.delete(node)
    eventually(lambda: "nvidia.com/gpu" not in reported()["resourceUsage"]["capacity"])


@pytest.mark.controls_agent
def test_usage_is_sampled_after_a_workload_becomes_available(fleet, reported, rare_heartbeats):
    works = Works(fleet)
    works.put(deployment("web", works.namespace(), replicas=2, requests={"cpu": "125m"}))
    available_at = condition(works.wait("Available"), "Available")["lastTransitionTime"]

    def settled():
        usage = reported()["resourceUsage"]
        assert usage["observationTime"] > available_at
        assert parse_quantity(usage["allocatable"]["cpu"]) - parse_quantity(usage["available"]["cpu"]) >= 0.25

    eventually(settled)


@pytest.mark.controls_agent
@pytest.mark.long
def test_a_provider_is_a_plugin_and_keeps_its_last_values_when_it_fails(sandbox, reported, tmp_path):
    (tmp_path / "carbon.py").write_text(PROVIDER)
    (info := tmp_path / "carbon-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: carbon\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[fleet.member.providers]\ncarbon = carbon:Provider\n")
    sandbox.start_agent(MEMBER, ["--property-provider=carbon"], {"PYTHONPATH": str(tmp_path)})

    eventually(lambda: "the meter is offline" in condition(reported(), "ClusterPropertyCollectionSucceeded")["message"])
    assert reported()["properties"]["example.com/carbon"]["value"] == "42"

    sandbox.start_agent(MEMBER)
    eventually(lambda: "example.com/carbon" not in reported()["properties"])


@pytest.mark.controls_agent
@pytest.mark.long
def test_heartbeats_follow_the_hubs_clock(sandbox, reported, tmp_path):
    sandbox.start_agent(MEMBER, env=clock_off_by(-3600, tmp_path))
    status = eventually(
        lambda: parse_time((now := reported())["resourceUsage"]["observationTime"]) < time.time() - 3000 and now
    )
    assert parse_time(status["agentStatus"][0]["lastReceivedHeartbeat"]) > time.time() - 600

    sandbox.start_agent(MEMBER)
    eventually(lambda: parse_time(reported()["resourceUsage"]["observationTime"]) > time.time() - 600)


@pytest.mark.controls_agent
@pytest.mark.long
def test_an_unhealthy_member_keeps_beating_and_passes_off_no_old_usage_as_new(sandbox, reported):
    beats = {}

    def beaten_twice():
        status = reported()
        (agent,) = status["agentStatus"]
        assert states(agent)["Healthy"] == "False/InternalMemberClusterUnhealthy"
        assert condition(agent, "Joined")["status"] == "True"
        beats[agent["lastReceivedHeartbeat"]] = status["resourceUsage"]["observationTime"]
        assert len(beats) >= 2

    sandbox.agent(MEMBER).stop()
    logged = len(sandbox.agent(MEMBER).log.read_text())
    with relay(sandbox.server(MEMBER)) as address:
        agent = sandbox.start_agent(MEMBER, server=address)
        eventually(lambda: "Controllers started" in agent.log.read_text()[logged:])
    eventually(beaten_twice)
    assert len(set(beats.values())) == 1

    sandbox.start_agent(MEMBER)
    eventually(lambda: condition(reported()["agentStatus"][0], "Healthy")["status"] == "True")
