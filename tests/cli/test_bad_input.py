"""The hub and the agent explain a bad kubeconfig in one sentence, and never repeat its credentials."""

import socket

import pytest

from tests.harness.cli import assert_explained, fleetctl_serving

TOKEN = "s3cret-token"
KUBECONFIG = """
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:PORT"}}]
users: [{name: c, user: {token: TOKEN}}]
""".replace("TOKEN", TOKEN)

CASES = {
    "a missing file": (None, "no kubeconfig at"),
    "broken YAML": (f'users: [{{user: {{token: "{TOKEN}}}', "not valid YAML"),
    "an unreachable server": (KUBECONFIG, "Cannot reach the API server at 127.0.0.1"),
}


@pytest.mark.parametrize("command", ["hub", "member"])
@pytest.mark.parametrize(("text", "complaint"), CASES.values(), ids=CASES.keys())
def test_a_bad_kubeconfig_is_explained(tmp_path, command, text, complaint):
    kubeconfig = tmp_path / "kubeconfig"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if text:
            kubeconfig.write_text(text.replace("PORT", str(deaf.getsockname()[1])))
        result = fleetctl_serving(command, kubeconfig)
    assert_explained(result, complaint)
    assert TOKEN not in result.stdout + result.stderr
