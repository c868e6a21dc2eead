"""The pytest plugin that lets xdist's workers share one sandbox. roles.py says which tests may overlap."""

import fcntl
import time
from pathlib import Path

import pytest

from fleet.api.errors import FleetError
from tests.harness.attached import locked
from tests.harness.roles import Shift, role_of
from tests.harness.shared import running_sandbox


class Controller:
    """Owns the sandbox, which must outlive each worker."""

    def __init__(self, config):
        self._config, self._started = config, False

    def pytest_configure_node(self, node):
        node.workerinput["shared_folder"] = str(self._folder)

    def pytest_xdist_node_collection_finished(self, ids):
        if not self._started and any(each.startswith("tests/e2e/") for each in ids):
            self._started, running = True, running_sandbox(self._folder / "sandbox")
            try:
                running.__enter__()
            except FleetError as error:
                pytest.exit(str(error), pytest.ExitCode.TESTS_FAILED)
            self._config.add_cleanup(lambda: running.__exit__(None, None, None))

    @property
    def _folder(self):
        return self._config._tmp_path_factory.getbasetemp()


class Worker:
    """Holds a shared lock for as long as its tests are of the shift that is on."""

    def __init__(self, config):
        folder = Path(config.workerinput["shared_folder"])
        self.sandbox_folder = folder / "sandbox"
        self._door, self._current, self._ready = (folder / f"shift.{each}" for each in ("door", "current", "ready"))
        self._presence, self._shift = (folder / "shift.presence").open("a"), None
        config.add_cleanup(self._presence.close)

    def once_a_shift(self, prepare):
        with locked(self._door):
            if not self._ready.exists():
                prepare()
                self._ready.touch()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        """xdist hands out tests in this order, and a group to one worker. Leads take longest, so they go first."""
        items.sort(key=lambda item: (role_of(item).shift, not role_of(item).leads))
        for item in items:
            # The last shift's others need no sandbox. They are all computation, so one at a time leaves a core free.
            if (role := role_of(item)).leads or role.shift is Shift.ALONE:
                item.add_marker(pytest.mark.xdist_group(f"{role.shift.name}-{role.leads}"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item, nextitem):
        """Outermost, so that waiting for the shift does not count towards the test's timeout."""
        while self._shift is None and not self._enter(role_of(item).shift):
            time.sleep(0.1)
        try:
            return (yield)
        finally:
            if nextitem is None or role_of(nextitem).shift is not self._shift:
                fcntl.flock(self._presence, fcntl.LOCK_UN)
                self._shift = None

    def _enter(self, shift):
        with locked(self._door):
            try:
                fcntl.flock(self._presence, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if self._current.read_text() != shift.name:
                    return False
            else:
                self._current.write_text(shift.name)
                self._ready.unlink(missing_ok=True)
            fcntl.flock(self._presence, fcntl.LOCK_SH)
        self._shift = shift
        return True
