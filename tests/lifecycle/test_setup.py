"""From bare control planes to a placed workload and back, with `install`, `join`, `leave` and `uninstall`."""

import base64
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest
import yaml

from fleet.api import kinds
from fleet.manifests.shipped import shipped
from fleet.sandbox.manifests import HOST_FOLDER_POLICY
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Kube, Refused, assert_condition, eventually
from tests.harness.cli import assert_explained
from tests.harness.in_process import against, invoke
from tests.lifecycle.placed import as_released, placed_on

PLACED = (("Namespace", "shop", ""), ("Deployment", "web", "shop"), ("ConfigMap", "settings", "shop"))
QUICK = ("--heartbeat-seconds", "1", "--agent-flag=--leader-retry-period=200ms", "--timeout", "40s")

# Stands in for kind, and hands out the bare control planes. So all but kind, Docker and the image is the real thing.
KIND = """#!/bin/sh
echo "$@" >> "{log}"
case "$1 $2" in
  "create cluster") cp "{credentials}/${{4#fleet-??????-}}-admin.kubeconfig" "$6" ;;
  "get kubeconfig") cat "{credentials}/hub-admin.kubeconfig" ;;
  "get clusters") sed -n 's/^create cluster --name \\([^ ]*\\).*/\\1/p' "{log}" ;;
esac
"""


class Bare:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.hub, self.one, self.two = (Kube(sandbox.kubeconfig(name)) for name in sandbox.clusters.names)
        self.run = against(sandbox.folder.kubeconfig)

    def must(self, *arguments):
        return self.run.must(*arguments).stderr

    def kubectl(self, *arguments):
        command = [self.sandbox.kubectl, "--kubeconfig", self.sandbox.folder.kubeconfig]
        subprocess.run([*command, "--cache-dir", self.sandbox.folder.logs, *arguments], check=True)

    def agent_on_hub(self, member, file):
        secret = member.get("Secret", "fleet-hub-kubeconfig", "fleet-system")
        file.write_bytes(base64.b64decode(secret["data"]["kubeconfig"]))
        return Kube(file)


@pytest.fixture
def bare(tmp_path):
    with Sandbox.start(tmp_path / "bare", Options(members=numbered_members(2), install=False)) as sandbox:
        yield Bare(sandbox)
    shutil.rmtree(sandbox.folder.etcd)


def is_fleetctl(process):
    with suppress(psutil.Error):
        return "fleet.cli" in process.cmdline()
    return False


def status_of(request):
    try:
        request()
    except Refused as refused:
        return refused.status
    return 200


@pytest.mark.long
def test_a_fleet_is_set_up_and_taken_down_and_its_workloads_stay(bare, tmp_path, survivors, monkeypatch):
    """One test, because each step needs the ones before it and control planes are slow to start."""
    assert_explained(bare.run("join", "member-1"), "is no hub", "fleetctl install")
    bare.must("install", "--image", "example.com/fleet:1", "--no-wait")
    set_up_as_with_kind(bare, tmp_path, monkeypatch)
    bare.must("install", "--no-wait")
    bare.must("join", "member-1", "--label", "env=prod")
    bare.must("join", "member-2", "--label", "env=prod", *QUICK)
    assert "example.com/fleet:1" in str(bare.two.get("Deployment", "fleet-member", "fleet-system"))
    assert bare.hub.list("Secret", "fleet-system") == []
    bare.kubectl("apply", "-f", shipped("docs/examples/demo"))
    eventually(lambda: assert_condition(bare.hub.get(kinds.CLUSTER_SCOPED.placement, "shop"), "Ready") or True)
    unowned = {member: as_released(placed_on(member, PLACED)) for member in (bare.one, bare.two)}

    mix_ups_are_refused(bare)
    old_token = bare.agent_on_hub(bare.two, tmp_path / "old")
    assert status_of(lambda: old_token.list(kinds.WORK, "fleet-member-member-2")) == 200
    assert status_of(lambda: old_token.list(kinds.WORK, "fleet-member-member-1")) == 403
    assert status_of(lambda: old_token.list(kinds.SECRET, "fleet-system")) == 403
    bare.must("join", "member-2", "--rotate")

    assert_explained(bare.run("leave", "member-1"), "--yes")
    assert "MemberCluster member-1" in bare.must("leave", "member-1", "--yes")
    assert "nothing to remove" in bare.must("leave", "member-1", "--yes")
    assert not bare.one.find(kinds.CRD, str(kinds.APPLIED_WORK))
    assert placed_on(bare.one, PLACED) == unowned[bare.one]
    bare.must("join", "member-1", "--label", "env=prod", *QUICK)
    eventually(lambda: all(owned for _, _, owned in placed_on(bare.one, PLACED)))
    bare.must("leave", "member-1", "--force", "--yes")
    assert placed_on(bare.one, PLACED) == unowned[bare.one]
    eventually(lambda: status_of(lambda: old_token.list(kinds.WORK, "fleet-member-member-2")) == 401)

    assert "1 ClusterResourcePlacement" in bare.must("uninstall", "--yes")
    assert "not installed" in bare.must("uninstall", "--yes")
    assert bare.hub.list(kinds.CRD) == bare.hub.list("Secret", "fleet-system") == []
    assert bare.hub.find("Deployment", "web", "shop")
    assert (
        len([x for x in bare.hub.list("ValidatingAdmissionPolicy") if x["metadata"]["name"] != HOST_FOLDER_POLICY]) == 1
    )
    bare.must("leave", "member-2", "--yes")
    assert {member: placed_on(member, PLACED) for member in unowned} == unowned
    eventually(lambda: not any(map(is_fleetctl, survivors())))

    bare.kubectl("apply", "-k", shipped("hub-manifests"), "--dry-run=server")
    bare.kubectl("apply", "-k", shipped("member-manifests"), "--context", "member-1", "--dry-run=server")


def set_up_as_with_kind(bare, tmp_path, monkeypatch):
    (programs := tmp_path / "bin").mkdir()
    log, folder = tmp_path / "kind.log", ("--dir", tmp_path / "kind")
    (programs / "kind").write_text(KIND.format(log=log, credentials=bare.sandbox.folder.credentials))
    (programs / "kind").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=":")
    result = invoke("sandbox", "up", "--provider", "kind", "--members", "1", "--image", "example.com/fleet:1", *folder)
    assert result.returncode == 0, result.stderr
    assert_condition(bare.hub.get(kinds.MEMBER_CLUSTER, "member-1"), "Joined")
    config = yaml.safe_load(invoke("sandbox", "kubeconfig", "--raw", *folder).stdout)
    assert [each["name"] for each in config["contexts"]] == ["hub", "member-1"]
    assert [invoke("sandbox", command, *folder).returncode for command in ("status", "down")] == [0, 0]
    assert [log.read_text().count(words) for words in ("create cluster", "load docker-image", "delete cluster")] == [
        2
    ] * 3
    assert not folder[1].exists()


def mix_ups_are_refused(bare):
    assert_explained(bare.run("join", "other", "--member-context", "hub"), "the same cluster")
    assert_explained(bare.run("join", "other", "--member-context", "member-1"), "is the member member-1")
    assert_explained(bare.run("leave", "member-1", "--member-context", "member-2", "--yes"), "is not the member")
    assert_explained(bare.run("leave", "member-1", "--member-context", "hub", "--yes"), "is a hub")
