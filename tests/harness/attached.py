"""One pytest process's handle on a sandbox whose processes other pytest processes also stop and start."""

import fcntl
from contextlib import contextmanager

import pytest

from fleet.sandbox.clusters import Clusters
from fleet.sandbox.processes import Process, Supervisor
from fleet.sandbox.sandbox import Sandbox
from tests.harness.launching import Launched


@contextmanager
def locked(path):
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


class AttachedSandbox(Sandbox):
    def __init__(self, folder, state):
        super().__init__(folder, state)
        self.supervisor = self._supervisor = _Supervisor(folder, state)
        self.clusters = Clusters(folder, state, self.supervisor)


class _Process(Process):
    def start(self, *, wait=True):
        self._require_control()
        super().start(wait=wait)

    def _signal(self, number):
        self._require_control()
        super()._signal(number)

    def _require_control(self):
        if not self._supervisor.may_control(self.name):
            pytest.fail(f"Other tests rely on {self.name}; mark this one controls_hub, controls_agent or alone.")


class _Supervisor(Supervisor):
    def __init__(self, folder, state):
        super().__init__(folder, state)
        self.may_control = lambda name: True
        self.processes, self._stored = {}, {}
        self.refresh()

    def refresh(self):
        """Take over what the others have changed."""
        for name, record in self.folder.load().processes.items():
            if record != self._stored.get(name):
                self._stored[name] = record.model_copy()
                process = self.processes.setdefault(name, _Process(self, name, record))
                process.record, process._child = record, None

    def save(self):
        """Write only what we have changed."""
        with locked(self.folder.path / "state.lock"):
            state = self.folder.load()
            for name, process in self.processes.items():
                if process.record != self._stored.get(name):
                    state.processes[name] = self._stored[name] = process.record.model_copy()
            self.folder.save(state)

    def define(self, name, record):
        self.processes.setdefault(name, _Process(self, name, record))
        return super().define(name, record)

    def spawn(self, process):
        return Launched(self, process)
