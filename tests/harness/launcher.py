"""Starts the shared sandbox's processes. It has imported `fleetctl hub` or `fleetctl member`, so a start is a fork.

Importing takes a second, and the tests start these programs hundreds of times. Run it as a script, which keeps the
harness's own imports out: `python -P launcher.py PROGRAM SOCKET ROOM`. Each connection sends one request, and is
answered with the pid and later with the exit code.
"""

import ctypes
import gc
import importlib
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

# One launcher for each, or the hub would serve the agent's metrics too.
MODULES = {"hub": ("fleet.cli.hub", "fleet.hub.app"), "member": ("fleet.cli.member", "fleet.member.agent")}
_COMMON = ("fleet.cli.main", "fleet.runtime.process")


def main(program, address, room):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    for module in (*_COMMON, *MODULES[program]):
        importlib.import_module(module)
    gc.freeze()
    with _fork_for_each_connection(listener) as connection:
        request = json.loads(connection.makefile().readline())
        if pid := os.fork():
            _report_exit(connection, pid)
        argv = request["argv"]
        _enter(request)
        imported = request["fork"] and _show_as(argv, room)
        connection.sendall(f"{os.getpid()}\n".encode())
    if not imported:
        os.execv(argv[0], argv)
    sys.modules["fleet.cli.main"].main(argv[3:])


def _fork_for_each_connection(listener):
    """Returns only in the children."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()


def _report_exit(connection, pid):
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):  # The worker that asked may have finished.
        connection.sendall(f"{code}\n".encode())
    os._exit(0)


def _enter(request):
    os.environ.clear()
    os.environ.update(request["env"])
    with Path(request["log"]).open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())


def _show_as(argv, room):
    """Overwrite our command line, by which a sandbox knows its processes. Returns whether that was possible."""
    line = b"".join(os.fsencode(each) + b"\0" for each in argv)
    if sys.platform != "linux" or len(line) > len(room):
        return False
    start, end = map(int, Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:47])
    padded = line.replace(b"\0", b" " * (end - start - len(line)) + b"\0", 1)
    ctypes.memmove(start, padded, len(padded))
    return True


if __name__ == "__main__":
    main(*sys.argv[1:])
