"""What real nodes need of the machine. All of it is checked before anything starts."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from fleet.api.errors import FleetError

PRIVATE_FOLDERS = ("/run", "/var/log", "/var/lib")
"""A node has empty ones of its own, in memory."""

_DEBIAN_PACKAGES = {
    "containerd": "containerd",
    "ctr": "containerd",
    "runc": "runc",
    "nft": "nftables",
    "ip": "iproute2",
    "unshare": "util-linux",
    "mount": "mount",
    "busybox": "busybox-static",
}
_WITHOUT_ROOT = {"newuidmap": "uidmap", "newgidmap": "uidmap"}


def search_path() -> str:
    """An ordinary user's PATH lacks the folders of the network tools."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def program(name: str) -> str:
    require_programs([name])
    return shutil.which(name, path=search_path()) or name


def require_programs(names: Iterable[str]) -> None:
    if missing := [name for name in names if not shutil.which(name, path=search_path())]:
        packages = sorted({(_DEBIAN_PACKAGES | _WITHOUT_ROOT)[name] for name in missing})
        raise FleetError(
            f"Real nodes need {', '.join(missing)}; on Debian or Ubuntu run `apt-get install {' '.join(packages)}`, "
            "or leave out --nodes for simulated ones."
        )


def check_machine() -> None:
    if sys.platform != "linux":
        raise FleetError("Real nodes need Linux; leave out --nodes for simulated ones, or use --provider kind.")
    require_programs([*_DEBIAN_PACKAGES, *(_WITHOUT_ROOT if os.geteuid() else ())])
    with Path(program("busybox")).open("rb") as busybox:
        if b"/ld-" in busybox.read(4096):  # A dynamic program names its loader at its start.
            raise FleetError(
                f"Real nodes need a static busybox, and {busybox.name} is not one; "
                "on Debian or Ubuntu run `apt-get install busybox-static`."
            )
    own_ids = ["--map-auto"] if os.geteuid() else []
    trial = [program("unshare"), "--map-root-user", *own_ids, "--net", "--pid", "--fork", "--mount-proc", "true"]
    if (done := subprocess.run(trial, capture_output=True, text=True, check=False)).returncode:
        raise FleetError(
            f"Real nodes need user namespaces, which this machine refuses ({done.stderr.strip()}); "
            "run as root, or give your user 65536 ids in /etc/subuid and /etc/subgid and allow it user namespaces."
        )


def check_visible(*paths: Path) -> None:
    for path in (Path(sys.prefix), Path(sys.base_prefix), Path(__file__), *paths):
        if hidden := next((each for each in PRIVATE_FOLDERS if path.resolve().is_relative_to(each)), None):
            raise FleetError(f"A real node has its own {hidden} and so cannot see {path}; keep that somewhere else.")
