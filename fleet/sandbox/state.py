"""The sandbox's folder, and the record in it that lets a later command find what is running."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError

from fleet.api.errors import FleetError
from fleet.sandbox.options import Options

VERSION = 1
KIND_STATE = "kind.json"
"""In place of sandbox.json, in a folder whose clusters kind has made."""
_SUBFOLDERS = ("credentials", "etcd", "logs")


class ProcessRecord(BaseModel):
    argv: list[str]
    env: dict[str, str] = {}
    ready_url: str = ""
    metrics_address: str = ""
    health_address: str = ""
    ends_its_children: bool = False
    pid: int | None = None
    """None once the process has been stopped on purpose."""


class ClusterRecord(BaseModel):
    port: int
    admin_token: str

    @property
    def server(self) -> str:
        return f"https://127.0.0.1:{self.port}"


class State(BaseModel):
    sandbox_version: int = VERSION
    options: Options
    binaries: Path
    pod_network_binaries: Path | None = None
    clusters: dict[str, ClusterRecord] = {}
    processes: dict[str, ProcessRecord] = {}


def default_folder() -> Path:
    return Path(platformdirs.user_state_dir("fleet")) / "sandbox"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.credentials = self.path / "credentials"
        self.etcd = self.path / "etcd"
        self.logs = self.path / "logs"
        self.kubeconfig = self.path / "kubeconfig"
        self.ca = self.credentials / "ca.crt"
        self._state = self.path / "sandbox.json"

    def component_kubeconfig(self, cluster: str, component: str) -> Path:
        return self.credentials / f"{cluster}-{component}.kubeconfig"

    def load(self) -> State | None:
        try:
            raw = json.loads(self._state.read_bytes())
            if (version := raw["sandbox_version"]) != VERSION:
                raise FleetError(
                    f"The sandbox in {self.path} has format {version} and this fleetctl reads format {VERSION}; "
                    "take it down with the fleetctl that started it, or choose another folder with --dir."
                )
            return State.model_validate(raw)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, ValidationError, KeyError, TypeError) as error:
            raise FleetError(
                f"Cannot read {self._state}; end any process whose command line names {self.path} "
                "and delete that folder, or choose another with --dir."
            ) from error

    def save(self, state: State) -> None:
        write_private(self._state, state.model_dump_json(indent=2))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second command from starting or removing a sandbox here at the same time."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise FleetError(f"Cannot use {self.path} ({error.strerror}); choose another folder with --dir.") from error
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FleetError(
                    f"Another command is starting or removing the sandbox in {self.path}; wait for it, or interrupt it."
                ) from None
            yield
        finally:
            os.close(descriptor)

    def create(self, state: State) -> None:
        """Make a fresh sandbox, in place of a stopped one if need be."""
        if self._state.exists():
            self._empty()
        elif (self.path / KIND_STATE).exists():
            raise FleetError(f"A sandbox of kind clusters is in {self.path}; run `fleetctl sandbox down` first.")
        elif any(self.path.iterdir()):
            raise FleetError(f"{self.path} holds files that are not a sandbox's; choose an empty folder with --dir.")
        self.save(state)
        for name in _SUBFOLDERS:
            (self.path / name).mkdir(mode=0o700)

    def remove(self) -> None:
        """Delete what the sandbox wrote. Anything that a user has added stays."""
        self._empty()
        self._state.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()

    def _empty(self) -> None:
        for name in _SUBFOLDERS:
            shutil.rmtree(self.path / name, ignore_errors=True)
        self.kubeconfig.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> Path:
    """Replace a file in one step with one that only its owner can read."""
    partial = path.with_name(path.name + ".partial")
    partial.touch(mode=0o600)
    partial.write_text(text)
    return partial.replace(path)
