import signal

import pytest
import structlog

pytest.register_assert_rewrite("tests.harness")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _default_logging():
    """A command that a test runs in this process sets the log level for all later ones."""
    yield
    structlog.reset_defaults()
