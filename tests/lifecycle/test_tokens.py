"""An agent's token, from `join` to `leave`."""

import shutil
import subprocess

import pytest
import yaml

from fleet.api import kinds, names
from fleet.api.secrets import decoded, encoded
from fleet.api.tokens import Claims
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Kube, Refused, eventually
from tests.harness.builders import manifest
from tests.harness.cli import FLEETCTL, assert_explained
from tests.harness.in_process import against

pytestmark = pytest.mark.long
HOME, LABELS = "fleet-system", {names.MEMBER_NAME: "member-1"}


def lasting_token():
    """As release 0.1.0 issued them."""
    notes = {"labels": LABELS, "annotations": {"kubernetes.io/service-account.name": "member-1-agent"}}
    return manifest("v1", "Secret", "of-0-1-0", HOME, type="kubernetes.io/service-account-token", **notes)


class Agent:
    """Run as its Deployment would, from the kubeconfig in the member's Secret."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.member, self._file = sandbox, Kube(sandbox.kubeconfig("member-1")), folder / "kubeconfig"
        self._process, self.log = None, folder / "agent.log"

    def start(self):
        self._file.write_text(decoded(self.member.get("Secret", "fleet-hub-kubeconfig", HOME), "kubeconfig"))
        flags = ["--name=member-1", "--hub-kubeconfig", self._file, "--kubeconfig", self.sandbox.kubeconfig("member-1")]
        quiet = ["--metrics-bind-address=0", "--health-probe-bind-address=0", "--leader-elect=false"]
        with self.log.open("a") as log:
            command = [FLEETCTL, "member", *flags, *quiet, "--renew-token-after=1s"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def token_after(self, *earlier):
        def renewed():
            token = decoded(self.member.get("Secret", "fleet-hub-token", HOME), "token")
            assert token not in earlier
            return token

        return eventually(renewed)

    def holding(self, token):
        config = yaml.safe_load(self._file.read_text())
        config["users"][0]["user"]["token"] = token
        (other := self._file.with_name("other")).write_text(yaml.safe_dump(config))
        return Kube(other)

    def status_with(
        self, token, path="/apis/placement.kubernetes-fleet.io/v1beta1/namespaces/fleet-member-member-1/works"
    ):
        try:
            self.holding(token).request(*(("POST", path, {"spec": {}}) if path.endswith("/token") else ("GET", path)))
        except Refused as refused:
            return refused.status
        return 200


@pytest.fixture
def agent(tmp_path):
    with Sandbox.start(tmp_path / "sandbox", Options(members=numbered_members(1), agents=False, join=False)) as sandbox:
        yield (agent := Agent(sandbox, tmp_path))
        agent.kill()
    shutil.rmtree(sandbox.folder.etcd)


def test_a_token_is_renewed_outlasts_a_kill_and_ends_with_rotate_and_leave(agent):
    ctl, hub, member = against(agent.sandbox.folder.kubeconfig), Kube(agent.sandbox.kubeconfig("hub")), agent.member
    server = yaml.safe_load(agent.sandbox.kubeconfig("hub").read_text())["clusters"][0]["cluster"]["server"]
    printed = ctl.must(
        "join", "member-1", "--print", "--hub-server", server, "--token-ttl=10m", "--heartbeat-seconds=1"
    )
    for each in yaml.safe_load_all(printed.stdout):
        if each["kind"] != "Deployment":
            member.apply(each)
    agent.start()
    tokens = []
    for _ in range(3):
        tokens.append(agent.token_after(*tokens))
    assert {Claims.of(each).lifetime for each in tokens} == {600}
    eventually(lambda: ctl.json("get", "clusters")["items"][0]["tokenExpires"])
    assert agent.status_with(tokens[0], f"/api/v1/namespaces/{HOME}/serviceaccounts/fleet-hub/token") == 403

    # An immutable Secret holds each renewal between getting a token and saving it.
    frozen = member.patch(("Secret", "fleet-hub-token", HOME), {"immutable": True})
    eventually(lambda: "Cannot renew the token" in agent.log.read_text())
    agent.kill()
    member.delete(frozen)
    member.create(manifest("v1", "Secret", "fleet-hub-token", HOME, data=frozen["data"]))
    tokens.append(agent.token_after())
    agent.start()
    tokens.append(agent.token_after(*tokens))

    lasting = hub.create(lasting_token())
    ctl.must("join", "member-1", "--no-wait", "--image=example.com/none")
    assert not hub.find("Secret", lasting["metadata"]["name"], HOME)
    assert agent.status_with(tokens[0]) == 200
    agent.kill()
    tokens.append(agent.token_after())
    ctl.must("join", "member-1", "--no-wait", "--rotate")
    eventually(lambda: {agent.status_with(each) for each in tokens} == {401})
    agent.start()
    last = agent.token_after(*tokens)
    assert agent.status_with(last) == 200
    ctl.must("leave", "member-1", "--hub-only", "--yes")
    eventually(lambda: agent.status_with(last) == 401)
    assert not hub.list(kinds.ROLE, HOME, labels=LABELS)


def test_an_agent_that_cannot_renew_keeps_its_lasting_token_until_it_is_upgraded(agent):
    ctl, hub, member = against(agent.sandbox.folder.kubeconfig), Kube(agent.sandbox.kubeconfig("hub")), agent.member
    ctl.must("join", "member-1", "--no-wait", "--image=example.com/old")
    stored = hub.create(lasting_token())
    token = eventually(lambda: decoded(hub.refresh(stored), "token"))
    secret = member.get("Secret", "fleet-hub-kubeconfig", HOME)
    config = yaml.safe_load(decoded(secret, "kubeconfig"))
    config["users"][0]["user"]["token"] = token
    member.patch(secret, {"data": {"kubeconfig": encoded(yaml.safe_dump(config))}})

    def in_use():
        return yaml.safe_load(decoded(member.refresh(secret), "kubeconfig"))["users"][0]["user"]["token"]

    ctl.must("join", "member-1", "--no-wait", "--label=a=b")
    assert_explained(ctl("join", "member-1", "--no-wait", "--rotate"), "--image")
    assert in_use() == token == decoded(hub.refresh(stored), "token")
    ctl.must("join", "member-1", "--no-wait", "--image=example.com/new")
    assert Claims.of(in_use())
    assert not hub.find("Secret", stored["metadata"]["name"], HOME)
