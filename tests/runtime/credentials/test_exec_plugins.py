"""Exec plugins are run as client-go runs them."""

import asyncio
import base64
import json
import os
import signal
from contextlib import suppress

import psutil
import pytest
import uvloop

from fleet.api.errors import FleetError
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.kubeconfig import child, exec_plugin
from tests.harness import eventually
from tests.harness.cli import FLEETCTL
from tests.harness.kubeconfigs import SERVER, V1, answer, config, plugin

SAVE_INFO = 'printf %s "$KUBERNETES_EXEC_INFO" > ~/info'
HANG = "sleep 600 & echo $$ $! > ~/pids; wait"


@pytest.fixture
def info(tmp_path):
    return lambda: json.loads((tmp_path / "info").read_text())


@pytest.fixture
def terminal():
    """Our stdin is a terminal. Writing to the descriptor types on it."""
    keyboard, device = os.openpty()
    before = os.dup(0)
    os.dup2(device, 0)
    yield keyboard
    os.dup2(before, 0)
    for descriptor in (keyboard, device, before):
        os.close(descriptor)


@pytest.fixture
def hung(tmp_path):
    """Waits until HANG runs, and gives the plugin and its child."""
    processes = []

    def hung():
        eventually(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text())
        processes.extend(psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split())
        return processes

    yield hung
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["fleetctl", "hub and agent"])
def test_its_token_is_used_and_its_stderr_passes_through(load, capfd, run):
    assert run(load(config(plugin("echo Open your browser >&2")))).token == "from-plugin"
    assert capfd.readouterr() == ("", "Open your browser\n")


async def test_it_gets_our_environment_with_its_own_on_top(load, tmp_path, monkeypatch, info):
    monkeypatch.setenv("KEPT", "ours")
    monkeypatch.setenv("CHANGED", "ours")
    await load(config(plugin(f"{SAVE_INFO}; echo $KEPT $CHANGED > ~/env", env=[{"name": "CHANGED", "value": "its"}])))
    assert (tmp_path / "env").read_text() == "ours its\n"
    assert info() == {"apiVersion": V1, "kind": "ExecCredential", "spec": {"interactive": False}}


async def test_it_is_told_about_the_cluster_if_it_asks(load, tmp_path, info):
    extensions = [
        {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "hub"}},
        {"name": "another", "extension": {"not": "this"}},
    ]
    same = {"server": SERVER, "tls-server-name": "hub", "proxy-url": "http://127.0.0.1:2"}
    cluster = same | {"certificate-authority": "ca.crt", "extensions": extensions}
    await load(config(plugin(SAVE_INFO, provideClusterInfo=True), cluster))
    authority = base64.b64encode((tmp_path / "ca.crt").read_bytes()).decode()
    assert info()["spec"]["cluster"] == same | {"certificate-authority-data": authority, "config": {"audience": "hub"}}


@pytest.mark.parametrize(
    ("fields", "interactive"),
    [
        ({"interactiveMode": "Never"}, False),
        ({"interactiveMode": "IfAvailable"}, True),
        ({"interactiveMode": "Always"}, True),
        ({"interactiveMode": None, "apiVersion": f"{V1}beta1"}, True),
    ],
)
async def test_its_mode_decides_whether_it_reads_the_terminal(load, tmp_path, terminal, info, fields, interactive):
    os.write(terminal, b"123456\n")
    prints = answer().replace(V1, fields.get("apiVersion", V1))
    await load(config(plugin(f"{SAVE_INFO}; read code; printf %s $code > ~/code", prints, **fields)))
    assert info()["spec"]["interactive"] is interactive
    assert (tmp_path / "code").read_text() == ("123456" if interactive else "")


