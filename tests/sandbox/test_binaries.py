from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.api.errors import FleetError
from fleet.sandbox import binaries
from fleet.sandbox.binaries import PROGRAMS, find_binaries


def put_programs(folder, programs=PROGRAMS):
    folder.mkdir(parents=True)
    for program in programs:
        (folder / program).touch(mode=0o755)


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Each download that was asked for."""
    asked = []

    def download(prefix, _):
        asked.append(prefix)
        put_programs(prefix / "bin")

    monkeypatch.delenv("FLEET_KUBE_BINARIES", raising=False)
    monkeypatch.setenv("FLEET_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(binaries, "_download", download)
    return asked


def test_many_at_once_download_once(downloads):
    with ThreadPoolExecutor(8) as pool:
        found = set(pool.map(find_binaries, [print] * 8))
    assert [prefix / "bin" for prefix in downloads] == list(found)


def test_an_interrupted_download_is_not_trusted(downloads, monkeypatch):
    def interrupted(prefix, _):
        put_programs(prefix / "bin")
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(binaries, "_download", interrupted)
        with pytest.raises(KeyboardInterrupt):
            find_binaries(print)
    find_binaries(print)
    assert len(downloads) == 1


def test_a_program_deleted_from_the_cache_comes_back(downloads):
    (find_binaries(print) / "etcd").unlink()
    assert (find_binaries(print) / "etcd").exists()


def test_a_given_folder_must_hold_every_program(downloads, tmp_path, monkeypatch):
    put_programs(tmp_path / "own", set(PROGRAMS) - {"kube-scheduler"})
    monkeypatch.setenv("FLEET_KUBE_BINARIES", str(tmp_path / "own"))
    with pytest.raises(FleetError, match="no executable kube-scheduler;"):
        find_binaries(print)
    (tmp_path / "own" / "kube-scheduler").touch(mode=0o755)
    assert find_binaries(print) == tmp_path / "own"
    assert downloads == []


def test_a_cache_that_cannot_be_written_is_named(downloads, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(FleetError, match="set FLEET_CACHE_DIR"):
        find_binaries(print)
