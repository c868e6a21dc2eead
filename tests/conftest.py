import signal

import pytest
import structlog

pytest.register_assert_rewrite("tests.harness")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    is_worker = hasattr(config, "workerinput")
    if is_worker or config.getoption("numprocesses"):
        from tests.harness import shifts

        config.pluginmanager.register(shifts.Worker(config) if is_worker else shifts.Controller(config), "shifts")


@pytest.fixture(autouse=True)
def _default_logging():
    """A command that a test runs in this process sets the log level for all later ones."""
    yield
    structlog.reset_defaults()
