"""Accidents to Fleet's own installation, on a hub that encrypts at rest as the manual says."""

import re
import shutil

import pytest

from fleet.api import kinds, names
from fleet.api.secrets import encoded
from fleet.manifests.shipped import shipped
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from tests.harness import eventually
from tests.lifecycle.placed import as_released, placed_on
from tests.lifecycle.test_setup import PLACED, QUICK, Bare
from tests.manual.pages import ROOT


@pytest.fixture
def bare(tmp_path):
    manual = (ROOT / "docs/install.md").read_text()
    (configuration,) = re.findall(r"```yaml\n(apiVersion: apiserver.*?)```", manual, re.DOTALL)
    (file := tmp_path / "encryption.yaml").write_text(configuration.replace("KEY", encoded("k" * 32)))
    flags = (f"--encryption-provider-config={file}",)
    options = Options(members=numbered_members(2), install=False, api_server_flags=flags)
    with Sandbox.start(tmp_path / "bare", options) as sandbox:
        yield Bare(sandbox)
    shutil.rmtree(sandbox.folder.etcd)


@pytest.mark.long
def test_workloads_outlast_the_deletion_of_fleets_own_objects(bare):
    """One test, because each step needs the ones before it and control planes are slow to start."""
    bare.must("install", "--image", "example.com/fleet:1", "--no-wait")
    bare.must("join", "member-1", "--label", "env=prod", *QUICK)
    bare.kubectl("apply", "-f", shipped("docs/examples/demo"))
    placed = eventually(lambda: placed_on(bare.one, PLACED))

    bare.kubectl("delete", "crd", str(kinds.WORK), "--timeout=60s")
    assert placed_on(bare.one, PLACED) == placed
    bare.must("install", "--no-wait")
    eventually(lambda: bare.hub.list(kinds.WORK)[0]["status"])
    assert placed_on(bare.one, PLACED) == placed
    assert "encrypt" not in bare.must("install", "--no-wait")

    bare.kubectl("delete", "-k", shipped("member-manifests"), "--context", "member-1", "--timeout=90s")
    assert placed_on(bare.one, PLACED) == as_released(placed)
    bare.must("join", "member-1", *QUICK)
    eventually(lambda: placed_on(bare.one, PLACED) == placed)

    bare.kubectl("delete", "-k", shipped("hub-manifests"), "--wait=false")
    eventually(lambda: not bare.hub.find("Namespace", names.FLEET_NAMESPACE), 90)
    assert placed_on(bare.one, PLACED) == placed
    assert "CRDs that were deleted" in bare.must("install", "--image", "example.com/fleet:1", "--timeout=90s")
    bare.must("join", "member-1", "--label", "env=prod", *QUICK)
    bare.kubectl("apply", "-f", shipped("docs/examples/demo"))
    eventually(lambda: bare.hub.list(kinds.WORK)[0]["status"])
    assert placed_on(bare.one, PLACED) == placed

    bare.must("join", "member-1", "--member-context", "member-2", "--force", *QUICK)
    eventually(lambda: placed_on(bare.two, PLACED))
    status = bare.hub.get(kinds.MEMBER_CLUSTER, "member-1")["status"]
    assert status["clusterUid"] == bare.two.get("Namespace", "kube-system")["metadata"]["uid"]
    assert placed_on(bare.one, PLACED) == placed
