"""Keeps the one shared sandbox in its standard state between tests, and watches its processes during each."""

import os

import pytest

from fleet.sandbox.options import Options

HUB_FLAGS = (
    "--resource-snapshot-creation-minimum-interval=0s",
    "--resource-changes-collection-duration=0s",
    "--force-delete-wait-time=30s",
)
# Importing aiohttp reads the system's certificates twice, which is a tenth of each of the tests' many starts.
_ENV = {"SSL_CERT_FILE": os.devnull}
OPTIONS = Options(
    hub=False, agents=False, join=False, heartbeat_seconds=2, hub_flags=HUB_FLAGS, hub_env=_ENV, agent_env=_ENV
)
_TRACEBACK = "Traceback (most recent call last)"
_TAIL_LINES = 30


class SharedSandbox:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._control_planes = set(sandbox.processes)
        self._standard = {}
        self._records, self._log_sizes = {}, {}

    def ensure(self, *, hub=False, agents=False):
        """Have these run with the standard flags. With both, have every member joined."""
        sandbox = self.sandbox
        started = [sandbox.start_hub(wait=False)] if hub and not self._is_standard("fleet-hub") else []
        for member in sandbox.members if agents else ():
            if not self._is_standard(f"{member}-agent"):
                started.append(sandbox.start_agent(member, wait=False))
        for process in started:
            self._standard[process.name] = process.record
            process.wait_ready()
        if hub and agents:
            for member in sandbox.members:
                sandbox.join(member, wait=False)
            for member in sandbox.members:
                sandbox.wait_joined(member)

    def begin_test(self):
        self._records = {name: process.record for name, process in self.sandbox.processes.items()}
        self._log_sizes = {name: process.log.stat().st_size for name, process in self.sandbox.processes.items()}

    def fail_if_dead(self):
        """A process that a test has started itself may be meant to exit, so only the standard ones count."""
        for name, process in list(self.sandbox.processes.items()):
            if (name in self._control_planes or process.record is self._standard.get(name)) and process.died:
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
            process.resume()
            if name in self._control_planes:
                if not process.running:
                    process.start()
            elif process.died or not any(process.record is kept.get(name) for kept in (self._records, self._standard)):
                process.kill()

    def new_logs(self):
        """What Fleet's own processes have logged during this test."""
        logs = {}
        for name, process in self.sandbox.processes.items():
            if name not in self._control_planes or name == "simulator":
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

    def _is_standard(self, name):
        process = self.sandbox.processes.get(name)
        return process is not None and process.record is self._standard.get(name) and process.running
