"""These tests start sandboxes of their own, so `make test` runs them one at a time, before the shared one."""

from contextlib import suppress

import psutil
import pytest

from fleet.sandbox.binaries import find_binaries
from fleet.sandbox.packages import CONTROL_PLANE
from fleet.sandbox.sandbox import Sandbox


@pytest.fixture(scope="session")
def binaries():
    return find_binaries(print)


@pytest.fixture
def folder(tmp_path, monkeypatch, binaries):
    """The default folder of every command in the test."""
    path = tmp_path / "a sandbox"
    monkeypatch.setenv("FLEET_SANDBOX_DIR", str(path))
    yield path
    Sandbox.remove(path)


@pytest.fixture
def survivors(tmp_path):
    """Lists the live processes that name this test's files, without trusting the sandbox's own record."""

    def find():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if any(f"{tmp_path}/" in argument for argument in process.cmdline()):
                    found.append(process)
        return found

    return find


@pytest.fixture
def with_program(tmp_path, binaries):
    """Gives the environment in which one of the programs is a file with this text."""

    def environment(name, text):
        (replaced := tmp_path / "bin").mkdir()
        for program in set(CONTROL_PLANE) - {name}:
            (replaced / program).symlink_to(binaries / program)
        (replaced / name).write_text(text)
        (replaced / name).chmod(0o755)
        return {"FLEET_KUBE_BINARIES": str(replaced)}

    return environment
