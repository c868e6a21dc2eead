import subprocess
import sys

import pytest

from fleet.api.errors import FleetError
from fleet.sandbox.options import Options
from fleet.sandbox.processes import Supervisor
from fleet.sandbox.sandbox import Sandbox
from fleet.sandbox.state import Folder, ProcessRecord, State

IDLE = [sys.executable, "-c", "import signal; signal.pause()"]


@pytest.fixture
def state(tmp_path):
    return State(options=Options(), binaries=tmp_path)


@pytest.fixture
def folder(tmp_path, state):
    folder = Folder(tmp_path / "sandbox")
    with folder.locked():
        folder.create(state)
    return folder


def test_down_ends_a_detached_process_even_if_it_is_paused(folder, state):
    supervisor = Supervisor(folder, state)
    process = supervisor.define("idle", ProcessRecord(argv=[*IDLE, str(folder.path)]))
    process.start()
    supervisor.detach()
    process.pause()
    assert process.running
    assert Sandbox.remove(folder.path)
    assert process.exit_code == -9


def test_down_spares_a_process_that_has_inherited_a_pid(folder, state):
    with subprocess.Popen(IDLE) as stranger:
        state.processes["etcd"] = ProcessRecord(argv=[*IDLE, str(folder.path)], pid=stranger.pid)
        folder.save(state)
        Sandbox.remove(folder.path)
        stranger.terminate()
    assert stranger.returncode == -15


def test_down_keeps_files_that_a_user_has_added(folder):
    (folder.path / "notes.txt").touch()
    Sandbox.remove(folder.path)
    assert [path.name for path in folder.path.iterdir()] == ["notes.txt"]


def test_a_folder_of_other_files_is_neither_used_nor_emptied(tmp_path, state):
    (tmp_path / "logs").mkdir()
    with pytest.raises(FleetError, match="not a sandbox's"):
        Folder(tmp_path).create(state)
    assert not Sandbox.remove(tmp_path)
    assert (tmp_path / "logs").exists()


def test_a_sandbox_that_is_starting_is_not_taken_down(folder):
    with folder.locked(), pytest.raises(FleetError, match="Another command"):
        Sandbox.remove(folder.path)


def test_credentials_and_the_store_are_private(folder):
    for path in (folder.credentials, folder.etcd, folder.path / "sandbox.json"):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"sandbox_version": 2}', "has format 2"),
        ('{"sandbox_version": 1}', "Cannot read"),
        ("[]", "Cannot read"),
        ("", "Cannot read"),
    ],
)
def test_a_record_that_is_not_understood_is_left_alone(folder, text, complaint):
    (folder.path / "sandbox.json").write_text(text)
    with pytest.raises(FleetError, match=complaint):
        Sandbox.remove(folder.path)
    assert folder.logs.exists()
