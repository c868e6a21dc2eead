"""For tables of requests that admission must accept or refuse."""

import pytest

from fleet.api.meta import Key
from tests.harness.kube import Refused

ACCEPTED = None


def cases(argument_names, table):
    """Parametrize a test by a table whose keys are the cases' names."""
    return pytest.mark.parametrize(argument_names, list(table.values()), ids=list(table))


def new(resource, name, **fields):
    """An object of either family. A namespaced one is in `default`."""
    return resource.new(Key("default" if resource.namespaced else "", name), **fields)


def refusal(write, *arguments):
    """The message that a dry run of `write(*arguments)` is refused with, or None."""
    try:
        write(*arguments, dry_run=True)
    except Refused as refused:
        if refused.status not in (403, 422):
            raise
        return refused.message
    return None


def assert_verdict(expected, write, *arguments):
    """`expected` is ACCEPTED, or a part of the refusal's message."""
    __tracebackhide__ = True
    message = refusal(write, *arguments)
    if expected is ACCEPTED:
        assert message is None
    else:
        assert message is not None, f"Accepted, but should be refused with: {expected}"
        assert expected in message
