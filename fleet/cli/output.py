"""What commands print: data on stdout, messages on stderr, and colour on a terminal alone."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import typer

from fleet.api.errors import FleetError
from fleet.cli.text import harmless, one_line

NOT_MET = 3
"""The exit code of a command that worked, but whose fleet did not get where it was asked to."""
CLOSED_PIPE = 141
"""What a shell reports for a program that SIGPIPE ended."""


class Failure(FleetError):
    """An error with an exit code of its own."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Tinted(NamedTuple):
    """Text with a colour of `typer.style`, or `bold` or `dim`."""

    text: str
    tint: str


Cell = str | int | Tinted | None


def emit(text: str) -> None:
    """Print text of any number of lines on stdout."""
    _write(harmless(text))


def line(*parts: str | Tinted) -> None:
    """Print one line on stdout."""
    _write("".join(_painted(part) for part in parts))


def note(text: str) -> None:
    """Print a message for people on stderr."""
    typer.echo(harmless(text), err=True)


def data(value: Any, output: str, *, stream: bool = False) -> None:
    """Print as `json` or `yaml`. As part of a `stream`, JSON takes one line and YAML starts a document."""
    if output == "json":
        _write(json.dumps(value, indent=None if stream else 2))
        return
    from fleet.manifests.writing import as_yaml

    # Through JSON, so that tuples become lists and a shared value does not become an anchor.
    _write(as_yaml(json.loads(json.dumps(value)), explicit_start=stream).removesuffix("\n"))


class Table:
    """Columns as kubectl prints them. Later rows, as under `--watch`, line up with the earlier ones."""

    def __init__(self, headers: Sequence[str]) -> None:
        self._pending: list[Sequence[Cell]] = [headers]
        self._widths = [0] * len(headers)

    def print(self, rows: Iterable[Sequence[Cell]]) -> None:
        cells = [[_cell(each) for each in row] for row in (*self._pending, *rows)]
        self._pending = []
        self._widths = [max([width, *(len(row[i].text) for row in cells)]) for i, width in enumerate(self._widths)]
        if cells:
            _write("\n".join(map(self._aligned, cells)))

    def _aligned(self, row: Sequence[Tinted]) -> str:
        padded = (
            _painted(cell) + " " * (width - len(cell.text)) for cell, width in zip(row, self._widths, strict=True)
        )
        return "   ".join(padded).rstrip()


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    Table(headers).print(rows)


def _cell(value: Cell) -> Tinted:
    text, tint = value if isinstance(value, Tinted) else ("" if value is None else str(value), "")
    return Tinted(text or "-", tint)


def _painted(part: str | Tinted) -> str:
    if isinstance(part, str):
        return one_line(part)
    text = one_line(part.text)
    if not part.tint or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty():
        return text
    if part.tint in ("bold", "dim"):
        return typer.style(text, bold=part.tint == "bold" or None, dim=part.tint == "dim" or None)
    return typer.style(text, fg=part.tint)


def _write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), flush=True)
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(CLOSED_PIPE) from None
