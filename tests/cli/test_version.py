"""What needs no cluster. tests/lifecycle/test_demo.py asks a running hub."""

import json
import socket
import tomllib
from pathlib import Path

import pytest

from fleet.manifests.shipped import read, shipped
from fleet.setup.objects import container_of
from tests.harness.in_process import invoke

VERSION = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]


@pytest.fixture
def silent_hub(tmp_path, monkeypatch):
    """KUBECONFIG names this socket, which takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = {
            "current-context": "hub",
            "contexts": [{"name": "hub", "context": {"cluster": "hub"}}],
            "clusters": [{"name": "hub", "cluster": {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        yield listener


def test_the_clients_version_needs_no_kubeconfig(tmp_path):
    result = invoke("version", "--kubeconfig", tmp_path / "absent")
    assert (result.returncode, result.stdout) == (0, f"Client: {VERSION}\n")
    assert "no kubeconfig" in result.stderr
    assert invoke("--version").stdout == f"fleetctl {VERSION}\n"


def test_a_silent_hub_does_not_hide_the_clients_version(silent_hub, monkeypatch):
    monkeypatch.setattr("fleet.cli.version._PATIENCE_SECONDS", 0.05)
    result = invoke("version", "-o", "json")
    assert (result.returncode, json.loads(result.stdout)) == (0, {"client": {"version": VERSION}, "hub": None})
    assert "gave no answer" in result.stderr


def test_client_asks_no_hub(silent_hub):
    result = invoke("version", "--client")
    assert (result.stdout, result.stderr) == (f"Client: {VERSION}\n", "")
    silent_hub.setblocking(False)
    with pytest.raises(BlockingIOError):
        silent_hub.accept()


@pytest.mark.parametrize("folder", ["hub-manifests", "member-manifests"])
def test_the_manifests_name_the_image_of_this_version(folder):
    (deployment,) = (each for each in read(shipped(f"{folder}/deployment.yaml")) if each["kind"] == "Deployment")
    assert container_of(deployment)["image"] == f"fleet-placement:{VERSION}"
