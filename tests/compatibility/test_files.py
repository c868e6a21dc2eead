"""Today's fleetctl opens the files that a release wrote."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.compatibility.releases import BINARIES, FOLDER, PYTHON
from tests.harness import config_map
from tests.harness.builders import manifest
from tests.harness.in_process import invoke


@pytest.fixture
def plan(release, tmp_path):
    (tmp_path / "export.json").write_text(release.text("export.json"))

    def planned(*objects):
        (tmp_path / "new.yaml").write_text(yaml.safe_dump_all(objects))
        result = invoke("plan", "--fleet", tmp_path / "export.json", "-f", tmp_path / "new.yaml", "-o", "json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return planned


def test_an_export_tells_a_changed_secret_from_the_same(plan):
    assert not plan(manifest("v1", "Secret", "login", "shop", stringData={"password": "example"}))["changed"]
    assert plan(manifest("v1", "Secret", "login", "shop", stringData={"password": "another"}))["changed"]


def test_an_export_knows_where_a_change_would_go(plan):
    (shop,) = plan(config_map("new", "shop"))["placements"]
    assert (shop["name"], shop["kept"], shop["added"], shop["removed"], shop["problems"]) == ("shop", 2, [], [], [])
    (change,) = shop["changes"]
    assert change["clusters"] == ["member-1", "member-2"]
    assert [each["name"] for each in change["objects"]] == ["new"]


def lay_out(release, provider: str, folder: Path) -> None:
    for name in release.text(f"{provider}/files.txt").splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_running_sandbox_is_found_and_taken_down(release, tmp_path):
    lay_out(release, "sandbox", folder := tmp_path / "sandbox")
    text = release.text("sandbox/sandbox.json")
    for mark, path in ((FOLDER, folder), (BINARIES, tmp_path / "bin"), (PYTHON, sys.executable)):
        text = text.replace(mark, str(path))
    state = json.loads(text)
    for record in state["processes"].values():
        record["pid"] = None
    record = state["processes"]["member-1-agent"]
    # It has the agent's command line, and waits for its input to end.
    stand_in = [sys.executable, "-c", "print(flush=True); input()", *record["argv"][1:]]
    with subprocess.Popen(stand_in, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agent.stdout.readline()
        record["pid"] = agent.pid
        (folder / "sandbox.json").write_text(json.dumps(state))

        status = json.loads(invoke("sandbox", "status", "-o", "json", "--dir", folder).stdout)
        hub, member = status["clusters"]
        assert hub["server"] == f"https://127.0.0.1:{state['clusters']['hub']['port']}"
        assert (member["name"], member["labels"]["env"]) == ("member-1", "staging")
        assert [each["name"] for each in status["processes"]] == list(state["processes"])
        assert [each["pid"] for each in status["processes"] if each["state"] == "running"] == [agent.pid]
        paths = [status["kubeconfig"], member["kubeconfig"], *(each["log"] for each in status["processes"])]
        assert all(Path(each).is_file() for each in paths)

        assert invoke("sandbox", "down", "--dir", folder).returncode == 0
        assert agent.poll() == -signal.SIGKILL
    assert not folder.exists()


def test_a_sandbox_of_kind_clusters_is_taken_down(release, tmp_path, monkeypatch):
    lay_out(release, "kind", folder := tmp_path / "sandbox")
    (folder / "kind.json").write_text(release.text("kind/kind.json"))
    (tmp_path / "kind").write_text(f'#!/bin/sh\necho "$1 $4" >> "{tmp_path}/calls"\n')
    (tmp_path / "kind").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert invoke("sandbox", "down", "--dir", folder).returncode == 0
    clusters = release.json("kind/kind.json")["clusters"]
    assert (tmp_path / "calls").read_text().splitlines() == [f"delete {clusters[name]}" for name in ("hub", "member-1")]
    assert not folder.exists()
