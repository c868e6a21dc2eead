import json
import os
import subprocess
import sys

import pytest
import yaml

from fleet.cli import output, text
from fleet.cli.reports import print_explanation, print_status
from fleet.insight.explain import explain
from fleet.insight.status import status_of
from tests.harness.builders import pick_all
from tests.harness.in_process import invoke
from tests.insight.builders import NOW, WEB, binding, condition, member, placed, state_with

UNRULY = "a\x1b[2Jb\x9bc\u202ed\re\nf"


def test_controls_never_reach_the_terminal(capsys):
    output.table(["NAME"], [[UNRULY], [output.Tinted(UNRULY, "red")]])
    output.line(UNRULY)
    assert capsys.readouterr().out == "NAME\n" + "a [2Jb c d e f\n" * 3


@pytest.mark.parametrize(("form", "read"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_data_keeps_controls_but_escapes_them(capsys, form, read):
    output.data({"message": UNRULY}, form)
    printed = capsys.readouterr().out
    assert read(printed) == {"message": UNRULY}
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_is_for_terminals_alone(capsys, monkeypatch, terminal, no_color, coloured):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    output.line(output.Tinted("Ready", "green"))
    assert ("\x1b[" in capsys.readouterr().out) == coloured


def test_later_rows_line_up_with_earlier_ones(capsys):
    table = output.Table(["NAME", "N"])
    table.print([["longer-name", 0]])
    table.print([["a", None]])
    assert capsys.readouterr().out.splitlines() == ["NAME          N", "longer-name   0", "a             -"]


@pytest.mark.parametrize(
    ("raw", "escaped"),
    [
        ("a|b\nc", r"a\|b c"),
        ("![x](http://y)", r"\!\[x\](http\://y)"),
        ("<b>`x`", r"\<b\>\`x\`"),
        ("@team", r"\@<!-- -->team"),
        ("member-1.eu", "member-1.eu"),
    ],
)
def test_markdown_stays_text(raw, escaped):
    assert text.markdown(raw) == escaped


def test_nothing_closes_a_code_block():
    assert text.code_block("```\nx") == "````\n```\nx\n````"


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    program = "import typer; from fleet.cli.output import emit; typer.run(lambda: emit('x'))"
    result = subprocess.run([sys.executable, "-c", program], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["get", "clustres"], "did you mean clusters?"),
        (["get", "clusters", "-o", "xml"], "use wide, json or yaml"),
        (["wait", "web", "--timeout", "5"], "write it like 30s"),
    ],
)
def test_a_mistyped_command_gets_advice(arguments, advice):
    result = invoke(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert advice in result.stderr


@pytest.fixture
def rollout():
    held = ("RolloutStarted", "RolloutNotStartedYet", "maxUnavailable is 1")
    why = condition("Available", False, "NotYet", "0 of 1 replicas")
    failure = {
        "group": "apps",
        "version": "v1",
        "kind": "Deployment",
        "namespace": "web",
        "name": "ui",
        "condition": why,
    }
    waiting = [f"c{number:02}" for number in range(12)]
    return state_with(
        [member(name, {"env": "prod"}) for name in ("bad", *waiting)],
        member("dev"),
        placed(pick_all({"env": "prod"}), on=["bad", *waiting], ready=False),
        binding("bad", stuck=("Available", "NotAll", "Deployment web/ui: 0 of 1 replicas"), failedPlacements=[failure]),
        [binding(name, revision=0, stuck=held) for name in waiting],
    )


def test_the_tree_leads_with_the_failure_and_says_what_it_leaves_out(rollout, capsys):
    print_status(status_of(rollout, WEB, NOW), wide=False)
    lines = capsys.readouterr().out.splitlines()
    assert lines[4:8] == [
        "Clusters: 1 Unavailable, 12 Held",
        "├─ bad  Unavailable  revision 1",
        "│  └─ Deployment web/ui  Unavailable  0 of 1 replicas",
        "├─ c00  Held         revision 0  maxUnavailable is 1",
    ]
    assert lines[-1] == "└─ and 2 more Held (-o wide lists them)"
    print_status(status_of(rollout, WEB, NOW), wide=True)
    assert capsys.readouterr().out.splitlines()[-1].startswith("└─ c11")


def test_an_explanation_reads_from_cause_to_effect(rollout, capsys):
    print_explanation(explain(rollout, WEB, NOW), wide=False)
    assert capsys.readouterr().out.splitlines()[4:] == [
        "Chosen: 13 clusters",
        "  Unavailable (1)",
        "    bad",
        "    └─ Deployment web/ui  Unavailable  0 of 1 replicas",
        "  Held (12): maxUnavailable is 1",
        "    c00, c01, c02, c03, c04, c05, c06, c07 and 4 more",
        "",
        "Not chosen: 1 cluster",
        "  ClusterAffinity (1): needs label env=prod",
        "    dev",
    ]
