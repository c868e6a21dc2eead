"""Finds etcd and the Kubernetes programs, and downloads them from conda-forge the first time."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from fleet.api.errors import FleetError

KUBERNETES_VERSION = "1.34"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
_PACKAGES = (f"kubernetes-server {KUBERNETES_VERSION}.*", f"kubernetes-client {KUBERNETES_VERSION}.*", "etcd")
_INSTEAD = f"set FLEET_KUBE_BINARIES to a folder that holds {', '.join(PROGRAMS)}"


def find_binaries(progress: Callable[[str], None]) -> Path:
    """The folder that holds all of PROGRAMS."""
    if given := os.environ.get("FLEET_KUBE_BINARIES"):
        if missing := _missing(Path(given)):
            raise FleetError(
                f"FLEET_KUBE_BINARIES names {given}, which has no executable {', '.join(missing)}; "
                "add what is missing, or unset the variable to have everything downloaded."
            )
        return Path(given).resolve()
    cache = Path(os.environ.get("FLEET_CACHE_DIR") or platformdirs.user_cache_dir("fleet")).resolve()
    try:
        return _cached(cache, progress)
    except OSError as error:
        raise FleetError(
            f"Cannot keep the sandbox's programs in {cache} ({error.strerror}); "
            f"set FLEET_CACHE_DIR to a folder that you can write, or {_INSTEAD}."
        ) from error


def _missing(folder: Path) -> list[str]:
    return [program for program in PROGRAMS if not os.access(folder / program, os.X_OK)]


def _cached(cache: Path, progress: Callable[[str], None]) -> Path:
    prefix = cache / f"kubernetes-{KUBERNETES_VERSION}"
    complete = prefix / "complete"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "download.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists() or _missing(prefix / "bin"):
            progress(f"Downloading Kubernetes {KUBERNETES_VERSION} and etcd (160 MB, once)")
            shutil.rmtree(prefix, ignore_errors=True)
            _download(prefix, cache)
            complete.touch()
    return prefix / "bin"


def _download(prefix: Path, cache: Path) -> None:
    if find_spec("rattler") is None:
        raise ModuleNotFoundError(name="rattler")
    channel = os.environ.get("FLEET_CONDA_CHANNEL") or "conda-forge"
    argv = [sys.executable, "-m", "fleet.sandbox.download", channel, str(prefix), str(cache), *_PACKAGES]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        cause = "".join(child.stdout or ()).strip()
        if child.wait() != 0:
            raise FleetError(
                f"Cannot download Kubernetes {KUBERNETES_VERSION} and etcd ({cause or 'the download was cut short'}); "
                f"check your connection, set FLEET_CONDA_CHANNEL to a mirror of conda-forge, or {_INSTEAD}."
            )
