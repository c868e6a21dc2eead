import hashlib
import platform
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.api.errors import FleetError
from fleet.sandbox import binaries
from fleet.sandbox.binaries import downloaded, find_binaries
from fleet.sandbox.packages import CONTROL_PLANE, Package, Toolset


def put_programs(folder, programs=CONTROL_PLANE):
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
    put_programs(tmp_path / "own", set(CONTROL_PLANE) - {"kube-scheduler"})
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


def test_a_version_is_chosen_by_a_variable(downloads, monkeypatch):
    monkeypatch.setenv("FLEET_KUBE_VERSION", "1.33")
    assert "kubernetes-1.33" in str(find_binaries(print))
    monkeypatch.setenv("FLEET_KUBE_VERSION", "1.3")
    with pytest.raises(FleetError, match=r"choose from 1\.33, 1\.34"):
        find_binaries(print)


@pytest.mark.skipif((platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="Others have no pins")
def test_a_mirror_that_serves_another_file_is_refused_and_nothing_is_unpacked(tmp_path, monkeypatch):
    put_programs(tmp_path / "bin", ["tool"])
    (package := tmp_path / "mirror" / "linux-64" / "tool-1-0.tar.bz2").parent.mkdir(parents=True)
    with tarfile.open(package, "w:bz2") as archive:
        archive.add(tmp_path / "bin", "bin")
    monkeypatch.setenv("FLEET_CONDA_CHANNEL", (tmp_path / "mirror").as_uri())
    monkeypatch.setenv("FLEET_CACHE_DIR", str(tmp_path / "cache"))

    def pinned_to(content):
        return Toolset("tool", "a tool", ("tool",), (Package(package.name, hashlib.sha256(content).hexdigest()),))

    with pytest.raises(FleetError, match=r"tool-1-0\.tar\.bz2 does not have the expected checksum"):
        downloaded(print, pinned_to(b"what was released"))
    assert not list((tmp_path / "cache").rglob("tool"))
    assert (downloaded(print, pinned_to(package.read_bytes())) / "tool").exists()
