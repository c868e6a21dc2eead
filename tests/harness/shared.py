"""Keeps the one shared sandbox in its standard state between tests, and watches its processes during each."""

import os
import shutil
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import pytest

from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from tests.harness.attached import locked
from tests.harness.launching import start_launchers
from tests.harness.roles import ALONE, HUB_PROCESS

HUB_FLAGS = (
    "--resource-snapshot-creation-minimum-interval=0s",
    "--resource-changes-collection-duration=0s",
    "--force-delete-wait-time=30s",
)
# The hub opens a connection for each kind that it could place, and the handshakes are most of a start.
_NEVER_PLACED = (
    "admissionregistration.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io/v1/IngressClass,IPAddress,ServiceCIDR",
    "node.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "v1/LimitRange,PersistentVolume,PodTemplate,ReplicationController",
)
_FLAGS = (*HUB_FLAGS, f"--skipped-propagating-apis={';'.join(_NEVER_PLACED)}")
# Importing aiohttp reads the system's certificates twice, which is a tenth of each of the tests' many starts.
_ENV = {"SSL_CERT_FILE": os.devnull}
OPTIONS = Options(
    hub=False, agents=False, join=False, heartbeat_seconds=2, hub_flags=_FLAGS, hub_env=_ENV, agent_env=_ENV
)
# In a process's record, where every worker sees it.
_STANDARD = {"FLEET_TEST_STANDARD": "true"}
_TRACEBACK = "Traceback (most recent call last)"
_TAIL_LINES = 30


@contextmanager
def running_sandbox(path):
    # The path of a socket has at most 104 bytes, which one in pytest's folders could pass.
    with TemporaryDirectory() as sockets, Sandbox.start(path, OPTIONS) as sandbox:
        start_launchers(sandbox._supervisor, sockets, _ENV)
        yield
    shutil.rmtree(sandbox.folder.etcd)


class SharedSandbox:
    """All but the checks for crashes need an AttachedSandbox."""

    def __init__(self, sandbox, *, side_by_side=False):
        self.sandbox, self.role, self._side_by_side = sandbox, ALONE, side_by_side
        self._records, self._log_sizes = {}, {}

    def ensure(self, *, hub=False, agents=False):
        """Have these run with the standard flags. With both, have every member joined."""
        sandbox = self.sandbox
        with locked(sandbox.folder.path / "ensure.lock"), self._controlling(lambda name: True):
            sandbox.supervisor.refresh()
            started = []
            if hub and self._needs_start(HUB_PROCESS):
                started.append(sandbox.start_hub(env=_STANDARD, wait=False))
            for member in sandbox.members if agents else ():
                if self._needs_start(f"{member}-agent"):
                    started.append(sandbox.start_agent(member, env=_STANDARD, wait=False))
            for process in started:
                process.wait_ready()
            # In the other shifts the members have joined at the start, and no test may change that.
            if hub and agents and (not self._side_by_side or self.role == ALONE):
                for member in sandbox.members:
                    sandbox.join(member, wait=False)
                for member in sandbox.members:
                    sandbox.wait_joined(member)

    @contextmanager
    def test(self, role):
        self.sandbox.supervisor.refresh()
        self._records = {name: process.record for name, process in self.sandbox.processes.items()}
        self._log_sizes = {name: process.log.stat().st_size for name, process in self.sandbox.processes.items()}
        self.role = role
        try:
            with self._controlling(role.controls):
                yield
                self.restore()
        finally:
            self.role = ALONE

    def fail_if_dead(self):
        """A process that a test has started itself may be meant to exit, so only the standard ones count."""
        for name, process in list(self.sandbox.processes.items()):
            if (_is_control_plane(process) or _is_standard(process)) and not self._yields(name) and process.died:
                pytest.fail(f"{name} died with status {process.exit_code}: {process.last_words()}", pytrace=False)

    def fail_if_crashed(self):
        self.fail_if_dead()
        for name, text in self.new_logs().items():
            if (start := text.find(_TRACEBACK)) >= 0:
                traceback = text[start : start + 6000].replace("\\n", "\n").replace('\\"', '"')
                pytest.fail(f"{name} logged a traceback:\n{traceback}", pytrace=False)

    def restore(self):
        """Undo what the test did to processes. The next `ensure` starts those that it needs."""
        for name, process in self.sandbox.processes.items():
            if not self.role.controls(name):
                continue
            process.resume()
            if _is_control_plane(process):
                if not process.running:
                    process.start()
            elif process.died or not (_is_standard(process) or process.record is self._records.get(name)):
                process.kill()

    def new_logs(self):
        """What Fleet's own processes have logged during this test."""
        logs = {}
        for name, process in self.sandbox.processes.items():
            if not _is_control_plane(process) or name == "simulator":
                with process.log.open("rb") as log:
                    log.seek(self._log_sizes.get(name, 0))
                    logs[name] = log.read().decode(errors="replace")
        return logs

    def log_tails(self):
        return {
            f"{self.sandbox.processes[name].log}": "\n".join(line[:1500] for line in text.splitlines()[-_TAIL_LINES:])
            for name, text in self.new_logs().items()
            if text
        }

    def _needs_start(self, name):
        process = self.sandbox.processes.get(name)
        return not self._yields(name) and not (process and _is_standard(process) and process.running)

    def _yields(self, name):
        return self._side_by_side and self.role.yields(name)

    @contextmanager
    def _controlling(self, may_control):
        supervisor = self.sandbox.supervisor
        before, supervisor.may_control = supervisor.may_control, may_control
        try:
            yield
        finally:
            supervisor.may_control = before


def _is_standard(process):
    return _STANDARD.items() <= process.record.env.items()


def _is_control_plane(process):
    return "fleet.cli" not in process.record.argv
