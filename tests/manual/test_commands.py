"""Each `fleetctl ...` in the manual goes through the real parser. None is run."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import pytest
import typer
from typer.core import TyperGroup

from fleet.cli.main import app
from tests.manual.pages import HANDWRITTEN, blocks, code_spans, name_of, prose

# A command ends at a comment, a pipe, a redirection, or the end of `$(...)`.
_COMMAND = re.compile(r"(?:^|\$ |\$\(|[|&] |kubectl )fleetctl (.+?)(?= +[#|>&]|\)|$)", re.MULTILINE)
_ACT_WHEN_PARSED = {"--help", "--version", "--install-completion", "--show-completion"}


def complaint(line: str) -> str:
    """What the parser says of these arguments, or nothing."""
    command, words = typer.main.get_command(app), shlex.split(line)
    try:
        while isinstance(command, TyperGroup) and words and words[0] not in _ACT_WHEN_PARSED:
            rest = command.make_context("fleetctl", words)
            _, command, words = command.resolve_command(rest, [*rest._protected_args, *rest.args])
        if isinstance(command, TyperGroup):
            return "" if words else "Missing command"
        command.make_context("fleetctl", [word for word in words if word != "--help"])
    except typer.TyperException as error:
        return error.format_message()
    return ""


def complaints(page: Path) -> Iterator[tuple[str, str]]:
    for block in blocks(page):
        if block.language in ("sh", "console"):
            yield from ((line, complaint(line)) for line in _COMMAND.findall(block.text.replace("\\\n", " ")))
    for span in code_spans(prose(page)):
        # A sentence may name a command without its arguments.
        found = ((line, complaint(line)) for line in _COMMAND.findall(span))
        yield from ((line, "" if why.startswith("Missing") else why) for line, why in found)


@pytest.mark.parametrize("page", HANDWRITTEN, ids=name_of)
def test_command_lines_parse(page: Path) -> None:
    assert [(line, why) for line, why in complaints(page) if why] == []


MISTAKES = {
    "an unknown command": "```sh\nfleetctl stats shop\n```",
    "an unknown subcommand": "Run `fleetctl sandbox\nstart`.",
    "an unknown flag, in a sentence": "Run `fleetctl wait --for ready`.",
    "a missing argument, in a block": "```console\n$ fleetctl run start shop  # no strategy\n```",
    "a bad value, after a pipe": "```sh\ncat a | fleetctl plan -f - -o xml > b\n```",
}


@pytest.mark.parametrize("text", MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_is_found(text: str, tmp_path: Path) -> None:
    (page := tmp_path / "page.md").write_text(text)
    ((_, why),) = complaints(page)
    assert why
