"""How the hub and the agent start, answer probes and stop."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from fleet.sandbox.credentials import Access, write_kubeconfig
from fleet.sandbox.ports import free_port
from tests.faults import answers
from tests.faults.proxy import Proxy
from tests.harness import eventually
from tests.harness.cli import assert_explained, fleetctl

NO_PORTS = ("--metrics-bind-address=0", "--health-probe-bind-address=0")


@pytest.fixture
def refused(sandbox):
    """Starts both programs with `kubeconfig` for the hub. Each must end with one sentence that has these words."""
    own = sandbox.kubeconfig("member-1")

    def refused(kubeconfig, *words, flags=()):
        commands = ("hub", "--kubeconfig"), ("member", "--name=nobody", "--kubeconfig", own, "--hub-kubeconfig")
        with ThreadPoolExecutor() as pool:
            for result in pool.map(lambda command: fleetctl(*command, kubeconfig, *NO_PORTS, *flags), commands):
                assert_explained(result, *words)

    return refused


@pytest.fixture
def kubeconfig(sandbox, tmp_path):
    return lambda server: write_kubeconfig(tmp_path / "config", sandbox.folder.ca, {"hub": Access(server, "wrong")})


def test_a_wrong_kubeconfig(refused, tmp_path):
    (path := tmp_path / "config").write_text("clusters: [")
    refused(path, path, "not valid YAML")


def test_an_unreachable_server(refused, kubeconfig):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", port := free_port()))
        refused(kubeconfig(f"https://127.0.0.1:{port}"), f"Cannot reach the API server at 127.0.0.1:{port}")


def test_a_wrong_token(refused, kubeconfig, sandbox):
    refused(kubeconfig(sandbox.server()), "rejects the credentials")


def test_an_address_where_something_else_answers(refused, kubeconfig, sandbox):
    with Proxy(sandbox) as proxy:
        proxy.inject(answers.refuse(404))
        refused(kubeconfig(proxy.url), proxy.url, "check the address")


def test_missing_crds(refused, sandbox):
    refused(sandbox.kubeconfig("member-2"), "lacks the CRD", "kubernetes-fleet.io")


def test_a_port_in_use(refused, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refused(sandbox.kubeconfig(), address, "in use", flags=[f"--metrics-bind-address={address}"])


@pytest.mark.parametrize("program", ["hub", "member"])
@pytest.mark.alone
def test_a_process_is_ready_only_with_full_caches_and_exits_0_on_sigterm(sandbox, hub, program):
    def get(address, path):
        try:
            return http.get(f"http://{address}/{path}")
        except httpx.TransportError as error:
            raise AssertionError(error) from error

    with Proxy(sandbox) as proxy, httpx.Client(trust_env=False, verify=False) as http:
        unlistable = proxy.inject(answers.refuse(503), lambda call: call.resource == "works")
        if program == "hub":
            process = sandbox.start_hub(server=proxy.url, wait=False)
        else:
            sandbox.join("member-1", wait=False)
            process = sandbox.start_agent("member-1", hub_server=proxy.url, wait=False)
            sandbox.start_hub(wait=False)
        eventually(lambda: unlistable.hits and get(process.health_address, "healthz").is_success)
        assert get(process.health_address, "readyz").status_code == 503

        proxy.heal()
        eventually(lambda: get(process.health_address, "readyz").is_success)
        metrics = get(process.metrics_address, "metrics").text
        for sample in ("workqueue_depth{", "controller_runtime_reconcile_total{", 'requests_total{code="503"'):
            assert sample in metrics
        process.stop()
        assert process.exit_code == 0
