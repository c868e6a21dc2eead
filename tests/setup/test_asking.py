"""The question that `leave` and `uninstall` ask before they remove anything."""

import os
import pty

import pytest

from fleet.api.errors import FleetError
from fleet.cli.setup_flags import confirm


@pytest.fixture
def answer(monkeypatch):
    keyboard, terminal = pty.openpty()
    with os.fdopen(terminal) as stdin, os.fdopen(keyboard, "wb", buffering=0) as keys:
        monkeypatch.setattr("sys.stdin", stdin)
        yield lambda typed: keys.write(f"{typed}\n".encode())


@pytest.mark.parametrize("typed", ["y", "YES", "maybe\ny"])
def test_a_yes_goes_on_once_the_user_has_seen_what_is_removed(answer, capsys, typed):
    answer(typed)
    confirm(["  the agent"], "The rest stays.", yes=False)
    assert capsys.readouterr().err.startswith("This removes:\n  the agent\nThe rest stays.\nGo on?")


@pytest.mark.parametrize("typed", ["n", ""])
def test_a_no_or_a_bare_return_removes_nothing(answer, typed):
    answer(typed)
    with pytest.raises(FleetError, match="Nothing was removed"):
        confirm(["  the agent"], "The rest stays.", yes=False)
