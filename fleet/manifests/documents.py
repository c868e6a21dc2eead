"""An object together with where it was written, and what can be wrong with one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from fleet.api.meta import Json, ObjectId

FieldPath = tuple[str | int, ...]


class Lines(NamedTuple):
    """The line of a value, and those of the values inside it by key or index."""

    line: int
    inside: "dict[str | int, Lines]"


@dataclass(frozen=True, slots=True, order=True)
class Fault:
    file: str
    line: int
    """0 for the file as a whole."""
    message: str
    field: str = ""
    subject: str = ""
    """The object, such as `ConfigMap shop/settings`."""
    warning: bool = False

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, (where, "warning" * self.warning, self.subject, self.field, self.message)))


class Unreadable(Exception):
    """A file cannot be read past this line. The message never quotes a value, which could be a credential."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line, self.message = line, message


@dataclass(slots=True)
class Document:
    obj: Json
    """It has an apiVersion, a kind and a map of metadata."""
    file: str = ""
    lines: Lines = field(default_factory=lambda: Lines(0, {}))

    @property
    def id(self) -> ObjectId:
        return ObjectId.of(self.obj)

    def line_of(self, path: FieldPath) -> int:
        return self.lines_at(path).line

    def lines_at(self, path: FieldPath) -> Lines:
        """For a field that is absent, those of its nearest parent."""
        lines = self.lines
        for step in path:
            if step not in lines.inside:
                break
            lines = lines.inside[step]
        return lines

    def fault(self, path: FieldPath, message: str, *, warning: bool = False) -> Fault:
        return Fault(self.file, self.line_of(path), message, dotted(path), str(self.id).strip(), warning)


def dotted(path: FieldPath) -> str:
    """Such as `spec.ports[0].name` or `metadata.labels[example.com/tier]`."""
    steps = (f"[{step}]" if isinstance(step, int) or "." in step else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


def walk(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    yield path, value
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(inner, (*path, step))


def did_you_mean(word: str, choices: list[str], otherwise: str = "") -> str:
    """The end of a message, from its semicolon on."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word[:100].casefold(), by_folded, n=1, cutoff=0.7):
        return f"; did you mean {by_folded[close[0]]}?"
    return f"; {otherwise}" if otherwise else ""
