"""The fixtures of each release: a folder that is named for its version, and never changed."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleet.api.meta import Json

HOME = Path(__file__).parent
FOLDER, BINARIES, PYTHON = "@FOLDER@", "@BINARIES@", "@PYTHON@"
"""Stand for the paths of the machine that a sandbox ran on."""
_BALLAST, _BALLAST_MARK = "x" * 450_000, "@BALLAST@"


def with_ballast(text: str) -> str:
    """Only large objects make a revision of several parts, so the files have a mark in place of their filling."""
    return text.replace(_BALLAST_MARK, _BALLAST)


def without_ballast(text: str) -> str:
    return text.replace(_BALLAST, _BALLAST_MARK)


@dataclass(frozen=True)
class Release:
    version: str

    @property
    def folder(self) -> Path:
        return HOME / self.version

    @property
    def manual(self) -> Path:
        return HOME / "examples" / f"{self.version}.json"

    def text(self, name: str) -> str:
        return with_ballast((self.folder / name).read_text(encoding="utf-8"))

    def json(self, name: str) -> Any:
        return json.loads(self.text(name))

    def objects(self, cluster: str) -> list[Json]:
        return [json.loads(line) for line in self.text(f"{cluster}.jsonl").splitlines()]


RELEASES = [Release(path.name) for path in sorted(HOME.iterdir()) if re.fullmatch(r"\d+\.\d+\.\d+", path.name)]


def of_kind(objects: list[Json], kind: str) -> list[Json]:
    """With its cluster-scoped twin. There must be some, or a loop over them would check nothing."""
    found = [each for each in objects if each["kind"] in (kind, f"Cluster{kind}")]
    assert found, f"The fixture has no {kind}"
    return found


def named(objects: list[Json], kind: str, name: str, namespace: str = "") -> Json:
    (found,) = (
        each
        for each in objects
        if (each["kind"], each["metadata"]["name"], each["metadata"].get("namespace", "")) == (kind, name, namespace)
    )
    return found


def kept(earlier, later):
    """`later`, without the fields that `earlier` lacks."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {name: kept(earlier[name], value) for name, value in later.items() if name in earlier}
    if isinstance(earlier, list) and isinstance(later, list) and len(earlier) == len(later):
        return list(map(kept, earlier, later))
    return later
