"""Runs the tutorial's `sh` blocks in order, and compares what they print with the `text` block after each."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pytest

from tests.harness import Fleet, eventually
from tests.harness.cli import FLEETCTL
from tests.manual.pages import ROOT, Block, blocks

CREATED = [
    ("DeschedulingPolicy", "failover"),
    ("ClusterStagedUpdateRun", "first"),
    ("ClusterStagedUpdateStrategy", "canary"),
    *((kind, name) for kind in ("ClusterResourcePlacement", "Namespace") for name in ("shop", "checkout")),
]


@pytest.fixture
def shell(fleet: Fleet, tmp_path: Path) -> Iterator[dict[str, str]]:
    """The environment that the tutorial's first step leaves the reader with."""
    sandbox, hub = fleet.sandbox, fleet.hub
    # Earlier tests' clusters and placements, and their namespace `checkout`, may still be going.
    eventually(lambda: len(hub.list("MemberCluster")) == 3 and not any(hub.find(*each) for each in CREATED))
    eventually(lambda: not fleet.holders("Namespace", "checkout"))
    yield os.environ | {
        "PATH": os.pathsep.join([str(FLEETCTL.parent), str(sandbox.kubectl.parent), os.environ["PATH"]]),
        "KUBECONFIG": str(sandbox.folder.kubeconfig),
        "KUBECACHEDIR": str(tmp_path),
        "FLEET_SANDBOX_DIR": str(sandbox.folder.path),
    }
    for each in CREATED:
        hub.delete(each, missing_ok=True)
    hub.patch(("MemberCluster", "member-3"), {"spec": {"taints": None}})


def run(script: str, env: dict[str, str]) -> str:
    command = ["bash", "-euo", "pipefail", "-c", script]
    with subprocess.Popen(
        command, cwd=ROOT, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, process_group=0
    ) as process:
        try:
            printed, _ = process.communicate(timeout=90)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            printed, _ = process.communicate()
    assert process.returncode == 0, script + printed
    return printed


def shows(printed: str, expected: str) -> bool:
    """Whether `expected` is a stretch of `printed`. Spacing is free, and `...` stands for anything."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
    return re.search(pattern, " ".join(printed.split())) is not None


@pytest.mark.alone
@pytest.mark.long
def test_the_tutorial_does_what_it_says(shell: dict[str, str], fleet: Fleet) -> None:
    for block, after in pairwise([*blocks(ROOT / "docs/tutorial.md"), Block("", "", "")]):
        if block.language == "sh" and not block.note.startswith("Not run"):
            printed = run(block.text, shell)
            assert after.language != "text" or shows(printed, after.text), block.text + printed
    assert fleet.bindings("shop").keys() == {"member-1", "member-3"}
