"""Finds the sandbox's programs, and downloads them from conda-forge the first time."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from fleet.api.canonical import fingerprint
from fleet.api.errors import FleetError
from fleet.sandbox.packages import DEFAULT_KUBERNETES, KUBERNETES, Toolset


def kubernetes_toolset() -> Toolset:
    chosen = "" if os.environ.get("FLEET_KUBE_BINARIES") else os.environ.get("FLEET_KUBE_VERSION")
    version = chosen or DEFAULT_KUBERNETES
    if (toolset := KUBERNETES.get(version.strip().removeprefix("v"))) is None:
        raise FleetError(
            f"FLEET_KUBE_VERSION is {version!r}; choose from {', '.join(KUBERNETES)}, "
            "or name a folder of your own programs in FLEET_KUBE_BINARIES."
        )
    return toolset


def find_binaries(progress: Callable[[str], None], toolset: Toolset | None = None) -> Path:
    """The folder that holds all of a toolset's programs, by default those of a control plane."""
    toolset = toolset or kubernetes_toolset()
    if given := os.environ.get("FLEET_KUBE_BINARIES"):
        if missing := _missing(Path(given), toolset):
            raise FleetError(
                f"FLEET_KUBE_BINARIES names {given}, which has no executable {', '.join(missing)}; "
                "add what is missing, or unset the variable to have everything downloaded."
            )
        return Path(given).resolve()
    return downloaded(progress, toolset)


def downloaded(progress: Callable[[str], None], toolset: Toolset) -> Path:
    cache = Path(os.environ.get("FLEET_CACHE_DIR") or platformdirs.user_cache_dir("fleet")).resolve()
    # Other pins get another folder, since a sandbox may be running from this one.
    prefix = cache / f"{toolset.name}-{fingerprint(json.dumps(toolset.packages).encode())[:8]}"
    complete = prefix / "complete"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "download.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists() or _missing(prefix / "bin", toolset):
                progress(f"Downloading {toolset.title} (once)")
                shutil.rmtree(prefix, ignore_errors=True)
                _download(prefix, toolset)
                if missing := _missing(prefix / "bin", toolset):
                    raise FleetError(
                        f"The download of {toolset.title} lacks {', '.join(missing)}; {_instead(toolset)}."
                    )
                complete.touch()
    except OSError as error:
        raise FleetError(
            f"Cannot keep the sandbox's programs in {cache} ({error.strerror}); "
            f"set FLEET_CACHE_DIR to a folder that you can write, or {_instead(toolset)}."
        ) from error
    return prefix / "bin"


def _missing(folder: Path, toolset: Toolset) -> list[str]:
    return [program for program in toolset.programs if not os.access(folder / program, os.X_OK)]


def _instead(toolset: Toolset) -> str:
    return f"set FLEET_KUBE_BINARIES to a folder that holds {', '.join(toolset.programs)}"


def _download(prefix: Path, toolset: Toolset) -> None:
    if find_spec("rattler") is None:
        raise ModuleNotFoundError(name="rattler")
    channel = os.environ.get("FLEET_CONDA_CHANNEL") or "conda-forge"
    argv = [sys.executable, "-m", "fleet.sandbox.download", channel, str(prefix), json.dumps(toolset)]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        cause = "".join(child.stdout or ()).strip()
        if child.wait() != 0:
            raise FleetError(
                f"Cannot download {toolset.title} ({cause or 'the download was cut short'}); "
                f"check your connection, set FLEET_CONDA_CHANNEL to a mirror of conda-forge, or {_instead(toolset)}."
            )
