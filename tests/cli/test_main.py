import sys

import pytest
from typer.testing import CliRunner

from fleet.api.errors import FleetError
from fleet.cli import main
from tests.harness.cli import fleetctl


def test_help_lists_every_command_and_imports_none():
    result = fleetctl("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n  {name} " in result.stdout for name in main.COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"aiohttp", "kr8s", "pydantic", "rich", "fleet.runtime", "fleet.sandbox"}


@pytest.mark.parametrize("name", main.COMMANDS)
def test_each_command_loads(name):
    result = CliRunner().invoke(main.app, [name, "--help"], prog_name="fleetctl")
    assert result.exit_code == 0
    assert result.output.startswith(f"Usage: fleetctl {name} ")


def test_a_misspelt_command_gets_a_suggestion():
    assert "Did you mean 'sandbox'?" in CliRunner().invoke(main.app, ["sandbx"]).output


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (FleetError("It is \x1b[2Jwrong; mend it."), "error: It is  [2Jwrong; mend it.\n"),
        (PermissionError(13, "Permission denied", "/a/file"), "error: Cannot use /a/file (Permission denied); check"),
        (ModuleNotFoundError(name="rattler"), "error: The sandbox needs rattler; install"),
    ],
)
def test_an_error_is_one_line_of_plain_text(monkeypatch, capsys, error, said):
    def fail(_):
        raise error

    monkeypatch.setattr(main, "_load", fail)
    monkeypatch.setattr(sys, "argv", ["fleetctl", "demo"])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    with pytest.raises(SystemExit, match="1"):
        main.main()
    assert capsys.readouterr().err.startswith(said)
