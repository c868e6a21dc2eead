"""Makes names and messages from a cluster stay text, wherever they are shown.

Give rich only `Text` objects or a console with `markup=False`, as `ProgressDisplay` does,
so that brackets stay brackets.
"""

import re

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#!$@:]|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")
_AGES = (("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60))


def harmless(text: str) -> str:
    """Without escape sequences, direction overrides and other controls. Line breaks stay."""
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def one_line(text: str) -> str:
    return harmless(text).replace("\n", " ")


def markdown(text: str) -> str:
    """One line that shows as written in a paragraph or a table cell, and neither links nor mentions anyone."""
    return _MARKDOWN.sub(_escaped, one_line(text).strip())


def _escaped(match: re.Match[str]) -> str:
    # Forges find mentions and references after they have undone the escapes, so those are broken up as well.
    return "\\" + match[0] + ("<!-- -->" if match[0] in "@#" else "")


def code_block(text: str, language: str = "") -> str:
    """A fenced block that nothing in `text` can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{harmless(text).rstrip()}\n{fence}"


def age(seconds: float) -> str:
    """Such as 45s, 12m or 3d."""
    return next(
        (f"{int(seconds // size)}{unit}" for unit, size in _AGES if seconds >= 2 * size), f"{max(seconds, 0):.0f}s"
    )
