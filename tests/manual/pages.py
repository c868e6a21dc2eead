"""Reads the manual's Markdown."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
HANDWRITTEN = [page for page in PAGES if page.parent.name != "reference"]
_FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    note: str
    """The HTML comment on the line above, if any."""
    language: str
    text: str


def name_of(path: Path) -> str:
    return str(path.relative_to(ROOT))


def blocks(page: Path) -> list[Block]:
    return [Block(*found) for found in _FENCE.findall(page.read_text())]


def prose(page: Path) -> str:
    """All but the fenced blocks."""
    return _FENCE.sub("", page.read_text())


def code_spans(text: str) -> list[str]:
    return [" ".join(each.split()) for each in re.findall(r"`([^`]+)`", text)]


def anchors(page: Path) -> Iterator[str]:
    """As GitHub derives them from the headings."""
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        yield re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def examples(page: str, **renamed: str) -> list[dict]:
    """The objects in a page's YAML blocks, with some words replaced."""
    text = "\n---\n".join(each.text for each in blocks(ROOT / "docs" / page) if each.language == "yaml")
    for old, new in renamed.items():
        text = text.replace(old.replace("_", "-"), new)
    return list(yaml.safe_load_all(text))
