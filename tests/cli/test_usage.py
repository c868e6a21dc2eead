"""Mistakes on the command line are answered before any hub is asked."""

import re
from pathlib import Path

import pytest
import typer

from fleet.api.times import format_exact_duration
from fleet.cli.main import app
from tests.harness.in_process import invoke
from tools.reference.commands import walk

WEEK = 7 * 24 * 3600
COMMANDS = dict(walk("fleetctl", typer.main.get_command(app)))
TIMED = {path: each for path, each in COMMANDS.items() if any("--timeout" in x.opts for x in each.params)}


@pytest.fixture(autouse=True)
def no_hub(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))


@pytest.mark.parametrize("path", TIMED)
def test_every_timeout_is_read_and_shown_as_kubectls(path: str) -> None:
    def parsed(value: str) -> float:
        name = ["web"] * any(each.required for each in TIMED[path].params)
        return float(TIMED[path].make_context(path, [*name, "--timeout", value]).params["timeout"])

    assert [parsed(each) for each in ("1h30m", "1.5m", "500ms", "-1s")] == [5400, 90, 0.5, WEEK]
    assert parsed("0") == parsed("0s") == (0 if path == "fleetctl wait" else WEEK)
    with pytest.raises(typer.BadParameter, match="write it like 30s"):
        parsed("30")
    assert re.search(r"--timeout DURATION .*?\[default: \dm]", " ".join(invoke(*path.split()[1:], "-h").stdout.split()))


def test_a_duration_is_shown_with_its_fraction() -> None:
    assert [format_exact_duration(each) for each in (0, 0.25, 1.5, 300)] == ["0s", "250ms", "1s500ms", "5m"]


@pytest.mark.parametrize("path", COMMANDS)
def test_help_shows_no_python(path: str) -> None:
    assert not re.search(r"list\[|[{}]|\[\[", invoke("help", *path.split()[1:]).stdout or "[[")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("describe shop", "`fleetctl status NAME`"),
        ("apply -f app.yaml", "`kubectl apply -f FILE`"),
        ("rollout status shop", "`fleetctl wait NAME`"),
        ("rollout shop pause", "`fleetctl rollout pause shop`"),
        ("shop status", "`fleetctl status shop`"),
        ("status placement shop", "without 'placement'"),
        ("drain cluster east", "without 'cluster'"),
        ("plan app.yaml", "Put -f before"),
        ("validate -f a.yaml b.yaml", "'b.yaml'. Put -f before"),
        ("get crp", "did you mean placements?"),
        ("get runs", "`fleetctl run status`"),
        ("status crp/shop", "as in 'shop'"),
        ("wait shop a,b", "'a,b' is not a name"),
        ("get bindings a=b", "'a=b' is not a name"),
        ("run status team/v1", "any namespace with -n"),
        ("history shop -n a,b", "'a,b' is not a name"),
        ("install --dry-run --hub-flag=verbose=true", "--hub-flag=--FLAG=VALUE"),
        ("install --dry-run --hub-flag=--reservaton-ttl=1m", "--reservation-ttl"),
        ("join east --agent-flag=--max-retry-delay=8", "not a duration"),
    ],
)
def test_a_wrong_command_line_says_what_to_type(typed: str, said: str) -> None:
    result = invoke(*typed.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr


def test_an_unset_variable_is_no_name() -> None:
    assert "it is empty" in invoke("status", "").stderr


def test_a_member_that_cannot_be_reached_gets_the_flags_that_help() -> None:
    assert "--member-context or --member-kubeconfig" in invoke("leave", "east", "--member-only").stderr


def test_flags_that_are_passed_on_may_be_go_booleans() -> None:
    assert invoke("install", "--dry-run", "--hub-flag=--leader-elect=false").returncode == 0