async def test_it_is_not_interactive_without_a_terminal(load, info, monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    await load(config(plugin(SAVE_INFO, interactiveMode="IfAvailable")))
    assert info()["spec"]["interactive"] is False
    with pytest.raises(FleetError, match="stdin is not a terminal"):
        await load(config(plugin(interactiveMode="Always")))


@pytest.mark.parametrize(("command", "folder"), [("./login", "kube"), ("bin/login", "kube/bin"), ("login", "path")])
async def test_a_path_starts_at_the_kubeconfig_and_a_name_is_on_our_path(tmp_path, monkeypatch, command, folder):
    for each in ("kube", "kube/bin", "path", "cwd", "cwd/bin"):
        (tmp_path / each).mkdir()
        (program := tmp_path / each / "login").write_text(f"#!/bin/sh\necho '{answer(token=each)}'")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.chdir(tmp_path / "cwd")
    user = plugin(command=command, env=[{"name": "PATH", "value": str(tmp_path / "cwd")}])
    (tmp_path / "kube/config").write_text(config(user))
    assert (await Kubeconfig("../kube/config").load()).token == folder


FAILURES = {
    "absent is missing .*; install it: Run brew install absent.$": plugin(
        command="absent", installHint="Run\n  brew install absent.\n"
    ),
    "is missing": plugin(command="login --password hunter2"),
    "sh exited with 3": plugin("echo hunter2; exit 3"),
    "`apiVersion` .* is not supported": plugin(apiVersion=f"{V1}alpha1"),
    "no valid `interactiveMode`": plugin(interactiveMode=None),
    "cannot be started": plugin(env=[{"name": "A=B", "value": "hunter2"}]),
    "not an ExecCredential of .*v1beta1": plugin(prints=answer(token="hunter2"), apiVersion=f"{V1}beta1"),
    "not a mapping": plugin(prints="hunter2"),
    "not valid YAML": plugin(prints='{"token": "hunter2'),
    "neither a token nor": plugin(prints=answer(token="")),
    "only one of a client certificate": plugin(prints=answer(clientKeyData="hunter2")),
    "not an RFC 3339 time": plugin(prints=answer(token="hunter2", expirationTimestamp="soon")),
    "far more than a credential": plugin("exec yes hunter2"),
}


@pytest.mark.parametrize(("complaint", "user"), FAILURES.items(), ids=FAILURES)
async def test_a_failure_is_explained_without_its_secrets(load, complaint, user):
    with pytest.raises(FleetError, match=complaint) as caught:
        await load(config(user))
    assert "hunter2" not in str(caught.value)


async def test_one_that_hangs_runs_out_of_time(load, monkeypatch):
    monkeypatch.setattr(exec_plugin, "_TIME_LIMIT_SECONDS", 0.05)
    before = set(psutil.Process().children())
    with pytest.raises(FleetError, match=r"sh gave no answer in 0\.05 s"):
        await load(config(plugin("exec sleep 600")))
    assert set(psutil.Process().children()) <= before


@pytest.mark.usefixtures("terminal")
async def test_an_interactive_one_has_no_time_limit(load, monkeypatch):
    monkeypatch.setattr(exec_plugin, "_TIME_LIMIT_SECONDS", 0)
    assert (await load(config(plugin(interactiveMode="Always")))).token == "from-plugin"


@pytest.mark.parametrize("has_terminal", [False, True])
@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["fleetctl", "hub and agent"])
def test_cancelling_ends_even_one_that_ignores_sigterm(load, hung, monkeypatch, run, has_terminal):
    monkeypatch.setattr(child, "_GRACE_SECONDS", 0.05)
    monkeypatch.setattr(child, "_has_terminal", lambda: has_terminal)

    async def cancelled():
        loading = asyncio.create_task(load(config(plugin(f"trap '' TERM; {HANG}"))))
        processes = await asyncio.to_thread(hung)
        loading.cancel()
        with pytest.raises(asyncio.CancelledError):
            await loading
        await asyncio.to_thread(eventually, lambda: has_ended(processes[0]))
        return processes

    _, its_child = run(cancelled())
    if not has_terminal:
        eventually(lambda: has_ended(its_child))


def test_ctrl_c_ends_fleetctl_and_the_plugin(tmp_path, hung):
    (tmp_path / "config").write_text(config(plugin(HANG)))
    command = [FLEETCTL, "get", "clusters", "--kubeconfig", tmp_path / "config"]
    # A shell starts its background jobs with SIGINT ignored, and the tests may be one.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with psutil.Popen(command, **options) as fleetctl:
        processes = hung()
        fleetctl.send_signal(signal.SIGINT)
        assert fleetctl.wait(30) == 130
    eventually(lambda: all(map(has_ended, processes)))
