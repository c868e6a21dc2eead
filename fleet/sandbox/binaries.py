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
from fleet.sandbox.packages import DEFAULT_KUBERNETES, KUBERNETES, Bundle


def kubernetes_bundle() -> Bundle:
    chosen = "" if os.environ.get("FLEET_KUBE_BINARIES") else os.environ.get("FLEET_KUBE_VERSION")
    version = chosen or DEFAULT_KUBERNETES
    if (bundle := KUBERNETES.get(version.strip().removeprefix("v"))) is None:
        raise FleetError(
            f"FLEET_KUBE_VERSION is {version!r}; choose from {', '.join(KUBERNETES)}, "
            "or name a folder of your own programs in FLEET_KUBE_BINARIES."
        )
    return bundle


def find_binaries(progress: Callable[[str], None], bundle: Bundle | None = None) -> Path:
    """The folder that holds all of a bundle's programs, by default those of a control plane."""
    bundle = bundle or kubernetes_bundle()
    if given := os.environ.get("FLEET_KUBE_BINARIES"):
        if missing := _missing(Path(given), bundle):
            raise FleetError(
                f"FLEET_KUBE_BINARIES names {given}, which has no executable {', '.join(missing)}; "
                "add what is missing, or unset the variable to have everything downloaded."
            )
        return Path(given).resolve()
    return downloaded(progress, bundle)


def downloaded(progress: Callable[[str], None], bundle: Bundle) -> Path:
    cache = Path(os.environ.get("FLEET_CACHE_DIR") or platformdirs.user_cache_dir("fleet")).resolve()
    # Other pins get another folder, since a sandbox may be running from this one.
    prefix = cache / f"{bundle.name}-{fingerprint(json.dumps(bundle.packages).encode())[:8]}"
    complete = prefix / "complete"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "download.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists() or _missing(prefix / "bin", bundle):
                progress(f"Downloading {bundle.title} (once)")
                shutil.rmtree(prefix, ignore_errors=True)
                _download(prefix, bundle)
                if missing := _missing(prefix / "bin", bundle):
                    raise FleetError(f"The download of {bundle.title} lacks {', '.join(missing)}; {_instead(bundle)}.")
                complete.touch()
    except OSError as error:
        raise FleetError(
            f"Cannot keep the sandbox's programs in {cache} ({error.strerror}); "
            f"set FLEET_CACHE_DIR to a folder that you can write, or {_instead(bundle)}."
        ) from error
    return prefix / "bin"


def _missing(folder: Path, bundle: Bundle) -> list[str]:
    return [program for program in bundle.programs if not os.access(folder / program, os.X_OK)]


def _instead(bundle: Bundle) -> str:
    return f"set FLEET_KUBE_BINARIES to a folder that holds {', '.join(bundle.programs)}"


def _download(prefix: Path, bundle: Bundle) -> None:
    if find_spec("rattler") is None:
        raise ModuleNotFoundError(name="rattler")
    channel = os.environ.get("FLEET_CONDA_CHANNEL") or "conda-forge"
    argv = [sys.executable, "-m", "fleet.sandbox.download", channel, str(prefix), json.dumps(bundle)]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        cause = "".join(child.stdout or ()).strip()
        if child.wait() != 0:
            raise FleetError(
                f"Cannot download {bundle.title} ({cause or 'the download was cut short'}); "
                f"check your connection, set FLEET_CONDA_CHANNEL to a mirror of conda-forge, or {_instead(bundle)}."
            )
