"""Mistakes at start-up that take a real API server to show."""

import socket

import pytest

from fleet.sandbox.credentials import Access, write_kubeconfig
from tests.harness.cli import assert_explained, fleetctl_serving


def test_a_hub_on_a_cluster_without_the_crds_says_so(sandbox):
    assert_explained(fleetctl_serving("hub", sandbox.kubeconfig("member-1")), "CRD")


@pytest.mark.parametrize("command", ["hub", "member"])
def test_another_clusters_credentials_are_explained_and_not_shown(sandbox, tmp_path, command):
    token = sandbox.clusters.access("member-1").token
    kubeconfig = write_kubeconfig(tmp_path / "config", sandbox.folder.ca, {"hub": Access(sandbox.server(), token)})
    result = fleetctl_serving(command, kubeconfig)
    assert_explained(result, "rejects the credentials")
    assert token not in result.stdout + result.stderr


@pytest.mark.parametrize(("command", "cluster"), [("hub", "hub"), ("member", "member-1")])
def test_a_port_in_use_is_named(sandbox, command, cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        hub = ["--hub-kubeconfig", sandbox.kubeconfig()] if command == "member" else []
        result = fleetctl_serving(command, sandbox.kubeconfig(cluster), *hub, "--metrics-bind-address", address)
    assert_explained(result, address)
