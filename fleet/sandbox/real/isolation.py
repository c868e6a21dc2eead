"""Keeps a node from changing the machine: `python -m fleet.sandbox.real.isolation PROGRAM...`.

It makes every file system read-only, and then runs the program in a second user namespace. The kernel does not let
an inner namespace undo what an outer one made read-only, so not even a pod with a hostPath volume can write there.
"""

import ctypes
import os
import struct
import subprocess
import sys
from pathlib import Path

from fleet.sandbox.real.requirements import program

_ID_MAP = "0 0 65536"
_WAIT_FOR_IDS = 'echo && read -r _ && exec "$@" >&2'
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1


def start_isolated(argv: list[str]) -> subprocess.Popen[bytes]:
    """`argv` becomes process 1 of its own namespaces, and inherits our inheritable descriptors."""
    return _in_user_namespace(["--mount", sys.executable, "-m", "fleet.sandbox.real.isolation", *argv])


def _in_user_namespace(arguments: list[str]) -> subprocess.Popen[bytes]:
    unshare = program("unshare")
    if os.geteuid():
        return subprocess.Popen([unshare, "--map-root-user", "--map-auto", *arguments], close_fds=False)
    # Only a process outside a namespace can give it more than one id.
    argv, pipe = [unshare, "--user", "sh", "-c", _WAIT_FOR_IDS, "-", unshare, *arguments], subprocess.PIPE
    child = subprocess.Popen(argv, stdin=pipe, stdout=pipe, close_fds=False)
    assert child.stdin
    assert child.stdout
    with child.stdin, child.stdout:
        child.stdout.readline()
        for ids in ("uid_map", "gid_map"):
            Path(f"/proc/{child.pid}/{ids}").write_text(_inner_map(ids))
        child.stdin.write(b"\n")
    return child


def _inner_map(ids: str) -> str:
    """A range cannot span two of the outer namespace's, and an ordinary user's own id is one by itself."""
    return _ID_MAP if len(Path(f"/proc/self/{ids}").read_text().splitlines()) == 1 else "0 0 1\n1 1 65535"


def _set_read_only(path: str, read_only: bool, flags: int = 0) -> None:
    change = struct.pack("4Q", *((_READ_ONLY, 0) if read_only else (0, _READ_ONLY)), 0, 0)
    if ctypes.CDLL(None, use_errno=True).syscall(_MOUNT_SETATTR, _AT_FDCWD, path.encode(), flags, change, len(change)):
        sys.exit(f"cannot protect the machine's files, which takes Linux 5.12: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    _set_read_only("/", True, _AT_RECURSIVE)
    _set_read_only("/proc", False)  # Otherwise no container could mount its own.
    namespaces = ["--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc"]
    sys.exit(_in_user_namespace([*namespaces, *sys.argv[1:]]).wait())
