"""Waiting on conditions."""

import os
import time

from tests.harness.kube import Refused

TIMEOUT = float(os.environ.get("FLEET_TEST_TIMEOUT", 30))
longest_pause = 0.25
give_up_checks = []
"""Each is called between attempts, and raises when waiting longer is pointless."""


def eventually(check, timeout=None):
    """Call `check` until it passes, and return its result.

    It passes by returning something true, or None from a `def` of assertions. A lambda must return something true,
    so that `lambda: hub.find(...)` waits for the object. A missing object, key or index counts as "not yet".
    """
    __tracebackhide__ = True
    timeout = timeout or TIMEOUT
    deadline, pause = time.monotonic() + timeout, 0.02
    while True:
        try:
            return _require(check)
        except (AssertionError, LookupError, Refused) as failure:
            if isinstance(failure, Refused) and failure.status not in (404, 409):
                raise
            if time.monotonic() > deadline:
                failure.add_note(f"Still so after {timeout:g} s.")
                raise
        for give_up_check in give_up_checks:
            give_up_check()
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)


def consistently(check, seconds=1.0):
    """Require `check` to keep passing. Where a later event can prove that nothing happened, wait for that instead."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        _require(check)
        time.sleep(0.1)
    return _require(check)


def _require(check):
    __tracebackhide__ = True
    result = check()
    asserts = result is None and getattr(check, "__name__", "<lambda>") != "<lambda>"
    assert asserts or result, f"The check returned {result!r}"
    return result
