"""`join` checks the agent's authority for the hub before it writes. tests/setup/test_hub_address.py has the rules."""

from fleet.api import kinds
from fleet.sandbox.credentials import write_certificates
from tests.harness.cli import assert_explained
from tests.harness.in_process import against


def test_a_wrong_authority_is_explained_and_nothing_is_changed(sandbox, hub, members, name, tmp_path):
    write_certificates(tmp_path)
    address = hub.api_client.configuration.host.replace("127.0.0.1", "localhost")
    join = ("join", name, "--member-kubeconfig", sandbox.kubeconfig("member-1"), "--hub-server", address, "--no-wait")
    for wrong in (("--hub-ca", tmp_path / "ca.crt"), ("--hub-system-roots",)):
        assert_explained(against(sandbox.kubeconfig("hub"))(*join, *wrong), f"certificate of {address}", "--hub-ca")
    assert not hub.find(kinds.MEMBER_CLUSTER, name)
    assert not hub.find("ServiceAccount", f"{name}-agent", "fleet-system")
    assert not members["member-1"].find("Secret", "fleet-hub-kubeconfig", "fleet-system")
