"""The tests' side of launcher.py."""

import json
import select
import socket
import sys
import threading
from pathlib import Path

import psutil

from fleet.sandbox.processes import _inherited_environment
from fleet.sandbox.state import ProcessRecord
from tests.harness import launcher

_ROOM_FOR_A_COMMAND_LINE = " " * 2000


def start_launchers(supervisor, sockets, env):
    """They are processes of the sandbox, so all that they start ends with it."""
    for program in launcher.MODULES:
        address = Path(sockets, program)
        argv = [sys.executable, "-P", launcher.__file__, program, str(address), _ROOM_FOR_A_COMMAND_LINE]
        process = supervisor.define(f"{program}-launcher", ProcessRecord(argv=argv, env=env))
        process.start(wait=False)
        supervisor.wait_until(address.exists, f"{process.name} to listen", [process])


class Launched:
    """A process that a launcher has started, with as much of Popen as a sandbox uses."""

    def __init__(self, supervisor, process):
        argv, env = process.record.argv, process.record.env
        program = argv[3] if argv[1:3] == ["-m", "fleet.cli"] else None
        # Python reads its own variables only as it starts.
        fork = program is not None and not any(name.startswith("PYTHON") for name in env)
        # A replica that is up at once floods the proxies while the other takes over, which can cost that its Lease.
        fork = fork and "--leader-elect=true" not in argv
        request = {"argv": argv, "env": _inherited_environment() | env, "log": str(process.log), "fork": fork}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(supervisor.processes[f"{program or 'hub'}-launcher"].record.argv[-2])
            connection.sendall(json.dumps(request).encode() + b"\n")
            self._answers = connection.makefile("rb", buffering=0)
        self.pid = int(self._answers.readline())
        self._code, self._reading = None, threading.RLock()

    def poll(self):
        with self._reading:
            ended = self._answers.closed or select.select([self._answers], [], [], 0)[0]
            return self.wait() if ended or not psutil.pid_exists(self.pid) else None

    def wait(self):
        with self._reading:
            if not self._answers.closed:
                with self._answers:
                    self._code = int(self._answers.readline())
            return self._code
