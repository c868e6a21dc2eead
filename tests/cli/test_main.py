import sys

import pytest
from typer.testing import CliRunner

from fleet.api.errors import FleetError
from fleet.cli import main
from fleet.cli.leading_flags import after_command
from tests.harness.cli import fleetctl
from tests.harness.in_process import invoke


def test_help_lists_every_command_and_imports_none():
    result = fleetctl("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n  {name} " in result.stdout for name in main.COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"aiohttp", "pydantic", "rich", "fleet.runtime", "fleet.sandbox"}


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
        (OSError(28, "No space left on device"), "error: The system refused an operation (No space left on device)"),
        (ValueError("token hunter2"), "error: Fleet did not expect a ValueError at test_main.py:"),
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
    (told,) = capsys.readouterr().err.splitlines(keepends=True)
    assert told.startswith(said)
    assert "hunter2" not in told


@pytest.mark.parametrize("error", [KeyError("x"), FileNotFoundError(2, "No such file or directory", "fleet.json")])
def test_no_failure_of_a_plan_passes_for_a_change(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("fleet.planning.question.read_export", fail)
    result = invoke("plan", "--exit-code", "--without-cluster", "east", "--fleet", "fleet.json")
    assert (result.returncode, result.stdout) == (2, "")
    assert "Errno" not in result.stderr


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("--context hub get clusters", "get clusters --context hub"),
        ("--kubeconfig=k -n shop run start web", "run start web --kubeconfig=k -n shop"),
        ("--context a --namespace a status web -n b --context=b", "status web -n b --context=b"),
        ("--context hub status -- --context", "status --context hub -- --context"),
        ("-nshop status web", "status web -nshop"),
        ("-n a status web -nb", "status web -nb"),
        ("--context hub -n shop validate -f x", "validate -f x -n shop"),
        ("--context hub --version", "--version"),
        ("--context hub", "--help"),
        ("", ""),
    ],
)
def test_kubectls_global_flags_may_come_first(given, meant):
    assert after_command(given.split()) == meant.split()


def test_a_leading_kubeconfig_is_the_one_that_is_read(tmp_path):
    assert f"no kubeconfig at {tmp_path}/k" in invoke("--kubeconfig", tmp_path / "k", "get", "clusters").stderr


def test_a_dry_run_may_be_spelt_as_for_kubectl(tmp_path):
    install = ("install", "--kubeconfig", tmp_path / "absent")
    assert "Deployment fleet-system/fleet-hub" in invoke(*install, "--dry-run=client").stdout
    assert "no kubeconfig" in invoke(*install, "--dry-run=none").stderr
