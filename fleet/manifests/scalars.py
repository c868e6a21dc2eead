"""Unquoted YAML values, read as kubectl reads them.

PyYAML differs: it makes dates of `2026-01-01` and numbers of `12:30`, and leaves `1e3` and `y` as text.
"""

import math
import re
from typing import Any


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.title(), word.upper())]


_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(_spellings("true", "yes", "y", "on"), True),
    **dict.fromkeys(_spellings("false", "no", "n", "off"), False),
    **dict.fromkeys(_spellings("null", "~", ""), None),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]+)|[1-9][0-9]*|0)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 400


def resolve(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > _LONGEST_NUMBER:
        return text
    digits = text.replace("_", "")
    if (integer := _INTEGER.fullmatch(digits)) and abs(value := int(digits, 8 if integer["octal"] else 0)) < 2**63:
        return value
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text
