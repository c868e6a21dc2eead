"""The little Markdown that the reference needs."""

import re
from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = [_row(row) for row in rows]
    return "\n".join([_row(header), "|" + "---|" * len(header), *lines]) if lines else ""


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def prose(text: str) -> str:
    """Plain text on one line. Outside code spans, what would start a tag or a formula is escaped."""
    return re.sub(r"(`[^`]*`)|([<$*])", lambda found: found[1] or "\\" + found[2], " ".join(text.split()))


def link(text: str, heading: str) -> str:
    return f"[{text}](#{heading.lower().replace(' ', '-')})"
