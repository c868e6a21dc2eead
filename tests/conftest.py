import pytest
import structlog

pytest.register_assert_rewrite("tests.harness")


@pytest.fixture(autouse=True)
def _default_logging():
    """A command that a test runs in this process sets the log level for all later ones."""
    yield
    structlog.reset_defaults()
