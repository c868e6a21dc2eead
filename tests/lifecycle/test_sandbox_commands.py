import json
import signal
import socket
import subprocess

import psutil
import pytest

from fleet.sandbox.processes import has_ended
from tests.harness import Kube, eventually
from tests.harness.cli import FLEETCTL, assert_explained, fleetctl


def test_a_sandbox_runs_from_up_to_down_and_leaves_nothing(folder, survivors):
    up = fleetctl("sandbox", "up", "--members", "1", "--size", "member-1:nodes=3,gpus=4")
    assert up.returncode == 0, up.stderr
    assert "no containers run" in up.stdout

    status = json.loads(fleetctl("sandbox", "status", "-o", "json").stdout)
    assert status["healthy"]
    assert [(each["name"], each.get("joined")) for each in status["clusters"]] == [("hub", None), ("member-1", True)]
    assert {each["pid"] for each in status["processes"]} == {process.pid for process in survivors()}
    listening = {each.laddr.ip for p in survivors() for each in p.net_connections() if each.status == "LISTEN"}
    assert listening == {"127.0.0.1"}

    kubeconfig = fleetctl("sandbox", "kubeconfig").stdout.strip()
    nodes = Kube(kubeconfig, "member-1").list("Node")
    assert [node["status"]["allocatable"]["nvidia.com/gpu"] for node in nodes] == ["4"] * 3
    kubectl = [status["kubectl"], "--kubeconfig", kubeconfig, "--cache-dir", folder.parent / "kubectl"]
    assert "member-1" in subprocess.check_output([*kubectl, "get", "memberclusters"], text=True)
    assert_explained(fleetctl("sandbox", "kubeconfig", "member-9"), "member-9", "hub, member-1")
    assert_explained(fleetctl("sandbox", "up"), "already running", "fleetctl sandbox down")

    processes = {each["name"]: psutil.Process(each["pid"]) for each in status["processes"]}
    agent, api_server = processes["member-1-agent"], processes["hub-apiserver"]
    agent.kill()
    # An exit can make Linux continue the paused processes of its group, so it has to be over before the pause.
    eventually(lambda: has_ended(agent))
    api_server.suspend()
    eventually(lambda: api_server.status() == psutil.STATUS_STOPPED)
    degraded = fleetctl("sandbox", "status")
    assert degraded.returncode == 1
    assert "member-1-agent is stopped" in degraded.stdout
    assert "hub-apiserver is paused" in degraded.stdout

    assert fleetctl("sandbox", "down").returncode == 0
    assert survivors() == []
    assert not folder.exists()
    assert fleetctl("sandbox", "down").returncode == 0
    assert_explained(fleetctl("sandbox", "status"), "no sandbox", "fleetctl sandbox up")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_no_process_survives_an_interrupted_start(folder, survivors, ending):
    with subprocess.Popen([FLEETCTL, "sandbox", "up", "--members", "1"], stderr=subprocess.PIPE, text=True) as up:
        eventually(lambda: sum(process.name() == "kube-apiserver" for process in survivors()) == 2)
        up.send_signal(ending)
        assert "Traceback" not in up.communicate()[1]
    assert up.returncode != 0
    eventually(lambda: survivors() == [])
    assert "has stopped" in fleetctl("sandbox", "status").stdout


def test_a_failed_start_names_its_cause_keeps_the_log_and_leaves_no_process(folder, survivors, with_program):
    env = with_program("kube-apiserver", "#!/bin/sh\necho 'unknown flag' >&2\nexit 1\n")
    log = folder / "logs" / "hub-apiserver.log"
    for _ in ("on a fresh folder", "on the remains of the first"):
        assert_explained(fleetctl("sandbox", "up", "--members", "0", env=env), "hub-apiserver", "unknown flag", log)
        assert survivors() == []
        assert log.read_text() == "unknown flag\n"


def test_a_program_for_another_machine_is_named(folder, with_program):
    assert_explained(fleetctl("sandbox", "up", env=with_program("etcd", "\0")), "bin/etcd", "built for this machine")


def test_a_port_in_use_is_named(folder, survivors):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_explained(fleetctl("sandbox", "up", "--port", port), port, "in use", "--port")
    assert survivors() == []


def test_binaries_that_cannot_be_downloaded_say_what_to_do_instead(folder, tmp_path):
    (empty_channel := tmp_path / "channel").mkdir()
    env = {"FLEET_KUBE_BINARIES": "", "FLEET_CACHE_DIR": str(tmp_path), "FLEET_CONDA_CHANNEL": empty_channel.as_uri()}
    assert_explained(fleetctl("sandbox", "up", env=env), "Cannot download", "FLEET_KUBE_BINARIES")
