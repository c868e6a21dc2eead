"""Reaches a node's files from outside."""

import io
import json
import subprocess
import tarfile
from contextlib import suppress
from pathlib import Path

import psutil

from fleet.api.errors import FleetError
from fleet.sandbox.real import programs
from fleet.sandbox.real.requirements import program


def root_of(pid: int) -> Path:
    """The root folder as the node sees it. `pid` is of the sandbox's process that runs the node."""
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if process.cmdline()[1:3] == ["-m", "fleet.sandbox.real.init"]:
                return Path(f"/proc/{process.pid}/root")
    raise FleetError("The node has stopped; start again with `fleetctl sandbox up`.")


def load_images(pid: int, archive: Path) -> list[str]:
    """Returns their names."""
    argv = [program("ctr"), *programs.import_images(str(root_of(pid) / programs.CONTAINERD_SOCKET.lstrip("/")))]
    names = _names_in(archive)
    with archive.open("rb") as file:
        done = subprocess.run(argv, stdin=file, capture_output=True, text=True, check=False)
    if done.returncode:
        raise FleetError(f"Cannot load {archive} ({done.stderr.strip().removeprefix('ctr: ')}); save it again.")
    return names


def _names_in(archive: Path) -> list[str]:
    try:
        with tarfile.open(archive, "r:") as opened:
            images = json.load(opened.extractfile("manifest.json") or io.BytesIO())
        names = [name for image in images for name in image.get("RepoTags") or ()]
    except (tarfile.TarError, KeyError, ValueError, AttributeError, TypeError):
        raise FleetError(
            f"Cannot load {archive}; give an uncompressed archive from `docker save` or `podman save`."
        ) from None
    if not names:
        raise FleetError(f"No image in {archive} has a name; save it by its name and tag, not by its id.")
    return names
